//! Distances from single instances to the few training instances that get any weight.
//!
//! Lengths on the grid of [`Ball`] are within its slack of the true ones. So an instance can be
//! among the `k` least of a term only if its rough value is within twice the slack of the `k`-th
//! least rough value. Only those instances are measured in float64.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::layout::Layout;
use super::ruler::Ruler;
use super::scan::{Coverage, Distances, Scratch, Target};
use super::terms::{Source, Terms};
use crate::geometry::Metric;
use crate::geometry::ball::{Ball, MAX_AXES, Probes};
use crate::geometry::dense::{self, Lanes};
use crate::geometry::kernels::{PANEL, WIDTH};
use crate::geometry::points::{Abreast, Eight, Points};
use crate::memory::{refill, room};
use crate::simd::{has_wide_registers, low_bits, set_bits};
use crate::{Executor, Matrix, Result};

/// The screen pays if it has this many instances for each that gets weight.
const LEAST_RATIO: usize = 16;
/// Under crisp memberships and with fewer axes, a neighbour search prunes more.
const LEAST_CRISP_AXES: usize = 24;
/// Probes that pass over the panels together, unless their rough lengths would outgrow `HELD`.
const BLOCK: usize = 32;
const HELD: usize = 1 << 21;
/// Vectors of instances that are fetched at once, and stay in the first-level cache.
const FETCHED: usize = 4;
/// The offset of a lane that must not count among the least: it is empty, or its length is only a
/// lower bound.
const BARRED: f32 = 1e30;

/// A value for each lane of a panel.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Rough([[f32; WIDTH]; 2]);

/// The `k` least of some classes' distances, or of their implications of the first class.
struct Want {
    classes: Vec<usize>,
    k: usize,
}

pub struct Screen<'a> {
    ball: Ball<'a>,
    /// The panels of each class.
    panels: Vec<Range<usize>>,
    wants: Vec<Want>,
    /// What turns a length into a distance's rough value, and into each class's implication's.
    plain: Vec<Rough>,
    implied: Vec<Vec<Rough>>,
    /// A distance of 1, in steps.
    diameter: f64,
}

#[derive(Default)]
struct Buffers {
    probes: Probes,
    lengths: Vec<Rough>,
    piles: Vec<Rough>,
    /// For each panel, the lanes to measure.
    marks: Vec<u32>,
    slots: Vec<usize>,
    classes: Vec<Range<usize>>,
    points: Vec<Abreast>,
    distances: Vec<Lanes>,
}

impl<'a> Screen<'a> {
    /// `None` where a screen would not pay.
    pub fn new(
        ruler: &Ruler,
        instances: Matrix<'a>,
        layout: &Layout,
        terms: &Terms,
        executor: &Executor,
    ) -> Result<Option<Self>> {
        let (space, fuzzy) = (&ruler.space, terms.has_implications());
        let implications = terms.list.iter().filter_map(|term| match term.source {
            Source::Implication { class, rival } => Some((vec![class, rival], term.owa.n_ranks())),
            _ => None,
        });
        let nearest = terms.needed.iter().enumerate().map(|(class, &k)| (vec![class], k));
        let wants = implications.chain(nearest).filter(|(_, k)| *k > 0);
        if space.metric() != Metric::Euclidean
            || !(if fuzzy { 1 } else { LEAST_CRISP_AXES }..=MAX_AXES).contains(&space.n_axes())
            || instances.n_rows() < LEAST_RATIO * wants.clone().map(|(_, k)| k).sum::<usize>()
        {
            return Ok(None);
        }
        let (mut lanes, mut panels) = (Vec::new(), Vec::new());
        for slots in &layout.classes {
            let first = lanes.len() / PANEL;
            lanes.extend(layout.units[slots.clone()].iter().copied().map(Some));
            lanes.resize(lanes.len().next_multiple_of(PANEL), None);
            panels.push(first..lanes.len() / PANEL);
        }
        let ball = Ball::new(Points::new(space, instances), &lanes, executor)?;
        let mut plain = vec![Rough::default(); ball.strays.len()];
        for ((offsets, rows), strays) in plain.iter_mut().zip(lanes.chunks(PANEL)).zip(&ball.strays)
        {
            for (lane, (offset, row)) in
                offsets.0.as_flattened_mut().iter_mut().zip(rows).enumerate()
            {
                *offset = if row.is_none() || strays >> lane & 1 == 1 { BARRED } else { 0.0 };
            }
        }
        let wants = wants.map(|(classes, k)| Want { classes, k }).collect();
        let diameter = ruler.normaliser.diameter() * ball.steps;
        Ok(Some(Self { ball, panels, wants, plain, implied: Vec::new(), diameter }))
    }

