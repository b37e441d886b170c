//! Distances to the training bags that need only each instance's nearest partner.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::{Level, dispatch, prelude::*};

use super::bag_scan::{BagMeasure, Entry};
use super::bags::{Bags, runs};
use super::hausdorff::BagDistance;
use super::layout::Layout;
use super::ruler::Ruler;
use super::scan::{Distances, Scratch, Target};
use crate::geometry::Metric;
use crate::geometry::ball::{MAX_AXES, Probes};
use crate::geometry::dense::{Lanes, WIDTH};
use crate::geometry::partners::{GROUP, Meeting, Partners};
use crate::geometry::points::Points;
use crate::memory::room;
use crate::{Executor, Matrix, Result};

/// The probes that meet a group on one visit, which repay the fetching of its points.
const VISITORS: usize = 1024;
/// Fewer than this are not split among threads.
const FEWEST_VISITORS: usize = 32;
/// The filter's largest share of the time in float64. It must gain clearly, since a lone query
/// does not repay its fetching.
const MOST_COST: f64 = 0.75;
/// A group's points are fetched whole, so their values are limited.
const MOST_GROUP_VALUES: usize = 1 << 22;
/// The distances, and the differences, that a task of single instances stays below if it can.
const TASK_DISTANCES: usize = 3 << 18;
const TASK_WORK: usize = 1 << 34;

/// The filter for these bags, unless measuring every pair in float64 would be quicker.
/// `mutual` says whether the partners of the training instances will be needed too.
pub fn filter_bags<'a>(
    ruler: &Ruler,
    bags: Bags<'a>,
    layout: &Layout,
    mutual: bool,
    executor: &Executor,
) -> Result<Option<Partners<'a>>> {
    let (instances, n_axes) = (bags.instances(), ruler.space.n_axes());
    let slots: Vec<_> = layout.units.iter().map(|&bag| bags.rows(bag)).collect();
    let longest = |slots: &[Range<usize>]| slots.iter().map(Range::len).max().unwrap_or(0);
    let padded = |lanes: usize| slots.chunks(lanes).map(longest).sum::<usize>() * lanes;
    // These are the cycles that one probe takes with AVX-512. Their ratios are alike with AVX2.
    let (axes, directions) = (n_axes as f64, if mutual { 2.0 } else { 1.0 });
    let affordable = MOST_COST * padded(WIDTH) as f64 * (axes / 14.0 + 0.15);
    let filtered = |doubtful: f64| {
        let measured = (slots.len() as f64 + doubtful) * directions;
        padded(GROUP) as f64 * (axes / 56.0 + 0.1) + measured * (axes / 7.0 + 3.0)
    };
    if ruler.space.metric() == Metric::Manhattan
        || n_axes > MAX_AXES
        || longest(&slots) * GROUP * n_axes > MOST_GROUP_VALUES
        || filtered(0.0) > affordable
    {
        return Ok(None);
    }
    let partners = Partners::new(Points::new(&ruler.space, instances), &slots, executor)?;
    let doubtful = count_doubtful(ruler, &partners, instances, executor.level);
    Ok((filtered(doubtful) <= affordable).then_some(partners))
}

/// Tries the filter on a sample, for the pairs that it would leave in doubt for a usual probe.
/// Those are many where a bag's instances are tied, or nearly so.
fn count_doubtful(ruler: &Ruler, partners: &Partners, instances: Matrix, level: Level) -> f64 {
    const PROBES: usize = 16;
    const GROUPS: usize = 4;
    let (mut probes, mut meeting) = (Probes::default(), Meeting::default());
    let middle = |draw: usize, draws: usize, count: usize| (2 * draw + 1) * count / (2 * draws);
    let rows = (0..PROBES).map(|draw| instances.row(middle(draw, PROBES, instances.n_rows())));
    ruler.load(level, &partners.ball, rows, &mut probes);
    let n_tried = GROUPS.min(partners.n_groups());
    for draw in 0..n_tried {
        partners.visit(level, middle(draw, n_tried, partners.n_groups()), &mut meeting);
        partners.meet::<false>(level, &probes, 0..PROBES, &mut meeting);
    }
    (meeting.n_doubtful * partners.n_groups()) as f64 / (PROBES * n_tried) as f64
}

/// Measures each of `queries` to the nearest instance of every training bag.
pub fn scan_instances(
    ruler: &Ruler,
    partners: &Partners,
    layout: &Layout,
    queries: Matrix,
    target: Target,
    executor: &Executor,
) -> Result<()> {
    let (Target { mut out, width, sink }, level) = (target, executor.level);
    let (stride, points) = (2 * partners.n_groups(), &partners.ball.points);
    let most = VISITORS
        .min(TASK_DISTANCES / (stride * WIDTH))
        .min(TASK_WORK / (points.n_rows() * points.n_axes()));
    // The first task runs alone and the last ones end unevenly, so those are short.
    let (mut tasks, mut first) = (Vec::new(), 0);
    while !out.is_empty() {
        let left = out.len() / width;
        let share = if first == 0 && left > 4 * FEWEST_VISITORS {
            0
        } else {
            left / (2 * executor.threads.max(1))
        };
        let count = share.max(FEWEST_VISITORS).min(most).max(1).next_multiple_of(4).min(left);
        tasks.extend(out.split_off_mut(..count * width).map(|out| (first, out)));
        first += count;
    }
    executor.run(
        tasks.into_iter(),
        || (Scratch::new(level), Probes::default(), Meeting::default(), Vec::<Lanes>::new()),
        |(scratch, probes, meeting, table), (first, out)| {
            let count = out.len() / width;
            ruler.load(level, &partners.ball, queries.slice(first..first + count).rows(), probes);
            let table = room(table, count * stride);
            for group in 0..partners.n_groups() {
                partners.visit(level, group, meeting);
                partners.meet::<false>(level, probes, 0..count, meeting);
                dispatch!(level, simd => for (probe, row) in table.chunks_exact_mut(stride).enumerate() {
                    for (out, gaps) in row[2 * group..].iter_mut().zip(&meeting.of_rows) {
                        out.store(ruler.normaliser.distances(gaps[probe].load(simd)));
                    }
                });
            }
            for (probe, (row, out)) in (first..).zip(table.chunks_mut(stride).zip(out.chunks_mut(width))) {
                let values = bytemuck::cast_slice_mut(row);
                sink(scratch, probe, Distances { values, classes: &layout.classes, slots: None }, out);
            }
        },
    )
}

