//! Linear classifiers, compiled into one matrix.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use serde::Deserialize;

use super::group::{Group, PoolShape};
use super::outputs::{Class, Outputs, first_largest};
use crate::state::{Vector, indices, runs};
use crate::{Matrix, Result, ensure};

/// Scores side by side in a vector.
const WIDTH: usize = 8;
/// Rows that share each load of the coefficients.
const TILE: usize = 4;

/// A member has one score for each of its classes, or a single score if it has two classes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinearState<'a> {
    #[serde(borrow)]
    pub members: Vector<'a, i64>,
    /// How each member turns scores into probabilities.
    pub links: Vec<Link>,
    pub score_offsets: Vector<'a, i64>,
    /// A row for each score.
    pub coefficients: Matrix<'a>,
    pub intercepts: Vector<'a>,
    pub class_offsets: Vector<'a, i64>,
    pub classes: Vector<'a, i64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The member has no probabilities, and its vote stands in for them.
    None,
    /// One logistic curve per score, normalised.
    Logistic,
    Softmax,
    /// Scores clipped to [−1, 1] and mapped onto [0, 1], normalised.
    Huber,
}

struct Member {
    link: Link,
    scores: Range<usize>,
    classes: Vec<Class>,
}

pub struct LinearMembers {
    positions: Vec<usize>,
    members: Vec<Member>,
    /// Position, score and the two classes of each member with a single score.
    two_class: Vec<(u32, u32, [Class; 2])>,
    /// For each eight scores: their intercepts, then their coefficients feature by feature.
    panels: Vec<[f64; WIDTH]>,
    n_features: usize,
}

impl LinearMembers {
    pub fn new(state: &LinearState, shape: PoolShape) -> Result<Self> {
        let positions = indices(&state.members, shape.n_members, "a linear member's position")?;
        let (count, n_scores, n_features) =
            (positions.len(), state.intercepts.len(), shape.n_features);
        let classes = indices(&state.classes, shape.n_classes, "a linear member's class")?;
        state.coefficients.check_features(n_features)?;
        ensure!(
            state.links.len() == count && state.coefficients.n_rows() == n_scores,
            "the linear members' arrays differ in length"
        );
        ensure!(
            state
                .coefficients
                .values()
                .iter()
                .chain(state.intercepts.0)
                .all(|value| value.is_finite()),
            "a linear member has a coefficient that is not finite"
        );
        let score_runs = runs(&state.score_offsets, count, n_scores)?;
        let class_runs = runs(&state.class_offsets, count, classes.len())?;
        let (mut members, mut two_class) = (Vec::new(), Vec::new());
        for (((scores, own), &link), &position) in
            score_runs.into_iter().zip(class_runs).zip(&state.links).zip(&positions)
        {
            ensure!(
                own.len() == scores.len().max(2),
                "a linear member's scores and classes differ"
            );
            let classes: Vec<Class> = classes[own].iter().map(|&class| class as Class).collect();
            if scores.len() == 1 {
                two_class.push((position as u32, scores.start as u32, [classes[0], classes[1]]));
            }
            members.push(Member { link, scores, classes });
        }
        let mut panels = vec![[0.0; WIDTH]; n_scores.div_ceil(WIDTH) * (n_features + 1)];
        for (score, (coefficients, intercept)) in
            state.coefficients.rows().zip(state.intercepts.0).enumerate()
        {
            let panel = &mut panels[score / WIDTH * (n_features + 1)..];
            for (line, &value) in panel.iter_mut().zip([intercept].into_iter().chain(coefficients))
            {
                line[score % WIDTH] = value;
            }
        }
        Ok(Self { positions, members, two_class, panels, n_features })
    }

    /// No fused multiply-add: a row on a boundary must get the same label on every machine.
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, mut rows: [&[f64]; TILE], scores: &mut [[f64; WIDTH]]) {
        let n_panels = scores.len() / TILE;
        for row in &mut rows {
            *row = &row[..self.n_features];
        }
        for (panel, lines) in self.panels.chunks_exact(self.n_features + 1).enumerate() {
            let mut sums = [f64x8::splat(simd, 0.0); TILE];
            for (feature, &line) in lines[1..][..self.n_features].iter().enumerate() {
                for row in 0..TILE {
                    sums[row] += f64x8::simd_from(simd, line) * rows[row][feature];
                }
            }
            for row in 0..TILE {
                scores[row * n_panels + panel] =
                    (sums[row] + f64x8::simd_from(simd, lines[0])).into();
            }
        }
    }

    fn report(&self, scores: &mut [f64], row: usize, outputs: &mut Outputs) {
        let votes = &mut outputs.votes[row * outputs.n_members..][..outputs.n_members];
        for (position, score, classes) in &self.two_class {
            votes[*position as usize] = classes[usize::from(scores[*score as usize] > 0.0)];
        }
        if self.two_class.len() == self.members.len() && !outputs.wants_probabilities() {
            return;
        }
        for (member, &position) in self.members.iter().zip(&self.positions) {
            let scores = &mut scores[member.scores.clone()];
            if scores.len() > 1 {
                outputs.set_vote(row, position, member.classes[first_largest(scores)]);
            }
            if outputs.wants_probabilities() {
                member.report_probabilities(scores, row, position, outputs);
            }
        }
    }
}

impl Member {
    fn report_probabilities(
        &self,
        scores: &mut [f64],
        row: usize,
        position: usize,
        outputs: &mut Outputs,
    ) {
        let largest = scores[first_largest(scores)];
        let single = scores.len() == 1;
        for score in scores.iter_mut() {
            *score = match self.link {
                Link::None => {
                    return outputs.set_probability(
                        row,
                        position,
                        outputs.votes(row)[position].into(),
                        1.0,
                    );
                }
                Link::Softmax if !single => (*score - largest).exp(),
                Link::Softmax | Link::Logistic => 1.0 / (1.0 + (-*score).exp()),
                Link::Huber => (score.clamp(-1.0, 1.0) + 1.0) / 2.0,
            };
        }
        if single {
            outputs.set_probability(row, position, self.classes[0].into(), 1.0 - scores[0]);
            return outputs.set_probability(row, position, self.classes[1].into(), scores[0]);
        }
        let total: f64 = scores.iter().sum();
        for (&class, score) in self.classes.iter().zip(scores.iter()) {
            let probability = if total > 0.0 { score / total } else { 1.0 / scores.len() as f64 };
            outputs.set_probability(row, position, class.into(), probability);
        }
    }
}

impl Group for LinearMembers {
    fn members(&self) -> &[usize] {
        &self.positions
    }

    fn evaluate(&self, level: Level, rows: Matrix, outputs: &mut Outputs) {
        let n_panels = self.panels.len() / (self.n_features + 1);
        let mut scores = vec![[0.0; WIDTH]; TILE * n_panels];
        for first in (0..rows.n_rows()).step_by(TILE) {
            // The last tile repeats its last row.
            let tile =
                std::array::from_fn(|offset| rows.row((first + offset).min(rows.n_rows() - 1)));
            dispatch!(level, simd => self.score(simd, tile, &mut scores));
            for (row, scores) in
                (first..rows.n_rows()).zip(scores.chunks_exact_mut(n_panels.max(1)))
            {
                self.report(scores.as_flattened_mut(), row, outputs);
            }
        }
    }
}