    /// `to_class` has, for each class, every slot's distance to it.
    pub fn adopt(&mut self, layout: &Layout, to_class: &[Vec<f64>]) {
        let offsets = |far: &Vec<f64>| {
            let mut offsets = self.plain.clone();
            for (panels, slots) in self.panels.iter().zip(&layout.classes) {
                let lanes =
                    offsets[panels.clone()].iter_mut().flat_map(|own| own.0.as_flattened_mut());
                for (offset, far) in lanes.zip(&far[slots.clone()]) {
                    // Those beyond the limit tie for the least, and so are all measured.
                    *offset -= (far * self.diameter).min(1e25) as f32;
                }
            }
            offsets
        };
        self.implied = to_class.iter().map(offsets).collect();
    }

    pub fn scan(
        &self,
        ruler: &Ruler,
        layout: &Layout,
        queries: Matrix,
        coverage: Coverage,
        target: Target,
        executor: &Executor,
    ) -> Result<()> {
        let (Target { out, width, sink }, level) = (target, executor.level);
        let n_panels = self.plain.len();
        let step = (queries.n_rows() / (2 * executor.threads.max(1)))
            .min(HELD / (n_panels * PANEL))
            .clamp(4, BLOCK)
            .next_multiple_of(4);
        executor.run(
            out.chunks_mut(step * width).enumerate(),
            || (Scratch::new(level), Buffers::default()),
            |(scratch, own), (task, out)| {
                let (first, count) = (task * step, out.len() / width);
                ruler.load(
                    level,
                    &self.ball,
                    queries.slice(first..first + count).rows(),
                    &mut own.probes,
                );
                let measures_all = coverage == Coverage::All || own.probes.are_astray(0..count);
                let stride = layout.units.len() / dense::WIDTH;
                if measures_all {
                    self.measure(level, ruler, 0..count, layout.units.iter().copied(), own);
                } else {
                    dispatch!(level, simd => self.measure_roughly(simd, count, own));
                }
                for (probe, out) in out.chunks_mut(width).enumerate() {
                    let distances = if measures_all {
                        let values = bytemuck::cast_slice_mut(
                            &mut own.distances[probe * stride..][..stride],
                        );
                        Distances { values, classes: &layout.classes, slots: None }
                    } else {
                        dispatch!(level, simd => self.shortlist(simd, layout, probe, own));
                        let slots = std::mem::take(&mut own.slots);
                        let rows = slots.iter().map(|&slot| layout.units[slot]);
                        self.measure(level, ruler, probe..probe + 1, rows, own);
                        own.slots = slots;
                        let values = bytemuck::cast_slice_mut(&mut own.distances);
                        Distances { values, classes: &own.classes, slots: Some(&own.slots) }
                    };
                    sink(scratch, first + probe, distances, out);
                }
            },
        )
    }

    /// Fills `lengths` with each probe's grid distances, in steps.
    #[inline(always)]
    fn measure_roughly<S: Simd>(&self, simd: S, count: usize, own: &mut Buffers) {
        let (n_panels, diameter) = (self.plain.len(), self.diameter as f32);
        let lengths = room(&mut own.lengths, count * n_panels);
        for panel in 0..n_panels {
            let mut probe = 0;
            macro_rules! run_tiles {
                ($count:literal) => {
                    while (probe..count).len() >= $count {
                        for gaps in
                            self.ball.half_gaps::<S, $count>(simd, panel, &own.probes, probe)
                        {
                            for (out, gaps) in
                                lengths[probe * n_panels + panel].0.iter_mut().zip(gaps)
                            {
                                let squares = gaps.to_float::<f32x16<S>>() * 2.0;
                                squares.sqrt().min(diameter).store_array(out);
                            }
                            probe += 1;
                        }
                    }
                };
            }
            if has_wide_registers(simd) {
                run_tiles!(4);
            }
            run_tiles!(2);
            run_tiles!(1);
        }
    }

    /// Fills `slots` and `classes` with the instances that some term may give weight.
    #[inline(always)]
    fn shortlist<S: Simd>(&self, simd: S, layout: &Layout, probe: usize, own: &mut Buffers) {
        own.marks.clone_from(&self.ball.strays);
        for Want { classes, k } in &self.wants {
            let offsets = if classes.len() == 1 { &self.plain } else { &self.implied[classes[0]] };
            let may_be_blind = !self.mark(simd, probe, classes, *k, offsets, own);
            if may_be_blind && classes.len() > 1 {
                // Where no implication is below 1, the nearest instance of each class decides.
                for class in classes.chunks(1) {
                    self.mark(simd, probe, class, 1, &self.plain, own);
                }
            }
        }
        own.slots.clear();
        own.classes.clear();
        for (panels, slots) in self.panels.iter().zip(&layout.classes) {
            let start = own.slots.len();
            for (first, marks) in
                slots.clone().step_by(2 * PANEL).zip(own.marks[panels.clone()].chunks(2))
            {
                let marks = u64::from(marks[0]) | u64::from(marks[marks.len() - 1]) << PANEL;
                for lane in set_bits(marks & low_bits(slots.end - first)) {
                    own.slots.push(first + lane);
                }
            }
            own.classes.push(start..own.slots.len());
        }
    }