pub struct FilteredBags<'a> {
    pub ruler: &'a Ruler,
    pub partners: &'a Partners<'a>,
    pub distance: BagDistance,
}

#[derive(Default)]
struct Buffers {
    /// The first of the bags that `probes` holds. Tasks that share them follow each other.
    loaded: Option<usize>,
    probes: Probes,
    meeting: Meeting,
}

impl BagMeasure for FilteredBags<'_> {
    fn span(&self) -> usize {
        2
    }

    fn fill(
        &self,
        bags: Bags,
        chosen: &[usize],
        mut table: &mut [Entry],
        count: &dyn Fn(usize) -> usize,
        executor: &Executor,
    ) -> Result<()> {
        let (partners, level) = (self.partners, executor.level);
        let starts = bags.starts_of(chosen);
        let mut columns = Vec::new();
        for group in 0..partners.n_groups() {
            let column;
            (column, table) = table.split_at_mut(2 * count(group));
            columns.push(column.as_chunks_mut::<2>().0);
        }
        let mut tasks = Vec::new();
        for run in runs(0..chosen.len(), VISITORS, |probe| starts[probe]) {
            let is_huge = starts[run.end] - starts[run.start] > VISITORS;
            for (group, column) in columns.iter_mut().enumerate() {
                match column.split_off_mut(..run.len().min(column.len())) {
                    None | Some([]) => {}
                    Some([out]) if is_huge => {
                        *out = self.measure_huge(bags.bag(chosen[run.start]), group, executor)?;
                    }
                    Some(out) => tasks.push((run.clone(), group, out)),
                }
            }
        }
        executor.run(tasks.into_iter(), Buffers::default, |own, (run, group, out)| {
            if own.loaded.replace(run.start) != Some(run.start) {
                let rows = chosen[run.clone()].iter().flat_map(|&bag| bags.bag(bag).rows());
                self.ruler.load(level, &partners.ball, rows, &mut own.probes);
            }
            partners.visit(level, group, &mut own.meeting);
            for (probe, out) in run.clone().zip(out) {
                let rows = starts[probe] - starts[run.start]..starts[probe + 1] - starts[run.start];
                partners.meet::<true>(level, &own.probes, rows, &mut own.meeting);
                let Meeting { of_rows, of_columns, .. } = &mut own.meeting;
                *out = dispatch!(level, simd => self.join(simd, group, of_rows, of_columns));
            }
        })
    }
}

impl FilteredBags<'_> {
    /// Measures one bag in pieces, so that no task is long.
    fn measure_huge(&self, bag: Matrix, group: usize, executor: &Executor) -> Result<[Entry; 2]> {
        let (partners, level) = (self.partners, executor.level);
        let mut of_rows = [(); 2].map(|_| vec![Lanes::default(); bag.n_rows()]);
        let far = Lanes([f64::INFINITY; WIDTH]);
        let of_columns = Mutex::new([(); 2].map(|_| vec![far; partners.longest(group)]));
        let [low, high] = of_rows.each_mut().map(|half| half.chunks_mut(VISITORS));
        executor.run(
            low.zip(high).enumerate(),
            Buffers::default,
            |own, (piece, (low, high))| {
                let rows = bag.slice(piece * VISITORS..piece * VISITORS + low.len());
                self.ruler.load(level, &partners.ball, rows.rows(), &mut own.probes);
                partners.visit(level, group, &mut own.meeting);
                partners.meet::<true>(level, &own.probes, 0..low.len(), &mut own.meeting);
                low.copy_from_slice(&own.meeting.of_rows[0]);
                high.copy_from_slice(&own.meeting.of_rows[1]);
                let mut of_columns = of_columns.lock().unwrap_or_else(PoisonError::into_inner);
                for (all, own) in of_columns.iter_mut().zip(&own.meeting.of_columns) {
                    for (least, gaps) in all.iter_mut().zip(own) {
                        least.0 = std::array::from_fn(|lane| least.0[lane].min(gaps.0[lane]));
                    }
                }
            },
        )?;
        let mut of_columns = of_columns.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(dispatch!(level, simd => self.join(simd, group, &mut of_rows, &mut of_columns)))
    }

    #[inline(always)]
    fn join<S: Simd>(
        &self,
        simd: S,
        group: usize,
        of_rows: &mut [Vec<Lanes>; 2],
        of_columns: &mut [Vec<Lanes>; 2],
    ) -> [Entry; 2] {
        let mut out = [Entry::default(); 2];
        for (half, (of_rows, of_columns)) in of_rows.iter_mut().zip(of_columns).enumerate() {
            self.ruler.normaliser.convert(simd, of_rows);
            self.ruler.normaliser.convert(simd, of_columns);
            let sizes = self.partners.sizes(group, half).load(simd);
            out[half] = self.distance.join(simd, of_rows, of_columns, sizes).into();
        }
        out
    }
}
