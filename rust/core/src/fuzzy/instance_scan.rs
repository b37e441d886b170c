//! Distances from single instances to the training instances or bags, in float64.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::layout::Layout;
use super::owa::{self, Family};
use super::packed::{Group, PackedInstances};
use super::ruler::Ruler;
use super::scan::{Distances, Scratch, Target};
use crate::geometry::Space;
use crate::geometry::dense::{Lanes, TILE, WIDTH};
use crate::memory::room;
use crate::neighbours::{Index, PACKET, Searcher};
use crate::{Executor, Matrix, Result};

/// Instances whose distances are held at once.
const BLOCK: usize = 2 * TILE;
/// Gaps held at once for each instance, in vectors, unless one group has more.
const STRETCH: usize = 48;
/// The most differences for which a task takes a whole packet of instances.
const PACKET_WORK: usize = 1 << 22;

/// Neighbour searches for the classes of which only the nearest few instances matter.
pub struct Shortlists {
    indexes: Vec<Option<Index>>,
    /// Where each class is among a probe's distances.
    classes: Vec<Range<usize>>,
}

impl Shortlists {
    /// `needed` says how many of each class's nearest `instances` matter.
    pub fn new(
        space: &Space,
        layout: &Layout,
        instances: Matrix,
        needed: &[usize],
        executor: &Executor,
    ) -> Result<Self> {
        let (mut indexes, mut classes, mut start) = (Vec::new(), Vec::new(), 0);
        for (slots, &k) in layout.classes.iter().zip(needed) {
            // A search beats measuring every instance only if it can pass over most of them.
            let index = if slots.len() >= k * if k <= 48 { 32 } else { 256 } && slots.len() >= 512 {
                let rows = layout.units[slots.clone()].iter().flat_map(|&row| instances.row(row));
                let values: Vec<f64> = rows.copied().collect();
                let rows = Matrix::new(&values, slots.len(), instances.n_cols())?;
                Some(Index::new(space, rows, k, executor)?)
            } else {
                None
            };
            let len = if index.is_some() { k } else { slots.len() };
            indexes.push(index);
            classes.push(start..start + len);
            start += len.next_multiple_of(WIDTH);
        }
        Ok(Self { indexes, classes })
    }
}

pub struct InstanceScan<'a> {
    pub ruler: &'a Ruler,
    pub packed: &'a PackedInstances,
    pub layout: &'a Layout,
    /// How the distances to a bag's instances become one.
    pub family: Family,
    pub shortlists: Option<&'a Shortlists>,
}

struct Buffers<'a> {
    scratch: Scratch,
    searchers: Vec<Option<Searcher<'a>>>,
    rows: Vec<f64>,
    points: Vec<f64>,
    gaps: Vec<Lanes>,
    distances: Vec<Lanes>,
    /// The slots of the units that a search found, in their places among the distances.
    found: Vec<usize>,
}

