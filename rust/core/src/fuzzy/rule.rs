//! The methods: which terms each needs, and how those become class scores.
//!
//! Scores are computed as *leads*, which differ from them by a constant and keep more precision.

use serde::Deserialize;

use super::owa::{Family, Owa};
use super::terms::{Source, Term, pair_position};
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Approximation {
    /// The similarity to a class.
    Upper,
    /// The distance to the other classes.
    Lower,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
    /// The similarity to all units of each class: BFMIC and IFMIC.
    Fuzzy { family: Family },
    /// Each class against the rest, over the `k` nearest units: FRNN.
    Nearest { family: Family, k: usize, approximation: Approximation },
    /// A lower approximation for each side of each pair of classes: IFROWANN, BFRMIC and IFRMIC.
    Pairwise {
        minority_family: Family,
        majority_family: Family,
        /// The length of the minority's weights, from the minority's size at 0 to the majority's at 1.
        gamma: f64,
        /// A class that counts as the minority whatever its size.
        minority: Option<usize>,
        /// A pair whose majority is at most this many times its minority gets exponential weights.
        balanced_up_to: f64,
    },
    /// FROVOCO. A set that is over `threshold` times its rival's size gets additive weights on a
    /// tenth of its units, and any other gets `k` exponential ones.
    Affinity { k: usize, threshold: f64 },
}

/// A rule for classes of known sizes.
pub struct Scorer {
    pub rule: Rule,
    sizes: Vec<usize>,
    /// Whether memberships are fuzzy, which only pairwise rules allow.
    fuzzy: bool,
}

impl Scorer {
    pub fn new(rule: Rule, sizes: Vec<usize>, fuzzy: bool) -> Result<Self> {
        let valid = match rule {
            Rule::Fuzzy { .. } => !fuzzy,
            Rule::Nearest { k, .. } => k > 0 && !fuzzy,
            Rule::Pairwise { gamma, .. } => (0.0..=1.0).contains(&gamma),
            Rule::Affinity { k, threshold } => k > 0 && threshold >= 1.0 && !fuzzy,
        };
        ensure!(valid, "the settings are out of range");
        Ok(Self { rule, sizes, fuzzy })
    }

    pub fn n_classes(&self) -> usize {
        self.sizes.len()
    }

    /// Pairwise rules have a term for each ordered pair of classes. The others have blocks of one
    /// term for each class: the class, the rest, and for FROVOCO the class when it is much larger.
    pub fn terms(&self) -> Vec<Term> {
        let (sizes, classes) = (&self.sizes, 0..self.n_classes());
        let total: usize = sizes.iter().sum();
        let own = |class, owa| Term { source: Source::Class(class), owa };
        let rest = |class: usize, owa| match sizes.len() {
            2 => own(1 - class, owa),
            _ => Term { source: Source::Rest(class), owa },
        };
        match self.rule {
            Rule::Fuzzy { family } => classes.map(|c| own(c, Owa::new(family, sizes[c]))).collect(),
            Rule::Nearest { family, k, .. } => {
                let owa = |size: usize| Owa::new(family, k.min(size));
                (classes.clone().map(|c| own(c, owa(sizes[c]))))
                    .chain(classes.map(|c| rest(c, owa(total - sizes[c]))))
                    .collect()
            }
            Rule::Pairwise {
                minority_family,
                majority_family,
                gamma,
                minority,
                balanced_up_to,
            } => {
                let term = |class: usize, rival: usize| {
                    let rank = |c: usize| (minority != Some(c), sizes[c], usize::MAX - c);
                    let (size, rival_size) = (sizes[class], sizes[rival]);
                    let owa = if size.max(rival_size) as f64
                        <= balanced_up_to * size.min(rival_size) as f64
                    {
                        Owa::new(Family::Exp, rival_size)
                    } else if rank(class) < rank(rival) {
                        // The margin keeps rounding from lifting a whole number over the ceiling.
                        let more = (gamma * rival_size.saturating_sub(size) as f64 - 1e-9).ceil();
                        Owa::new(minority_family, (size + more as usize).min(rival_size))
                    } else {
                        Owa::new(majority_family, rival_size)
                    };
                    // With crisp memberships only the rival's units imply less than 1.
                    let implication = Term { source: Source::Implication { class, rival }, owa };
                    if self.fuzzy { implication } else { own(rival, owa) }
                };
                classes.flat_map(|c| self.rivals(c).map(move |rival| term(c, rival))).collect()
            }
            Rule::Affinity { k, .. } => {
                let owa = |size: usize, rival_size: usize| match self.dwarfs(size, rival_size) {
                    true => Owa::new(
                        Family::Add,
                        ((0.1 * size as f64).round_ties_even() as usize).max(1),
                    ),
                    false => Owa::new(Family::Exp, k.min(size)),
                };
                let smallest = sizes.iter().copied().min().unwrap_or(1);
                (classes.clone().map(|c| own(c, owa(sizes[c], sizes[c]))))
                    .chain(classes.clone().map(|c| rest(c, owa(total - sizes[c], sizes[c]))))
                    .chain(classes.map(|c| own(c, owa(sizes[c], smallest))))
                    .collect()
            }
        }
    }

