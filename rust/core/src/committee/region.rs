//! What a row's nearest training rows say. Each class gives equally many, so a rare one is never
//! crowded out.

use serde::Deserialize;

use crate::fuzzy::{Family, Owa};
use crate::geometry::{Metric, Space};
use crate::neighbours::{Near, PACKET, RegionFinder, RegionShape, Regions};
use crate::simd::Level;
use crate::state::Vector;
use crate::{Executor, Matrix, Result, ensure};

const MAX_DEPTH: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionState<'a> {
    #[serde(borrow)]
    points: Matrix<'a>,
    /// With one output, 1 is the class that it judges and 0 the rest.
    labels: Vector<'a, u16>,
    /// The neighbours from each class.
    depth: usize,
    /// The weights of a class's neighbours in the soft minimum of their distances.
    family: Family,
    /// Added to every distance, so that a duplicate row is strong evidence but not proof.
    floor: f64,
    residuals: Option<ResidualState<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ResidualState<'a> {
    /// The chance that the members gave each point for each output, while it was held out.
    #[serde(borrow)]
    chances: Matrix<'a, f32>,
    family: Family,
    /// The distance at which a neighbour's weight has faded to a quarter.
    radius: f64,
    /// Added to the neighbours' hessian, so that faded evidence means a small step.
    l2: f64,
}

struct Residuals {
    chances: Vec<f32>,
    weights: Vec<f64>,
    radius: f64,
    l2: f64,
}

/// A soft minimum of the distances to one class. It is the lower approximation of the other
/// classes, but for a constant that cancels between classes.
#[derive(Clone, Copy, Default)]
struct SoftMinimum {
    sum: f64,
    total: f64,
    count: usize,
}

pub struct Region {
    regions: Regions,
    labels: Vec<u16>,
    n_axes: usize,
    n_outputs: usize,
    depth: usize,
    weights: Vec<f64>,
    pub(super) floor: f64,
    residuals: Option<Residuals>,
}

impl Region {
    /// With `spare`, a point of the region can ask for its neighbours other than itself.
    pub fn new(
        state: &RegionState,
        n_outputs: usize,
        spare: bool,
        executor: &Executor,
    ) -> Result<Self> {
        let RegionState { points, labels: Vector(labels), depth, family, floor, .. } = *state;
        ensure!(
            labels.len() == points.n_rows()
                && !labels.is_empty()
                && labels.iter().all(|&label| usize::from(label) < n_outputs.max(2))
                && (1..=MAX_DEPTH).contains(&depth)
                && (1e-9..=1.0).contains(&floor)
                && (1..=usize::from(u16::MAX)).contains(&n_outputs),
            "the region's labels, depth or floor are out of range"
        );
        let mut residuals = None;
        if let Some(ResidualState { chances, family, radius, l2 }) = state.residuals {
            ensure!(
                [chances.n_rows(), chances.n_cols()] == [labels.len(), n_outputs]
                    && chances.values().iter().all(|chance| (0.0..=1.0).contains(chance))
                    && radius >= 1e-9
                    && l2 >= 1e-3,
                "the region's residuals are out of range"
            );
            let weights = Owa::new(family, depth).weights().collect();
            residuals = Some(Residuals { chances: chances.values().into(), weights, radius, l2 });
        }
        let space = Space::unscaled(Metric::Euclidean, points.n_cols())?;
        Ok(Self {
            regions: Regions::new(
                &space,
                points,
                RegionShape { depth, labels: Some(labels), spare: spare.into(), plan: None },
                executor,
            )?,
            labels: labels.into(),
            n_axes: points.n_cols(),
            n_outputs,
            depth,
            weights: Owa::new(family, depth).weights().collect(),
            floor,
            residuals,
        })
    }

    pub fn n_outputs(&self) -> usize {
        self.n_outputs
    }

    pub(super) fn n_axes(&self) -> usize {
        self.n_axes
    }

