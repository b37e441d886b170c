//! Source competences: how well one member does on one row of the selection set.

use std::f64::consts::{LN_2, PI};
use std::sync::LazyLock;

use serde::Deserialize;

use super::rule::Material;
use crate::Result;
use crate::members::PoolShape;
use crate::selection::set::contains;

/// A member's probabilities on a labelled row.
pub struct Answer<'a> {
    pub probabilities: &'a [f64],
    pub label: usize,
    pub hit: bool,
}

pub type Source = fn(&Answer) -> f64;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceCompetence {
    Reference,
    Divergence,
    Difference,
    Exponential,
    Logarithmic,
}

impl SourceCompetence {
    pub fn formula(self) -> Source {
        match self {
            Self::Reference => reference_classifier,
            Self::Divergence => {
                |answer| if answer.hit { divergence(answer) } else { -divergence(answer) }
            }
            Self::Difference => minimum_difference,
            Self::Exponential => exponential,
            Self::Logarithmic => logarithmic,
        }
    }
}

/// `value` for every member on every row, by row and member.
pub fn tabulate<T: bytemuck::Zeroable + Send + Copy>(
    material: &Material,
    value: impl Fn(&Answer) -> T + Sync,
) -> Result<Vec<T>> {
    let set = material.set;
    let PoolShape { n_members, n_classes, .. } = set.shape;
    let mut table = crate::zeros(set.n_rows() * n_members)?;
    let rows_per_task = (8192 / (n_members * n_classes)).max(1);
    let tasks = table.chunks_mut(rows_per_task * n_members).enumerate();
    material.executor.run(
        tasks,
        || vec![0.0; n_classes],
        |probabilities, (task, table)| {
            for (row, table) in (task * rows_per_task..).zip(table.chunks_exact_mut(n_members)) {
                let (all, label) = (set.probabilities(row), set.labels[row].into());
                // Trees are mostly certain and right, and that answer has one value.
                let mut certain = None;
                for (member, out) in table.iter_mut().enumerate() {
                    for (class, probability) in probabilities.iter_mut().enumerate() {
                        *probability = all[class * n_members + member];
                    }
                    let answer =
                        Answer { probabilities, label, hit: contains(set.hits(row), member) };
                    let is_certain = answer.hit
                        && (0..n_classes)
                            .all(|class| probabilities[class] == f64::from(class == label));
                    *out = if is_certain {
                        *certain.get_or_insert_with(|| value(&answer))
                    } else {
                        value(&answer)
                    };
                }
            }
        },
    )?;
    Ok(table)
}

impl Answer<'_> {
    pub fn support(&self) -> f64 {
        self.probabilities[self.label]
    }

    pub fn n_classes(&self) -> f64 {
        self.probabilities.len() as f64
    }

    fn others(&self) -> impl Iterator<Item = f64> {
        let classes = self.probabilities.iter().enumerate();
        classes.filter(|(class, _)| *class != self.label).map(|(_, &probability)| probability)
    }
}

/// The Kullback-Leibler divergence from the uniform distribution.
pub fn divergence(answer: &Answer) -> f64 {
    let terms = answer.probabilities.iter().filter(|&&probability| probability > 0.0);
    terms.map(|probability| probability * (probability * answer.n_classes()).ln()).sum()
}

pub fn minimum_difference(answer: &Answer) -> f64 {
    answer.support() - answer.others().fold(0.0, f64::max)
}

pub fn exponential(answer: &Answer) -> f64 {
    let support = answer.support();
    if support >= 1.0 {
        1.0
    } else {
        1.0 - (1.0 - (answer.n_classes() - 1.0) * support / (1.0 - support)).exp2()
    }
}

pub fn logarithmic(answer: &Answer) -> f64 {
    2.0 * answer.support().powf(LN_2 / answer.n_classes().ln()) - 1.0
}

/// The points, from 0 to 1, of the reference classifier's integral.
const POINTS: usize = 20;

/// The chance that the true class draws the largest of independent Beta(L p, L − L p) values.
pub fn reference_classifier(answer: &Answer) -> f64 {
    match answer.probabilities {
        [first, second] if (first + second - 1.0).abs() < 1e-14 => interpolate(answer.support()),
        _ => integrate(answer),
    }
}

