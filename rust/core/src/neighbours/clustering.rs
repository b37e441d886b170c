//! Groups an index's rows into lists, by k-means on the fine grid.

use super::centres::{Centres, RankingBuffer};
use super::leaves::Leaves;
use super::lists::SHORTEST;
use super::packet::Packet;
use crate::{Executor, Result};

/// More rounds, or more rows to a centre, save a search only a few hundredths of its reading.
const ROUNDS: usize = 10;
const ROWS_PER_CENTRE: usize = 160;
const ROWS_PER_TASK: usize = 256;

/// Lists of positions in `leaves`, about `size` to a list and none with fewer than `k`.
/// The leaves are in the order of a k-d tree, so every n-th row makes an even sample.
pub fn cluster(
    leaves: &Leaves,
    size: usize,
    k: usize,
    executor: &Executor,
) -> Result<Vec<Vec<usize>>> {
    let n_rows = leaves.rows.len();
    let every = |step: usize| (0..n_rows).step_by(step);
    let sample: Vec<_> = every((size / ROWS_PER_CENTRE).max(1)).collect();
    let mut lists: Vec<_> = every(size).map(|position| vec![position]).collect();
    for _ in 0..ROUNDS {
        lists = assign(leaves, &centres(leaves, &lists)?, &sample, executor)?;
        lists.retain(|list| !list.is_empty());
    }
    let lists = assign(leaves, &centres(leaves, &lists)?, &Vec::from_iter(every(1)), executor)?;

    // The longest list is at least of the mean size, so it stays.
    let (mut lists, short): (Vec<_>, Vec<_>) =
        lists.into_iter().partition(|list| list.len() >= k.max(SHORTEST));
    let moved = assign(leaves, &centres(leaves, &lists)?, &short.concat(), executor)?;
    lists.iter_mut().zip(moved).for_each(|(list, moved)| list.extend(moved));
    Ok(lists)
}

pub fn centres(leaves: &Leaves, lists: &[Vec<usize>]) -> Result<Centres> {
    Centres::of_lists(leaves, lists.iter().map(|list| list.iter().copied()))
}

/// For each centre, those of `positions` to which it is the nearest.
fn assign(
    leaves: &Leaves,
    centres: &Centres,
    positions: &[usize],
    executor: &Executor,
) -> Result<Vec<Vec<usize>>> {
    let (mut chosen, level) = (vec![0; positions.len()], executor.level);
    executor.run(
        positions.chunks(ROWS_PER_TASK).zip(chosen.chunks_mut(ROWS_PER_TASK)),
        || (Packet::new(leaves, 1, level), RankingBuffer::default()),
        |(packet, buffer), (positions, chosen)| {
            packet.load_points(positions.iter().map(|&position| leaves.point(position)));
            centres.rank(packet, 0, buffer, &mut |row, ranking| chosen[row] = ranking.nearest);
        },
    )?;
    let mut lists = vec![Vec::new(); centres.len()];
    positions.iter().zip(chosen).for_each(|(&position, list)| lists[list].push(position));
    Ok(lists)
}
