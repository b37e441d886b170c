"""META-DES.Oracle's binary particle swarm, a bit at a time.

It makes the same random draws in the same order as the library, so it must find the same mask.
"""

import math

import numpy as np


def distance_to_oracle(mask, fitting, judged):
    """Each set is its levels by pair and feature, and whether each pair's member is right."""
    (levels, right), log_joint = fitting, []
    for outcome in (False, True):
        counts = levels[right == outcome][:, mask].sum(axis=0) + 1.0
        prior = ((right == outcome).sum() + 1) / (len(right) + 2)
        log_joint.append(math.log(prior) + judged[0][:, mask] @ np.log(counts / counts.sum()))
    competence = np.exp(log_joint[1] - np.logaddexp(*log_joint))
    return math.dist(competence, judged[1]) / len(competence)


def flat(levels, right):
    return levels.reshape(-1, levels.shape[-1]), right.ravel()


def best_mask(model, training, validation, rng):
    """Each set is its levels by row, member and feature, and its hits by row and member."""
    rows = rng.permutation(len(training[0]))
    halves = rows[: math.ceil(len(rows) / 2)], rows[len(rows) // 2 :]
    fitting, steering = (flat(training[0][half], training[1][half]) for half in halves)
    shape = model.n_particles, training[0].shape[-1]
    positions, velocities = rng.random(shape) < 0.5, np.zeros(shape)
    bests, archive, stalled = [(math.inf, None)] * shape[0], (math.inf, None), 0
    for _ in range(model.max_generations):
        record = min(fitness for fitness, _ in bests)
        for particle, mask in enumerate(positions):
            if (fitness := distance_to_oracle(mask, fitting, steering)) < bests[particle][0]:
                bests[particle] = fitness, mask.copy()
            if (checked := distance_to_oracle(mask, fitting, flat(*validation))) < archive[0]:
                archive = checked, mask.copy()
        fitness, leader = min(bests, key=lambda best: best[0])
        stalled = 0 if fitness < record else stalled + 1
        if stalled == model.patience:
            break
        toward_own, toward_leader, draws = (rng.random(shape) for _ in range(3))
        for at in np.ndindex(shape):
            bit = int(positions[at])
            velocity = velocities[at] + 2 * toward_own[at] * (bests[at[0]][1][at[1]] - bit)
            velocity += 2 * toward_leader[at] * (leader[at[1]] - bit)
            velocities[at] = velocity = min(max(velocity, -10), 10)
            if model.transfer == "s":
                positions[at] = draws[at] < 1 / (1 + math.exp(-2 * velocity))
            elif draws[at] < abs(2 / math.pi * math.atan(math.pi / 2 * velocity)):
                positions[at] = not bit
    return archive[1]