/// With two classes the integral is a smooth function of the support alone, so barycentric
/// interpolation between Chebyshev nodes gives it to rounding error, for far less work.
fn interpolate(support: f64) -> f64 {
    const LAST: usize = 32;
    static NODES: LazyLock<[[f64; 3]; LAST + 1]> = LazyLock::new(|| {
        std::array::from_fn(|node| {
            let at = 0.5 + 0.5 * (PI * (node as f64 / LAST as f64 - 0.5)).sin();
            let value = integrate(&Answer { probabilities: &[at, 1.0 - at], label: 0, hit: true });
            let weight = if node % LAST == 0 { 0.5 } else { [1.0, -1.0][node % 2] };
            [at, value, weight]
        })
    });
    let (mut sum, mut total) = (0.0, 0.0);
    for &[at, value, weight] in NODES.iter() {
        if (support - at).abs() < f64::EPSILON {
            return value;
        }
        let share = weight / (support - at);
        (sum, total) = (sum + share * value, total + share);
    }
    sum / total
}

fn integrate(answer: &Answer) -> f64 {
    let own = beta_distribution(answer.support(), answer.n_classes());
    let mut terms: [f64; POINTS - 1] = std::array::from_fn(|step| own[step + 1] - own[step]);
    for probability in answer.others() {
        let other = beta_distribution(probability, answer.n_classes());
        terms
            .iter_mut()
            .zip(other.windows(2))
            .for_each(|(term, ends)| *term *= ends[0].midpoint(ends[1]));
    }
    terms.iter().sum()
}

/// The distribution function of Beta(L p, L − L p) at the points.
fn beta_distribution(probability: f64, n_classes: f64) -> [f64; POINTS] {
    let mut values = [f64::from(probability <= 0.0); POINTS];
    if probability > 0.0 && probability < 1.0 {
        let (a, b) = (
            (n_classes * probability).max(1e-20),
            (n_classes - n_classes * probability).max(1e-20),
        );
        let (lower, upper) = (beta_lower_half(a, b), beta_lower_half(b, a));
        for point in 1..POINTS / 2 {
            (values[point], values[POINTS - 1 - point]) = (lower[point], 1.0 - upper[point]);
        }
    }
    (values[0], values[POINTS - 1]) = (0.0, 1.0);
    values
}

/// The regularised incomplete beta function at the points below ½, by its hypergeometric series.
/// The points share the series' coefficients, which makes this many times faster than a call each.
fn beta_lower_half(a: f64, b: f64) -> [f64; POINTS / 2] {
    let xs: [f64; POINTS / 2] = std::array::from_fn(|point| point as f64 / (POINTS - 1) as f64);
    let log_scale = libm::lgamma(a + b) - libm::lgamma(a + 1.0) - libm::lgamma(b);
    let mut terms = xs.map(|x| (a * x.ln() + b * (1.0 - x).ln() + log_scale).exp());
    let mut sums = terms;
    // After 2(a + b) terms each is under 3/4 of the one before, and that ratio soon nears 1/2.
    for n in 0..(3.0 * (a + b)) as usize + 48 {
        let ratio = (a + b + n as f64) / (a + 1.0 + n as f64);
        for ((term, sum), x) in terms.iter_mut().zip(&mut sums).zip(xs) {
            *term *= ratio * x;
            *sum += *term;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_classifier_gives_the_known_value() {
        let answer = Answer { probabilities: &[0.8, 0.2], label: 0, hit: true };
        assert!((reference_classifier(&answer) - 0.945702).abs() < 1e-6);
    }

    #[test]
    fn interpolation_equals_the_integral() {
        let steps = (0..=1000).map(|step| f64::from(step) / 1000.0);
        for support in steps.chain([1e-310, 1e-15, 1e-9, 1.0 - 1e-9]) {
            let answer = Answer { probabilities: &[1.0 - support, support], label: 1, hit: true };
            assert!((interpolate(support) - integrate(&answer)).abs() < 1e-13, "{support}");
        }
    }

    #[test]
    fn the_beta_series_converges_for_many_classes() {
        // Beta(1, b) has the distribution function 1 − (1 − x)^b.
        for n_classes in [2.0, 10.0, 1000.0] {
            for (point, value) in
                beta_distribution(1.0 / n_classes, n_classes).into_iter().enumerate()
            {
                let expected = 1.0 - (1.0 - point as f64 / 19.0_f64).powf(n_classes - 1.0);
                assert!((value - expected).abs() < 1e-10, "{n_classes} classes, point {point}");
            }
        }
    }
}
