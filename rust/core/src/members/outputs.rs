//! What the members say about some rows.

/// A position in the sorted classes.
pub type Class = u16;

/// Votes by row and member and, if wanted, probabilities by row, class and member.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub(super) n_members: usize,
    /// Probabilities per row: 0 when they are not wanted.
    pub(super) width: usize,
    pub(super) votes: Vec<Class>,
    pub(super) probabilities: Vec<f64>,
}

impl Outputs {
    #[inline(always)]
    pub fn votes(&self, row: usize) -> &[Class] {
        &self.votes[row * self.n_members..][..self.n_members]
    }

    /// One run of members for each class; empty if probabilities were not asked for.
    #[inline(always)]
    pub fn probabilities(&self, row: usize) -> &[f64] {
        &self.probabilities[row * self.width..][..self.width]
    }

    pub fn append(&mut self, rows: &Self) {
        self.votes.extend(&rows.votes);
        self.probabilities.extend(&rows.probabilities);
    }

    pub fn all_votes(&self) -> &[Class] {
        &self.votes
    }

    pub fn all_probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    #[inline(always)]
    pub fn wants_probabilities(&self) -> bool {
        self.width > 0
    }

    #[inline(always)]
    pub fn set_vote(&mut self, row: usize, member: usize, class: Class) {
        self.votes[row * self.n_members + member] = class;
    }

    /// A probability that is never set is 0.
    #[inline(always)]
    pub fn set_probability(&mut self, row: usize, member: usize, class: usize, probability: f64) {
        self.probabilities[row * self.width + class * self.n_members + member] = probability;
    }
}

/// The position of the first largest value.
pub(crate) fn first_largest(values: &[f64]) -> usize {
    (1..values.len())
        .fold(0, |best, position| if values[position] > values[best] { position } else { best })
}