    pub(super) fn n_points(&self) -> usize {
        self.labels.len()
    }

    /// The most neighbours that a row has.
    pub(super) fn size(&self) -> usize {
        self.depth * self.n_outputs.max(2)
    }

    /// The kinds of evidence: the fuzzy rough one, and perhaps the residuals'.
    pub fn n_kinds(&self) -> usize {
        1 + usize::from(self.residuals.is_some())
    }

    pub(super) fn finder(&self, level: Level) -> RegionFinder<'_> {
        RegionFinder::new(&self.regions, level)
    }

    /// Writes each kind of evidence for each output, given a row's region.
    pub(super) fn weigh(&self, region: &[Near], evidence: &mut [f64]) {
        let (ratios, steps) = evidence.split_at_mut(self.n_outputs);
        if let [ratio] = ratios {
            let mut pair = [SoftMinimum::default(); 2];
            self.measure(region, &mut pair);
            *ratio = (self.distance(pair[0], region) / self.distance(pair[1], region)).ln();
        } else {
            let mut by_class = vec![SoftMinimum::default(); self.n_outputs];
            self.measure(region, &mut by_class);
            for (ratio, own) in ratios.iter_mut().zip(by_class) {
                *ratio = -self.distance(own, region).ln();
            }
        }
        if let Some(residuals) = &self.residuals {
            for (output, step) in steps.iter_mut().enumerate() {
                *step = self.newton_step(residuals, output, region);
            }
        }
    }

    /// Adds each neighbour to its class's soft minimum.
    fn measure(&self, region: &[Near], by_class: &mut [SoftMinimum]) {
        for near in region {
            let SoftMinimum { sum, total, count } =
                &mut by_class[usize::from(self.labels[near.row])];
            let weight = self.weights.get(*count).unwrap_or(&0.0);
            (*sum, *total, *count) = (*sum + weight * near.distance, *total + weight, *count + 1);
        }
    }

    /// A class without neighbours is as far as the farthest neighbour of any.
    fn distance(&self, SoftMinimum { sum, total, .. }: SoftMinimum, region: &[Near]) -> f64 {
        let farthest = || region.last().map_or(0.0, |near| near.distance);
        self.floor + if total > 0.0 { sum / total } else { farthest() }
    }

    /// The step that would mend the members' errors on the nearest rows. It fades with distance.
    fn newton_step(&self, residuals: &Residuals, output: usize, region: &[Near]) -> f64 {
        let class = if self.n_outputs == 1 { 1 } else { output as u16 };
        let (mut error, mut hessian) = (0.0, residuals.l2);
        for (near, weight) in region.iter().zip(&residuals.weights) {
            let weight = weight / (1.0 + (near.distance / residuals.radius).powi(2)).powi(2);
            let chance = f64::from(residuals.chances[near.row * self.n_outputs + output]);
            error += weight * (f64::from(self.labels[near.row] == class) - chance);
            hessian += weight * chance * (1.0 - chance);
        }
        error / hessian
    }

    /// The evidence for any number of points, each of which may leave out the point `own`.
    pub fn evidence(
        &self,
        points: Matrix,
        own: Option<&[i64]>,
        output: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        points.check_features(self.n_axes)?;
        let (width, level) = (self.n_kinds() * self.n_outputs, executor.level);
        ensure!(
            own.is_none_or(|own| own.len() == points.n_rows())
                && points.n_rows().checked_mul(width) == Some(output.len()),
            "the output has the wrong size"
        );
        executor.run(
            output.chunks_mut(PACKET * width).enumerate(),
            || self.finder(level),
            |finder, (packet, output)| {
                let first = packet * PACKET;
                finder.search(points.slice(first..first + output.len() / width).rows());
                for (query, evidence) in output.chunks_exact_mut(width).enumerate() {
                    self.weigh(finder.found(query, own.map(|own| own[first + query])), evidence);
                }
            },
        )
    }
}