impl InstanceScan<'_> {
    pub fn run(&self, queries: Matrix, target: Target, executor: &Executor) -> Result<()> {
        let (level, packed) = (executor.level, self.packed);
        let (n_features, point_len) = (queries.n_cols(), packed.dense.point_len());
        let classes = self.shortlists.map_or(&self.layout.classes, |lists| &lists.classes);
        let indexes = self.shortlists.map_or(&[][..], |lists| &lists.indexes);
        let stride = classes[classes.len() - 1].end.div_ceil(WIDTH);
        let searches = indexes.iter().any(Option::is_some);
        let step =
            if searches && stride * WIDTH * point_len <= PACKET_WORK { PACKET } else { BLOCK };
        let Target { out, width, sink } = target;
        let buffers = || Buffers {
            scratch: Scratch::new(level),
            searchers: indexes.iter().map(|i| Some(Searcher::new(i.as_ref()?, level))).collect(),
            rows: Vec::new(),
            points: Vec::new(),
            gaps: Vec::new(),
            distances: Vec::new(),
            found: Vec::new(),
        };
        executor.run(out.chunks_mut(step * width).enumerate(), buffers, |own, (task, out)| {
            let count = out.len() / width;
            let rows = room(&mut own.rows, count * n_features);
            let points = room(&mut own.points, count * point_len);
            let prepared = rows.chunks_exact_mut(n_features).zip(points.chunks_exact_mut(point_len));
            for (query, (row, point)) in prepared.enumerate() {
                self.ruler.pull_in(queries.row(task * step + query), row);
                packed.dense.prepare(row, point);
            }
            for searcher in own.searchers.iter_mut().flatten() {
                searcher.search(rows.chunks_exact(n_features));
            }
            let blocks = points.chunks(BLOCK * point_len).zip(out.chunks_mut(BLOCK * width));
            for (block, (points, out)) in blocks.enumerate() {
                let distances = room(&mut own.distances, out.len() / width * stride);
                for (class, place) in classes.iter().enumerate() {
                    if indexes.get(class).is_none_or(Option::is_none) {
                        let out = &mut distances[place.start / WIDTH..];
                        dispatch!(level, simd => self.measure(simd, points, class, &mut own.gaps, out, stride));
                    }
                }
                let results = distances.chunks_mut(stride).zip(out.chunks_mut(width));
                for (query, (values, out)) in (block * BLOCK..).zip(results) {
                    let values: &mut [f64] = bytemuck::cast_slice_mut(values);
                    let places = classes.iter().zip(&self.layout.classes);
                    for (searcher, (place, slots)) in own.searchers.iter().zip(places) {
                        let Some(searcher) = searcher else { continue };
                        let found = &mut room(&mut own.found, place.end)[place.start..];
                        let places = values[place.clone()].iter_mut().zip(found);
                        for ((value, slot), neighbour) in places.zip(searcher.found(query)) {
                            *value = self.ruler.normaliser.distance(neighbour.gap);
                            *slot = slots.start + neighbour.row as usize;
                        }
                    }
                    let distances = Distances { values, classes, slots: searches.then_some(&own.found) };
                    sink(&mut own.scratch, task * step + query, distances, out);
                }
            }
        })
    }

    /// Writes the distances from each point to the units of one class, `stride` apart.
    #[inline(always)]
    fn measure<S: Simd>(
        &self,
        simd: S,
        points: &[f64],
        class: usize,
        gaps: &mut Vec<Lanes>,
        out: &mut [Lanes],
        stride: usize,
    ) {
        let (dense, normaliser) = (&self.packed.dense, self.ruler.normaliser);
        let slots = &self.layout.classes[class];
        let groups = &self.packed.groups[slots.start / WIDTH..slots.end.div_ceil(WIDTH)];
        let n_points = points.len() / dense.point_len();
        // The first group is the longest.
        let longest = groups[0].panels.len();
        if longest > 1 && self.family == Family::Strict {
            return self.measure_nearest(simd, points, groups, out, stride);
        }
        let step = (STRETCH / longest).max(1);
        for (stretch, groups) in groups.chunks(step).enumerate() {
            let out = &mut out[stretch * step..];
            let panels = groups[0].panels.start..groups[groups.len() - 1].panels.end;
            if longest == 1 {
                dense.gaps(simd.level(), points, panels, out, stride);
                for point in 0..n_points {
                    normaliser.convert(simd, &mut out[point * stride..][..groups.len()]);
                }
                continue;
            }
            let gaps = room(gaps, n_points * panels.len());
            dense.gaps(simd.level(), points, panels.clone(), gaps, panels.len());
            for (column, group) in groups.iter().enumerate() {
                let first = group.panels.start - panels.start;
                for point in 0..n_points {
                    let gaps = &mut gaps[point * panels.len() + first..][..group.panels.len()];
                    normaliser.convert(simd, gaps);
                    let distances = owa::of_lanes(simd, self.family, gaps, group.sizes.load(simd));
                    out[point * stride + column].store(distances);
                }
            }
        }
    }

    /// The same, to the nearest instance of each bag in `groups`.
    #[inline(always)]
    fn measure_nearest<S: Simd>(
        &self,
        simd: S,
        points: &[f64],
        groups: &[Group],
        out: &mut [Lanes],
        stride: usize,
    ) {
        let (dense, normaliser) = (&self.packed.dense, self.ruler.normaliser);
        let (len, mut done) = (dense.point_len(), 0);
        macro_rules! run_tiles {
            ($count:expr) => {
                while let Some(points) = points.get(done * len..(done + $count) * len) {
                    let mut least = [f64x8::splat(simd, f64::INFINITY); $count];
                    let (first, mut group) = (groups[0].panels.start, 0);
                    let panels = first..groups[groups.len() - 1].panels.end;
                    dense.each_panel::<S, { $count }>(
                        simd,
                        points,
                        panels,
                        #[inline(always)]
                        |panel, gaps| {
                            for (least, gaps) in least.iter_mut().zip(gaps) {
                                *least = least.min(gaps);
                            }
                            if first + panel + 1 == groups[group].panels.end {
                                for (point, least) in least.iter_mut().enumerate() {
                                    out[(done + point) * stride + group]
                                        .store(normaliser.distances(*least));
                                    *least = f64x8::splat(simd, f64::INFINITY);
                                }
                                group += 1;
                            }
                        },
                    );
                    done += $count;
                }
            };
        }
        run_tiles!(TILE);
        run_tiles!(1);
    }
}
