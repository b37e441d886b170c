//! The potential-function family: source competences, averaged with the weights exp(−d²).

use fearless_simd::dispatch;

use super::rule::{Material, Rule, divide};
use super::source::{SourceCompetence, tabulate};
use crate::geometry::Dense;
use crate::selection::case::{Case, Decision};
use crate::{Matrix, Result};

/// A row whose d² exceeds the nearest row's by this much weighs under 2^−60 of it.
const NEGLIGIBLE: f64 = 42.0;

pub struct Potential {
    sources: Vec<f64>,
    /// The whole selection set, if all of it counts and not the region alone.
    everywhere: Option<Dense>,
}

impl Potential {
    pub fn new(source: SourceCompetence, everywhere: bool, material: &Material) -> Result<Self> {
        let (space, rows) = material.rows()?;
        let sources = tabulate(material, source.formula())?;
        let everywhere = everywhere.then(|| Dense::new(space, rows, 0..rows.n_rows()));
        Ok(Self { sources, everywhere })
    }

    #[inline(always)]
    fn average(&self, rows: impl Iterator<Item = (usize, f64)> + Clone, sums: &mut [f64]) {
        // Relative to the nearest row, so that a distant query does not underflow to uniform.
        let nearest = rows.clone().map(|(_, distance)| distance).fold(f64::INFINITY, f64::min);
        let (mut total, n_members) = (0.0, sums.len());
        for (row, distance) in rows {
            let excess = (distance - nearest) * (distance + nearest);
            if excess < NEGLIGIBLE {
                let weight = (-excess).exp();
                total += weight;
                for (sum, source) in
                    sums.iter_mut().zip(&self.sources[row * n_members..][..n_members])
                {
                    *sum += weight * source;
                }
            }
        }
        divide(sums, total);
    }
}

impl Rule for Potential {
    fn assess(&self, case: &Case, decision: &mut Decision) {
        let Some(dense) = &self.everywhere else {
            return self.average(
                case.region.iter().map(|near| (near.row, near.distance)),
                &mut decision.competence,
            );
        };
        for gaps in dense.gaps_from(case.level, Matrix::of_row(case.row), &mut decision.dense) {
            dispatch!(case.level, _ => {
                gaps.iter_mut().for_each(|gap| *gap = dense.space().distance(*gap));
                self.average(gaps.iter().copied().enumerate(), &mut decision.competence);
            });
        }
    }

    fn most_rows_per_task(&self) -> usize {
        if self.everywhere.is_some() { ((1 << 23) / self.sources.len()).max(1) } else { usize::MAX }
    }
}