    /// Marks the lanes of `classes` that may be among the `k` least in length plus offset. Returns
    /// whether the least is sure to be negative.
    #[inline(always)]
    fn mark<S: Simd>(
        &self,
        simd: S,
        probe: usize,
        classes: &[usize],
        k: usize,
        offsets: &[Rough],
        own: &mut Buffers,
    ) -> bool {
        let lengths = &own.lengths[probe * offsets.len()..][..offsets.len()];
        // Deal the values into piles. At least k are as small as the k-th smallest pile minimum.
        let piles =
            refill(&mut own.piles, (2 * k).div_ceil(PANEL) + 1, Rough([[BARRED; WIDTH]; 2]));
        for &class in classes {
            let panels = self.panels[class].clone();
            let (lengths, n_piles) = (&lengths[panels.clone()], piles.len());
            let offsets = &offsets[panels][..lengths.len()];
            for (mut panel, pile) in piles.iter_mut().enumerate() {
                let mut least = [pile.half(simd, 0), pile.half(simd, 1)];
                while panel < lengths.len() {
                    for (half, least) in least.iter_mut().enumerate() {
                        *least = least
                            .min(lengths[panel].half(simd, half) + offsets[panel].half(simd, half));
                    }
                    panel += n_piles;
                }
                *pile = Rough([least[0].into(), least[1].into()]);
            }
        }
        let (least, enough) = least_and_bound(simd, piles, k);
        // Rounding up the halves of a gap lengthens it by at most √2.
        let excursion = own.probes.excursions[probe] as f32 * 1.001;
        let slack = 2.0 * self.ball.slack(&own.probes) + 1.5 + excursion;
        let limit = enough + slack + 1e-6 * enough.abs();
        for &class in classes {
            let panels = self.panels[class].clone();
            let values = lengths[panels.clone()].iter().zip(&offsets[panels.clone()]);
            for (marks, (lengths, offsets)) in own.marks[panels].iter_mut().zip(values) {
                for half in 0..2 {
                    let values = lengths.half(simd, half) + offsets.half(simd, half);
                    *marks |= (values.simd_le(limit).to_bitmask() as u32) << (half * WIDTH);
                }
            }
        }
        least + slack < 0.0
    }

    /// Fills `distances` with a run of whole vectors for each probe, of its distances to `rows`.
    fn measure(
        &self,
        level: Level,
        ruler: &Ruler,
        probes: Range<usize>,
        mut rows: impl ExactSizeIterator<Item = usize>,
        own: &mut Buffers,
    ) {
        let (len, stride) = (self.ball.points.point_len(), rows.len().div_ceil(dense::WIDTH));
        let distances = room(&mut own.distances, probes.len() * stride);
        let points = room(&mut own.points, FETCHED * len);
        dispatch!(level, simd => for first in (0..stride).step_by(FETCHED) {
            for points in points.chunks_exact_mut(len) {
                for (lane, row) in (0..dense::WIDTH).zip(&mut rows) {
                    self.ball.points.fetch(simd, row, points.iter_mut().map(|vectors| &mut vectors[lane]));
                }
            }
            for (probe, out) in probes.clone().zip(distances.chunks_exact_mut(stride)) {
                let probe = Eight::repeating(&own.probes.points, len, probe);
                for (position, out) in out[first..].iter_mut().take(FETCHED).enumerate() {
                    let gaps = probe.gaps(simd, &Eight::abreast(points, len, position));
                    out.store(ruler.normaliser.distances(gaps));
                }
            }
        });
    }
}

impl Rough {
    #[inline(always)]
    fn half<S: Simd>(&self, simd: S, half: usize) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0[half])
    }
}

/// The least of `values`, and a bound that `k` of them are under, and seldom more. With fewer than
/// `k` that are not barred, it is beyond them all.
#[inline(always)]
fn least_and_bound<S: Simd>(simd: S, values: &[Rough], k: usize) -> (f32, f32) {
    let (mut low, mut high) = (f32x16::splat(simd, BARRED), f32x16::splat(simd, -BARRED));
    for values in values {
        for half in 0..2 {
            let values = values.half(simd, half);
            (low, high) =
                (low.min(values), values.simd_lt(BARRED / 2.0).select(high.max(values), high));
        }
    }
    let (least, mut bound) = (low.reduce_min(), f32::MAX);
    let (mut low, mut tried) = (least, high.reduce_max());
    for _ in 0..20 {
        let mut count = 0;
        for values in values {
            for half in 0..2 {
                count += values.half(simd, half).simd_le(tried).to_bitmask().count_ones() as usize;
            }
        }
        (low, bound) = if count < k { (tried, bound) } else { (low, tried) };
        if bound == f32::MAX || (k..=k + k / 16).contains(&count) {
            break;
        }
        tried = low.midpoint(bound);
    }
    (least, bound)
}
