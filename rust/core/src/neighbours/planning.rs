//! Plans an approximate index: its lists, and how many of them a query probes to reach a recall.

use serde::Deserialize;

use super::boxes::{Boxes, PACKET};
use super::centres::RankingBuffer;
use super::clustering::{centres, cluster};
use super::index::{Guide, Index};
use super::lists::UNLISTED;
use super::packet::Packet;
use super::searcher::Searcher;
use crate::geometry::kernels::LEAF;
use crate::simd::set_bits;
use crate::{Executor, Result, ensure};

/// With this many trial queries, a recall is known to about half a hundredth.
const TRIALS: usize = 1024;
/// What a search costs besides reading, in leaves.
const FIXED_COST: usize = 64;
/// Lists are used only if they would be at least this many times as fast.
const LEAST_GAIN: usize = 2;

/// Which of some indexes are approximate, and how. It mirrors `model/selection/_state.py`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListPlan {
    /// Each row's list within its index. Rows of exact indexes and surplus copies have -1.
    #[serde(deserialize_with = "crate::state::owned")]
    pub row_lists: Vec<i32>,
    /// For each index, the lists that a query probes, or 0 if it is exact.
    pub n_probes: Vec<u32>,
}

/// An indexed row, standing in for a query.
struct Trial<'a> {
    point: &'a [f64],
    row: u32,
}

/// Plans lists in place of exact `indexes` over different rows of the same data, unless none would
/// gain. They find about `recall` of the true neighbours, for the rows that are `rare` as well as for
/// the others: rare rows often lie where neighbours are harder to find.
pub fn plan_lists(
    indexes: &[Index],
    rare: &[bool],
    recall: f64,
    executor: &Executor,
) -> Result<Option<ListPlan>> {
    ensure!(recall > 0.0 && recall < 1.0, "the recall must be between 0 and 1");
    let mut trials = Vec::new();
    for kind in [false, true] {
        let all = indexes.iter().flat_map(|index| {
            let rows = index.leaves.rows.iter().enumerate();
            rows.map(|(position, &row)| Trial { point: index.leaves.point(position), row })
        });
        let own = all.filter(|trial| rare.get(trial.row as usize) == Some(&kind));
        trials.extend(own.clone().step_by(own.count().div_ceil(TRIALS).max(1)));
    }
    let mut plan = ListPlan { row_lists: vec![UNLISTED; rare.len()], n_probes: Vec::new() };
    for index in indexes {
        let n_probes = plan_index(index, &trials, rare, recall, &mut plan.row_lists, executor)?;
        plan.n_probes.push(n_probes.unwrap_or(0) as u32);
    }
    Ok(plan.n_probes.iter().any(|&count| count > 0).then_some(plan))
}

/// Writes the lists of the index's rows and returns the number to probe, if that pays.
fn plan_index(
    index: &Index,
    trials: &[Trial],
    rare: &[bool],
    recall: f64,
    row_lists: &mut [i32],
    executor: &Executor,
) -> Result<Option<usize>> {
    let (leaves, n_rows) = (&index.leaves, index.leaves.rows.len());
    // Shorter lists fit a query's surroundings better, but are more to rank and to visit.
    let size = (n_rows.isqrt() / 2).max(2 * LEAF).max(8 * index.k);
    // Centres are on the fine grid, which takes twice as long to read.
    let overhead = FIXED_COST + 2 * (n_rows / size).div_ceil(LEAF);
    let least_cost = LEAST_GAIN * (overhead + size / LEAF);
    let Guide::Boxes(boxes) = &index.guide else { return Ok(None) };
    if n_rows / LEAF < least_cost {
        return Ok(None);
    }
    let (neighbours, exact_cost) = search_exactly(index, boxes, trials, executor)?;
    if exact_cost < least_cost {
        return Ok(None);
    }

    let lists = cluster(leaves, size, index.k, executor)?;
    for (number, list) in (0..).zip(&lists) {
        list.iter().for_each(|&position| row_lists[leaves.rows[position] as usize] = number);
    }
    let (centres, mut buffer) = (centres(leaves, &lists)?, RankingBuffer::default());
    let mut packet = Packet::new(leaves, 1, executor.level);
    packet.load_points(trials.iter().map(|trial| trial.point));

    // A neighbour is found if fewer than `n_probes` centres are nearer than that of its list.
    let mut ranks = [Vec::new(), Vec::new()];
    centres.rank(&packet, 0, &mut buffer, &mut |trial, ranking| {
        let ranks = &mut ranks[usize::from(rare[trials[trial].row as usize])];
        for &row in &neighbours[trial * index.k..][..index.k] {
            let own = ranking.gaps[row_lists[row as usize] as usize];
            ranks.push(ranking.gaps.iter().filter(|&&gap| gap < own).count());
        }
    });
    let last_needed = ranks.iter_mut().filter(|ranks| !ranks.is_empty()).map(|ranks| {
        let place = (recall * (ranks.len() - 1) as f64).ceil() as usize;
        *ranks.select_nth_unstable(place).1
    });
    let n_probes = last_needed.max().unwrap_or(0) + 1;

    let mut leaves_read = 0;
    centres.rank(&packet, n_probes, &mut buffer, &mut |_, ranking| {
        for (lists, &probed) in lists.chunks(LEAF).zip(ranking.probed) {
            leaves_read +=
                set_bits(probed).map(|list| lists[list].len().div_ceil(LEAF)).sum::<usize>();
        }
    });
    let pays = LEAST_GAIN * (overhead + leaves_read / trials.len()) <= exact_cost;
    if !pays {
        leaves.rows.iter().for_each(|&row| row_lists[row as usize] = UNLISTED);
    }
    Ok(pays.then_some(n_probes))
}

/// The `k` neighbours of each trial besides itself, and the leaves that finding them has to read.
fn search_exactly(
    index: &Index,
    boxes: &Boxes,
    trials: &[Trial],
    executor: &Executor,
) -> Result<(Vec<u32>, usize)> {
    let (k, level) = (index.k, executor.level);
    let (mut neighbours, mut costs) =
        (vec![0; trials.len() * k], vec![0; trials.len().div_ceil(PACKET)]);
    executor.run(
        trials.chunks(PACKET).zip(neighbours.chunks_mut(PACKET * k)).zip(&mut costs),
        || Searcher::with_k(index, k + 1, level),
        |searcher, ((trials, neighbours), cost)| {
            searcher.search_points(trials.iter().map(|trial| trial.point));
            for (query, (trial, neighbours)) in
                trials.iter().zip(neighbours.chunks_mut(k)).enumerate()
            {
                let found = searcher.found(query);
                let others = found.iter().filter(|found| found.row != trial.row);
                neighbours.iter_mut().zip(others).for_each(|(out, found)| *out = found.row);
                *cost += boxes.count_within(searcher.packet(), query, found[k].gap);
            }
        },
    )?;
    Ok((neighbours, costs.iter().sum::<usize>() / trials.len()))
}
