//! Each instance's gap to its nearest partner in another bag.
//!
//! Sixteen bags form a *group*, with a lane each. Their instances meet the probes on the grid of
//! [`Ball`], where a *race* keeps the nearest and the second nearest. Only the winner is measured in
//! float64, unless the grid cannot prove the second to be farther: then the whole bag is.

// Index loops over a few vectors unroll into registers; iterators over them often do not.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x8, f64x8, prelude::*, u32x8, u32x16};

use super::ball::{Ball, Probes};
use super::dense::{Lanes, WIDTH};
use super::points::{Abreast, Eight, LANES, Points};
use crate::memory::{refill, room};
use crate::simd::{has_wide_registers, set_bits};
use crate::{Executor, Result};

/// Bags in a group. Their gaps come in two *halves*, of a vector each.
pub const GROUP: usize = 2 * WIDTH;
/// So few probes are measured against every instance sooner than filtered in both directions.
const UNFILTERED: usize = 2;

pub struct Partners<'a> {
    pub ball: Ball<'a>,
    groups: Vec<Group>,
}

struct Group {
    /// The rows of each lane's bag.
    bags: [Range<usize>; GROUP],
    /// Each of its panels holds two positions of every bag.
    first_panel: usize,
    longest: usize,
}

/// The two least keys in each lane. A key is a half gap with a position in its lowest bits.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Race([[u32; GROUP]; 2]);

const UNRUN: Race = Race([[u32::MAX; GROUP]; 2]);

/// One thread's meeting with a group.
#[derive(Default)]
pub struct Meeting {
    /// For each half, the gap from each probe to the nearest instance of each bag.
    pub of_rows: [Vec<Lanes>; 2],
    /// For each half and position, the gap from that instance of each bag to the nearest probe.
    /// Past the end of a bag it means nothing.
    pub of_columns: [Vec<Lanes>; 2],
    /// The pairs that were measured because the grid left a doubt.
    pub n_doubtful: usize,
    group: usize,
    /// For each half, its points position after position. A shorter bag repeats its last one.
    points: [Vec<Abreast>; 2],
    sizes: [[u32; WIDTH]; 2],
    longest: [usize; 2],
    row_races: Vec<Race>,
    column_races: Vec<Race>,
}

impl<'a> Partners<'a> {
    /// `bags` are runs of rows, and best sorted by size. The last one fills up the last group.
    pub fn new(points: Points<'a>, bags: &[Range<usize>], executor: &Executor) -> Result<Self> {
        let (mut groups, mut lanes) = (Vec::new(), Vec::new());
        for bags in bags.chunks(GROUP) {
            let longest = bags.iter().map(Range::len).max().unwrap_or(0);
            let bags = std::array::from_fn(|lane| bags[lane.min(bags.len() - 1)].clone());
            let first_panel = lanes.len() / (2 * GROUP);
            for position in 0..longest.next_multiple_of(2) {
                lanes.extend(bags.iter().map(|bag: &Range<usize>| bag.clone().nth(position)));
            }
            groups.push(Group { bags, first_panel, longest });
        }
        Ok(Self { ball: Ball::new(points, &lanes, executor)?, groups })
    }

    pub fn n_groups(&self) -> usize {
        self.groups.len()
    }

    /// The size of a group's largest bag.
    pub fn longest(&self, group: usize) -> usize {
        self.groups[group].longest
    }

    /// The sizes of the bags in one half of a group.
    #[inline(always)]
    pub fn sizes(&self, group: usize, half: usize) -> Lanes {
        Lanes(std::array::from_fn(|lane| self.groups[group].bags[half * WIDTH + lane].len() as f64))
    }

    /// Fetches a group's points for the meetings that follow.
    pub fn visit(&self, level: Level, group: usize, meeting: &mut Meeting) {
        let (bags, points) = (&self.groups[group].bags, &self.ball.points);
        meeting.group = group;
        let len = points.point_len();
        dispatch!(level, simd => for (half, bags) in bags.as_chunks::<WIDTH>().0.iter().enumerate() {
            meeting.sizes[half] = bags.each_ref().map(|bag| bag.len() as u32);
            meeting.longest[half] = bags.iter().map(Range::len).max().unwrap_or(0);
            let out = room(&mut meeting.points[half], meeting.longest[half] * len);
            for (position, out) in out.chunks_exact_mut(len).enumerate() {
                for (lane, bag) in bags.iter().enumerate() {
                    let row = (bag.start + position).min(bag.end - 1);
                    points.fetch(simd, row, out.iter_mut().map(|vectors| &mut vectors[lane]));
                }
            }
        });
    }

