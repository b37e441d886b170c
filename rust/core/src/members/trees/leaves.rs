//! What the leaves of voting trees say.

use crate::members::outputs::{Class, Outputs, first_largest};

/// Each leaf has a run of classes and their probabilities.
pub struct Leaves {
    offsets: Vec<usize>,
    classes: Vec<Class>,
    probabilities: Vec<f64>,
    /// Whether every leaf is certain of one class.
    pub is_crisp: bool,
}

impl Leaves {
    pub fn new(offsets: Vec<usize>, classes: &[Class], probabilities: &[f64]) -> Self {
        let is_crisp = offsets.windows(2).all(|run| probabilities[run[0]..run[1]] == [1.0]);
        Self { offsets, classes: classes.into(), probabilities: probabilities.into(), is_crisp }
    }

    #[inline(always)]
    pub fn get(&self, leaf: u32) -> (&[Class], &[f64]) {
        let own = self.offsets[leaf as usize]..self.offsets[leaf as usize + 1];
        (&self.classes[own.clone()], &self.probabilities[own])
    }

    pub fn vote(&self, leaf: u32) -> Class {
        let (classes, probabilities) = self.get(leaf);
        classes.get(first_largest(probabilities)).copied().unwrap_or(0)
    }

    /// Sets the probabilities of a member that has led a row to `leaf`.
    #[inline(always)]
    pub fn report(&self, leaf: u32, row: usize, member: usize, outputs: &mut Outputs) {
        let (classes, probabilities) = self.get(leaf);
        for (&class, &probability) in classes.iter().zip(probabilities) {
            outputs.set_probability(row, member, class.into(), probability);
        }
    }
}
