//! Choosing accurate members that err on different rows.

use serde::Deserialize;

use super::ranking::{keep_best, share_of};
use super::set::{SelectionSet, contains};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    DoubleFault,
    Q,
    Ratio,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Diverse {
    accurate_share: f64,
    diverse_share: f64,
    measure: Measure,
    /// Whether to prefer diverse members, rather than similar ones.
    more_diverse: bool,
}

impl Diverse {
    /// Narrows `members` to the most competent, then to those that differ most from the rest of them.
    pub fn choose(
        &self,
        set: &SelectionSet,
        rows: impl ExactSizeIterator<Item = usize>,
        competence: &[f64],
        members: &mut Vec<usize>,
    ) {
        // The margin keeps 10 × 0.3 from rounding up to 4.
        let n_diverse = (members.len() as f64 * self.diverse_share - 1e-9).ceil() as usize;
        keep_best(members, share_of(members.len(), self.accurate_share), |member| {
            competence[member]
        });

        let (n_rows, words) = (rows.len(), rows.len().div_ceil(64).max(1));
        let mut misses = vec![0_u64; members.len() * words];
        for (place, row) in rows.enumerate() {
            for (misses, &member) in misses.chunks_exact_mut(words).zip(members.iter()) {
                misses[place / 64] |= u64::from(!contains(set.hits(row), member)) << (place % 64);
            }
        }
        // Members with the same misses are measured once, and so stay exactly tied.
        let mut patterns: Vec<&[u64]> = misses.chunks_exact(words).collect();
        patterns.sort_unstable();
        let patterns: Vec<(&[u64], f64)> =
            patterns.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect();
        let beyond_any_sum = (n_rows * members.len() + 1) as f64;
        let differ = |a, b| self.measure.between(a, b, n_rows, beyond_any_sum);
        let total =
            |a| patterns.iter().map(|&(b, count)| count * differ(a, b)).sum::<f64>() - differ(a, a);
        // Rounding makes sums that are equal on paper equal here.
        let totals: Vec<f64> =
            patterns.iter().map(|&(own, _)| (total(own) * 1e6).round()).collect();

        let direction = if self.more_diverse { 1.0 } else { -1.0 };
        let mut diversity = vec![0.0; competence.len()];
        for (own, &member) in misses.chunks_exact(words).zip(members.iter()) {
            diversity[member] =
                direction * totals[patterns.partition_point(|pattern| pattern.0 < own)];
        }
        keep_best(members, n_diverse.max(1), |member| diversity[member]);
    }
}

impl Measure {
    /// How much two members differ, given the rows that each misses. Larger is more diverse.
    fn between(self, first: &[u64], second: &[u64], n_rows: usize, infinite: f64) -> f64 {
        let count = |pick: fn(u64, u64) -> u64| -> f64 {
            first.iter().zip(second).map(|(&a, &b)| pick(a, b).count_ones()).sum::<u32>().into()
        };
        let neither = count(|a, b| a & b);
        match self {
            Self::DoubleFault => -neither,
            Self::Ratio => match count(|a, b| a ^ b) {
                0.0 => 0.0,
                _ if neither == 0.0 => infinite,
                one => one / neither,
            },
            Self::Q => {
                let agree = (n_rows as f64 - count(|a, b| a | b)) * neither;
                let differ = count(|a, b| a & !b) * count(|a, b| !a & b);
                if agree + differ > 0.0 { (differ - agree) / (agree + differ) } else { 0.0 }
            }
        }
    }
}