    /// Fills `of_rows` for some of the probes, and `of_columns` too if `MUTUAL`.
    pub fn meet<const MUTUAL: bool>(
        &self,
        level: Level,
        probes: &Probes,
        rows: Range<usize>,
        meeting: &mut Meeting,
    ) {
        if (MUTUAL && rows.len() <= UNFILTERED) || probes.are_astray(rows.clone()) {
            return dispatch!(level, simd => self.measure_all(simd, probes, rows, meeting));
        }
        dispatch!(level, simd => self.run_races::<_, MUTUAL>(simd, probes, rows.clone(), meeting));
        dispatch!(level, simd => for half in 0..2 {
            // The columns read the group's points in order, which brings them into the cache.
            if MUTUAL {
                self.settle_columns(simd, probes, rows.clone(), half, meeting);
            }
            self.settle_rows(simd, probes, rows.clone(), half, meeting);
        });
    }

    #[inline(always)]
    fn run_races<S: Simd, const MUTUAL: bool>(
        &self,
        simd: S,
        probes: &Probes,
        rows: Range<usize>,
        meeting: &mut Meeting,
    ) {
        let group = &self.groups[meeting.group];
        let row_races = refill(&mut meeting.row_races, rows.len(), UNRUN);
        let masks = [position_mask(group.longest), position_mask(rows.len())];
        meeting.column_races.clear();
        for step in 0..group.longest.div_ceil(2) {
            let panel = group.first_panel + step;
            let mut columns = [[u32x16::splat(simd, u32::MAX); 2]; 2];
            let mut done = 0;
            macro_rules! run_tiles {
                ($count:literal) => {
                    while let Some(races) = row_races[done..].first_chunk_mut::<$count>() {
                        let gaps = self.ball.half_gaps(simd, panel, probes, rows.start + done);
                        enter::<S, MUTUAL, $count>(
                            gaps,
                            [2 * step, done],
                            masks,
                            races,
                            &mut columns,
                        );
                        done += $count;
                    }
                };
            }
            if has_wide_registers(simd) {
                run_tiles!(4);
            }
            run_tiles!(2);
            run_tiles!(1);
            if MUTUAL {
                for [first, second] in columns {
                    meeting.column_races.push(Race([first.into(), second.into()]));
                }
            }
        }
    }

