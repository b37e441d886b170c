"""Finding twins: rows that are copies or near copies of each other.

A model that is judged on the twin of a training row looks far better than it is.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from rarekin import _core
from rarekin.model._schema import Floats, to_tree
from rarekin.model._space import Metric, Space
from rarekin.training._folds import Indices, link, sample_by_class
from rarekin.training._workers import Workers

# Copies are no twins if chance would give a row so many of them, or if they are very many.
_CHANCE_COPIES = 0.01
_MOST_TWINS, _MOST_TWINS_SHARE = 64, 0.02
_MOST_ROWS_SEARCHED, _MOST_AXES = 100_000, 24
_NEIGHBOURS = 16
# No value counts as more spreads than this from its centre.
_REACH = 2.0
# Near copies lie so many times nearer to each other than to any other row. They are searched for
# only if a class's probes show that the plain gap is the rule, and then a narrower one will do.
_PLAIN_GAP, _LEAST_GAP = 2.0, 1.5
_PROBES, _LEAST_SHARE = 100, 0.5
_MOST_OVERSIZE = 8


def find_twins(
    table: Floats,
    is_code: NDArray[np.bool_],
    labels: Indices,
    workers: Workers,
) -> Indices | None:
    """Return a unit for each row, or None if no row has a twin.

    `is_code` marks the columns whose values name categories.
    """
    firsts, copies, is_chance = match_rows(table, workers)
    units = np.where(is_chance[copies], len(firsts) + np.arange(len(table)), copies)
    if 2 * _NEIGHBOURS < len(firsts) <= _MOST_ROWS_SEARCHED:
        distinct = table if len(firsts) == len(table) else table[firsts]
        near = _link_near_copies(distinct, is_code, labels[firsts], workers)
        units = units if near is None else near[copies]
    sizes = np.bincount(units)[units]
    together = (sizes > 1) & (sizes <= np.clip(_MOST_TWINS_SHARE * len(table), 3, _MOST_TWINS))
    if not together.any():
        return None
    return np.where(together, units, units.max() + 1 + np.arange(len(table)))


def match_rows(table: Floats, workers: Workers) -> tuple[Indices, Indices, NDArray[np.bool_]]:
    """Return where each distinct row first occurs, each row's distinct row, and whether chance
    explains each distinct row's copies."""
    hashes = _hash_rows(table)
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(table)), np.arange(len(table)), np.zeros(len(table), bool)
    _, firsts, copies = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts, copies, _are_chance_copies(table, firsts, np.bincount(copies), workers)


def _hash_rows(table: Floats) -> NDArray[np.uint64]:
    """Different rows get the same 64 bits too seldom to matter."""
    factors = np.random.default_rng(0).integers(2**64, size=table.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(table), np.uint64)
    for block in _blocks(table):
        # Adding 0 turns −0 into 0.
        values = table[block] + 0.0
        values[np.isnan(values)] = np.nan
        bits = values.view(np.uint64)
        hashes[block] = (bits ^ (bits >> np.uint64(32))) @ factors
    return hashes


def _are_chance_copies(
    table: Floats, firsts: Indices, counts: Indices, workers: Workers
) -> NDArray[np.bool_]:
    """Whether independent columns would have made copies of each distinct row.

    Where the columns have few values, equal rows are separate cases, and new rows will equal them.
    """
    repeated = np.flatnonzero(counts > 1)

    def log_share(column: int) -> Floats:
        ordered, own = np.sort(table[:, column]), table[firsts[repeated], column]
        equal = np.searchsorted(ordered, own, "right") - np.searchsorted(ordered, own)
        return np.log((equal - counts[repeated] + 0.5) / len(table))

    is_chance = np.ones(len(firsts), bool)
    expected = len(table) * np.exp(np.sum(workers.map(log_share, range(table.shape[1])), axis=0))
    is_chance[repeated] = expected > _CHANCE_COPIES
    return is_chance