    /// The term whose units speak for `class` in its contest with `rival`.
    pub fn support(&self, class: usize, rival: usize) -> usize {
        match self.rule {
            Rule::Fuzzy { .. } | Rule::Nearest { .. } => class,
            Rule::Pairwise { .. } => pair_position(rival, class, self.n_classes()),
            Rule::Affinity { .. } => self.own_term(class, self.sizes[rival]),
        }
    }

    /// Whether terms rise with membership, unlike distances.
    pub fn terms_are_memberships(&self) -> bool {
        matches!(self.rule, Rule::Pairwise { .. })
    }

    /// Against several rivals, a pairwise rule's is the least. The plain fuzzy rule has none.
    pub fn lower_approximations(&self, terms: &[f64], out: &mut [f64]) {
        let m = self.n_classes();
        for (class, out) in out.iter_mut().enumerate() {
            *out = match self.rule {
                Rule::Pairwise { .. } => {
                    let own = &terms[class * (m - 1)..][..m - 1];
                    own.iter().copied().fold(1.0, f64::min) + f64::from(self.fuzzy)
                }
                Rule::Fuzzy { .. } => f64::NAN,
                _ => terms[m + class],
            };
        }
    }

    /// What turns a lead into a score.
    pub fn base(&self) -> f64 {
        match self.rule {
            Rule::Fuzzy { .. } | Rule::Nearest { approximation: Approximation::Upper, .. } => 1.0,
            Rule::Nearest { approximation: Approximation::Lower, .. } => 0.0,
            Rule::Nearest { .. } | Rule::Pairwise { .. } => 0.5,
            Rule::Affinity { .. } => 0.0,
        }
    }

    /// `signatures` is FROVOCO's matrix of each class's mean affinities.
    pub fn leads(&self, terms: &[f64], signatures: &[f64], out: &mut [f64]) {
        let m = self.n_classes();
        if let Rule::Affinity { .. } = self.rule {
            self.affinity_leads(terms, signatures, out);
        }
        for (class, out) in out.iter_mut().enumerate() {
            *out = match self.rule {
                Rule::Fuzzy { .. } | Rule::Nearest { approximation: Approximation::Upper, .. } => {
                    -terms[class]
                }
                Rule::Nearest { approximation: Approximation::Lower, .. } => terms[m + class],
                Rule::Nearest { .. } => (terms[m + class] - terms[class]) / 2.0,
                // A class is as good as its worst contest, so one that wins them all comes first.
                Rule::Pairwise { .. } => {
                    let margin = |rival| {
                        terms[self.support(rival, class)] - terms[self.support(class, rival)]
                    };
                    self.rivals(class).map(margin).fold(1.0, f64::min) / 2.0
                }
                Rule::Affinity { .. } => *out,
            };
        }
        // Leads that differ by rounding alone are tied, on every instruction set.
        let noise = 1e-14 * terms.iter().chain(&*out).fold(0.0, |most, v| v.abs().max(most));
        let best = out.iter().copied().fold(f64::MIN, f64::max);
        out.iter_mut().filter(|lead| **lead >= best - noise).for_each(|lead| *lead = best);
    }

    pub fn affinities(&self, terms: &[f64]) -> impl Iterator<Item = f64> {
        let total: usize = self.sizes.iter().sum();
        self.sizes.iter().enumerate().map(move |(class, size)| {
            (1.0 - terms[self.own_term(class, total - size)] + terms[self.n_classes() + class])
                / 2.0
        })
    }

    fn affinity_leads(&self, terms: &[f64], signatures: &[f64], out: &mut [f64]) {
        let m = self.n_classes();
        let affinities: Vec<f64> = self.affinities(terms).collect();
        for (mismatch, signature) in out.iter_mut().zip(signatures.chunks_exact(m)) {
            *mismatch = affinities.iter().zip(signature).map(|(a, b)| (a - b) * (a - b)).sum();
        }
        let total: f64 = out.iter().sum();
        for (class, out) in out.iter_mut().enumerate() {
            let vote = |rival| {
                let (won, lost) =
                    (terms[self.support(rival, class)], terms[self.support(class, rival)]);
                if won + lost > 0.0 { won / (won + lost) } else { 0.5 }
            };
            let votes: f64 = self.rivals(class).map(vote).sum();
            // Affinities are at most 1, so a smaller total is rounding alone.
            let mismatch = if total > 1e-28 { *out / total } else { 1.0 / m as f64 };
            *out = (votes + affinities[class]) / 2.0 - mismatch / m as f64;
        }
    }

    fn rivals(&self, class: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.n_classes()).filter(move |&rival| rival != class)
    }

    fn dwarfs(&self, size: usize, rival_size: usize) -> bool {
        matches!(self.rule, Rule::Affinity { threshold, .. } if size as f64 / rival_size as f64 > threshold)
    }

    /// FROVOCO's term for the distance to `class`, against a set of `rival_size`.
    fn own_term(&self, class: usize, rival_size: usize) -> usize {
        class + 2 * self.n_classes() * usize::from(self.dwarfs(self.sizes[class], rival_size))
    }
}