    #[inline(always)]
    fn settle_rows<S: Simd>(
        &self,
        simd: S,
        probes: &Probes,
        rows: Range<usize>,
        half: usize,
        meeting: &mut Meeting,
    ) {
        let (len, points) = (self.ball.points.point_len(), &meeting.points[half][..]);
        let mask = position_mask(self.groups[meeting.group].longest);
        let lanes = u32x8::simd_from(simd, LANES);
        let out = sized(&mut meeting.of_rows[half], rows.len());
        for ((row, race), out) in rows.clone().zip(&meeting.row_races).zip(out.iter_mut()) {
            let winners = Eight::at(points, len, race.keys(simd, 0, half) & mask, lanes);
            out.store(Eight::repeating(&probes.points, len, row).gaps(simd, &winners));
        }
        // A loop of its own keeps these branches from stalling the measurements.
        let judge = self.judge(probes, mask);
        for ((row, race), out) in rows.zip(&meeting.row_races).zip(out) {
            for lane in set_bits(judge.doubts(race.keys(simd, 1, half), out.load(simd))) {
                let (probe, size) =
                    (Eight::repeating(&probes.points, len, row), meeting.sizes[half][lane]);
                meeting.n_doubtful += size as usize;
                out.0[lane] = least_gap(
                    simd,
                    size,
                    #[inline(always)]
                    |positions| {
                        probe.gaps(
                            simd,
                            &Eight::at(points, len, positions, u32x8::splat(simd, lane as u32)),
                        )
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn settle_columns<S: Simd>(
        &self,
        simd: S,
        probes: &Probes,
        rows: Range<usize>,
        half: usize,
        meeting: &mut Meeting,
    ) {
        let (len, points) = (self.ball.points.point_len(), &meeting.points[half][..]);
        let mask = position_mask(rows.len());
        let out = sized(&mut meeting.of_columns[half], meeting.longest[half]);
        for ((position, race), out) in (0..).zip(&meeting.column_races).zip(out.iter_mut()) {
            let winners = (race.keys(simd, 0, half) & mask) + rows.start as u32;
            out.store(
                Eight::among(&probes.points, len, winners)
                    .gaps(simd, &Eight::abreast(points, len, position)),
            );
        }
        let judge = self.judge(probes, mask);
        for ((position, race), out) in (0..).zip(&meeting.column_races).zip(out) {
            let present =
                u32x8::simd_from(simd, meeting.sizes[half]).simd_gt(position).to_bitmask();
            for lane in set_bits(present & judge.doubts(race.keys(simd, 1, half), out.load(simd))) {
                let own = Eight::at(
                    points,
                    len,
                    u32x8::splat(simd, position),
                    u32x8::splat(simd, lane as u32),
                );
                out.0[lane] = least_gap(
                    simd,
                    rows.len() as u32,
                    #[inline(always)]
                    |numbers| {
                        Eight::among(&probes.points, len, numbers + rows.start as u32)
                            .gaps(simd, &own)
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn judge(&self, probes: &Probes, mask: u32) -> Judge {
        Judge {
            mask,
            slack: self.ball.slack(probes),
            squared_steps: self.ball.steps * self.ball.steps,
        }
    }

    #[inline(always)]
    fn measure_all<S: Simd>(
        &self,
        simd: S,
        probes: &Probes,
        rows: Range<usize>,
        meeting: &mut Meeting,
    ) {
        let (len, far) = (self.ball.points.point_len(), Lanes([f64::INFINITY; WIDTH]));
        for half in 0..2 {
            let of_rows = refill(&mut meeting.of_rows[half], rows.len(), far);
            let of_columns = refill(&mut meeting.of_columns[half], meeting.longest[half], far);
            for (position, of_column) in (0..).zip(of_columns) {
                let own = Eight::abreast(&meeting.points[half], len, position);
                for (row, of_row) in rows.clone().zip(of_rows.iter_mut()) {
                    let gaps = Eight::repeating(&probes.points, len, row).gaps(simd, &own);
                    of_row.store(of_row.load(simd).min(gaps));
                    of_column.store(of_column.load(simd).min(gaps));
                }
            }
        }
    }
}

impl Race {
    /// The keys that came first or second, in one half.
    #[inline(always)]
    fn keys<S: Simd>(&self, simd: S, place: usize, half: usize) -> u32x8<S> {
        u32x8::from_slice(simd, &self.0[place][half * WIDTH..][..WIDTH])
    }
}

/// Says whether the grid has settled a race.
struct Judge {
    mask: u32,
    slack: f32,
    squared_steps: f64,
}

impl Judge {
    /// The lanes in which the second may be nearer than the winner, which is at `gaps`.
    #[inline(always)]
    fn doubts<S: Simd>(&self, seconds: u32x8<S>, gaps: f64x8<S>) -> u64 {
        // A half gap has been rounded up by at most 1.
        let squares = ((seconds & !self.mask).to_float::<f32x8<S>>() - 1.0).max(0.0) * 2.0;
        let (low, high) = (squares.sqrt() - self.slack).max(0.0).widen();
        let least = low.combine(high);
        (least * least).simd_lt(gaps * self.squared_steps).to_bitmask()
    }
}

/// Enters the gaps from `N` probes to a panel in the races of those rows, and of its two columns.
/// The first of `positions` and of `masks` is for the bags' instances, the second for the probes.
#[inline(always)]
fn enter<S: Simd, const MUTUAL: bool, const N: usize>(
    gaps: [[u32x16<S>; 2]; N],
    positions: [usize; 2],
    masks: [u32; 2],
    rows: &mut [Race; N],
    columns: &mut [[u32x16<S>; 2]; 2],
) {
    let simd = columns[0][0].simd;
    for probe in 0..N {
        let Race([first, second]) = rows[probe];
        let mut row = [u32x16::simd_from(simd, first), u32x16::simd_from(simd, second)];
        for column in 0..2 {
            let gaps = gaps[probe][column];
            place(&mut row, gaps & !masks[0] | (positions[0] + column) as u32);
            if MUTUAL {
                place(&mut columns[column], gaps & !masks[1] | (positions[1] + probe) as u32);
            }
        }
        rows[probe] = Race([row[0].into(), row[1].into()]);
    }
}

#[inline(always)]
fn place<S: Simd>([first, second]: &mut [u32x16<S>; 2], keys: u32x16<S>) {
    (*first, *second) = (first.min(keys), second.min(first.max(keys)));
}

/// The bits of a key that number `count` positions.
#[inline(always)]
fn position_mask(count: usize) -> u32 {
    count.next_power_of_two() as u32 - 1
}

#[inline(always)]
fn sized(buffer: &mut Vec<Lanes>, len: usize) -> &mut [Lanes] {
    buffer.resize(len, Lanes::default());
    buffer
}

/// The least of `count` gaps, which `measure` gives eight at a time.
#[inline(always)]
fn least_gap<S: Simd>(simd: S, count: u32, measure: impl Fn(u32x8<S>) -> f64x8<S>) -> f64 {
    let mut least = f64x8::splat(simd, f64::INFINITY);
    for first in (0..count).step_by(WIDTH) {
        least = least.min(measure((u32x8::simd_from(simd, LANES) + first).min(count - 1)));
    }
    least.reduce_min()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Matrix;
    use crate::geometry::{Metric, Space};
    use crate::simd::levels;

    /// Makes values tied, nearer than a step of the grid, far outside its ball, or missing.
    fn reshape(shape: usize, place: usize, value: f64) -> f64 {
        match shape {
            1 => (2.0 * value).round(),
            2 => value.round() + 1e-4 * value,
            3 if place % 701 == 5 => 1e6 * value,
            4 if place % 701 == 5 => 30.0 * value,
            5 if place % 7 == 1 => f64::NAN,
            _ => value,
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(96))]

        #[test]
        fn partners_are_the_nearest(
            metric in prop::sample::select(&[Metric::Euclidean, Metric::Cosine]),
            weights in prop::collection::vec(prop::sample::select(&[0.0, 1.0, 1.0, 3.0]), 1..20),
            sizes in prop::collection::vec(1..20_usize, 1..35),
            values in prop::collection::vec(-1.0..1.0, 14_000),
            shape in 0..6_usize,
            n_probes in 1..20_usize,
            stretch in prop::sample::select(&[1.0, 1.0, 1.0 + 1e-7, 5.0]),
        ) {
            let (width, n_rows) = (weights.len(), sizes.iter().sum::<usize>());
            let space = Space::new(metric, &vec![0.5; width], &vec![0.0; width], &weights)?;
            let values: Vec<f64> = (0..).zip(values).map(|(at, v)| reshape(shape, at, v)).collect();
            let data = Matrix::new(&values[..n_rows * width], n_rows, width)?;
            // Half of the probes start from rows of the bags.
            let probe_values = values[n_rows.saturating_sub(n_probes / 2) * width..].iter();
            let probe_values: Vec<f64> = probe_values.take(n_probes * width).map(|v| v * stretch).collect();
            let queries = Matrix::new(&probe_values, n_probes, width)?;
            let bags = sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end));
            let bags: Vec<_> = bags.collect();
            let point = |row: &[f64]| {
                let mut point = vec![0.0; space.point_len()];
                space.embed(row, &mut point);
                point
            };
            let gap = |probe, row| space.gap(&point(queries.row(probe)), &point(data.row(row)));
            let gaps: Vec<Vec<f64>> =
                (0..n_probes).map(|probe| (0..n_rows).map(|row| gap(probe, row)).collect()).collect();
            let agrees = |found: f64, gaps: &mut dyn Iterator<Item = f64>| {
                let least = gaps.fold(f64::INFINITY, f64::min).sqrt();
                (found.sqrt() - least).abs() <= 1e-9 + 1e-13 * least
            };
            for (_, level) in levels() {
                let partners = Partners::new(Points::new(&space, data), &bags, &Executor::new(1, level))?;
                let (mut probes, mut meeting) = (Probes::default(), Meeting::default());
                for (count, row) in queries.rows().enumerate() {
                    dispatch!(level, simd => partners.ball.add_probe(simd, row, count, &mut probes));
                }
                for (group, bags) in bags.chunks(GROUP).enumerate() {
                    partners.visit(level, group, &mut meeting);
                    partners.meet::<true>(level, &probes, 0..n_probes, &mut meeting);
                    for (lane, bag) in bags.iter().enumerate() {
                        for (found, gaps) in meeting.of_rows[lane / WIDTH].iter().zip(&gaps) {
                            prop_assert!(agrees(found.0[lane % WIDTH], &mut gaps[bag.clone()].iter().copied()));
                        }
                        for (position, row) in bag.clone().enumerate() {
                            let found = meeting.of_columns[lane / WIDTH][position].0[lane % WIDTH];
                            prop_assert!(agrees(found, &mut gaps.iter().map(|gaps| gaps[row])));
                        }
                    }
                }
            }
        }
    }
}