def _link_near_copies(
    rows: Floats,
    is_code: NDArray[np.bool_],
    labels: Indices,
    workers: Workers,
) -> Indices | None:
    """Return a unit for each of the distinct `rows`, if near copies are the rule."""
    rng = np.random.default_rng(0)
    probes = sample_by_class(labels, np.ones(len(rows)), _PROBES, rng)[0]
    asked = np.maximum(np.bincount(labels[probes]), _NEIGHBOURS)
    # Wide rows are projected, which about keeps their distances.
    projection = rng.normal(size=(rows.shape[1], _MOST_AXES))
    zeros = np.zeros(min(rows.shape[1], _MOST_AXES))
    space = to_tree(Space(Metric.EUCLIDEAN, zeros, zeros, zeros + 1))
    centres, both_spreads = _measure(_scatter_codes(rows[:: len(rows) // 4000 + 1], is_code))

    def probe(rows: Floats, spreads: Floats) -> tuple[float, _core.NeighbourIndex, Floats]:
        points = np.empty((len(rows), len(zeros)))
        for block in _blocks(rows):
            scaled = (_scatter_codes(rows[block], is_code) - centres) / spreads
            scaled = np.where(np.isnan(scaled), 0, scaled.clip(-_REACH, _REACH))
            points[block] = scaled @ projection if rows.shape[1] > _MOST_AXES else scaled
        index = _core.NeighbourIndex(space, points, _NEIGHBOURS, 1)
        has_twin = _are_twins(index.query(points[probes], 1)[1], _PLAIN_GAP)[:, 0]
        return max(np.bincount(labels[probes], has_twin) / asked), index, points

    found = workers.map(partial(probe, rows), both_spreads)
    best = int(found[1][0] > found[0][0])
    share, index, points = found[best]
    # In few dimensions gaps arise by chance, and then they survive a shuffle of each column.
    if share < _LEAST_SHARE or probe(rng.permuted(rows, axis=0), both_spreads[best])[0] > share / 2:
        return None
    neighbours, distances = index.query(points, workers.threads)
    starts, places = np.nonzero(_are_twins(distances, _LEAST_GAP))
    units = link(starts, neighbours[starts, places + 1], len(rows))
    return _complete_units(units, neighbours)


def _complete_units(units: Indices, neighbours: Indices) -> Indices:
    """Where most rows have twins, so do those in dense regions, although no gap shows there.

    They are joined by rank instead, nearest first, up to a few times the usual number of twins.
    """
    usual = int(np.median(np.bincount(units)[units]))
    for rank in range(1, min(usual, _NEIGHBOURS)):
        sizes, nearest = np.bincount(units)[units], neighbours[:, rank]
        is_mutual = (neighbours[nearest, :usual] == np.arange(len(units))[:, None]).any(axis=1)
        starts = np.flatnonzero((sizes < usual) & (is_mutual | (sizes == 1)))
        joined = link(units[starts], units[nearest[starts]], len(units))[units]
        is_kept = np.bincount(joined)[joined] <= min(_MOST_OVERSIZE * usual, _MOST_TWINS)
        units = np.unique(np.where(is_kept, joined, len(units) + units), return_inverse=True)[1]
    return units


def _scatter_codes(rows: Floats, is_code: NDArray[np.bool_]) -> Floats:
    """A copy in which any two categories are about equally far apart."""
    rows = rows.copy()
    rows[:, is_code] = np.sin(2.4 * rows[:, is_code].astype(np.float32) + 1)
    return rows


def _measure(sample: Floats) -> tuple[Floats, list[Floats]]:
    """Each column's centre, and its spread with and without its outliers.

    Twins may differ by a little of each column's spread, which the first shows best, or by a little
    of each value.
    """
    sample = np.sort(sample, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(sample), axis=0) - 1, 0)
    low, high = np.take_along_axis(sample, np.outer([0.02, 0.98], last).astype(np.intp), 0)
    centres = (low + high) / 2
    whole = 4 * np.nan_to_num(sample - centres).std(axis=0)
    spreads = whole, np.where(high > low, high - low, whole)
    return centres, [np.where(own > 1e-100, own, 1) for own in spreads]


def _blocks(table: Floats) -> Iterator[slice]:
    """Runs of rows that fit in the cache."""
    return gen_batches(len(table), 2**15 // table.shape[1] + 1)


def _are_twins(distances: Floats, gap: float) -> NDArray[np.bool_]:
    """Mark the neighbours, after the row itself, that come before the last wide gap."""
    gaps = gap * distances[:, 1:-1] < distances[:, 2:]
    return np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]
