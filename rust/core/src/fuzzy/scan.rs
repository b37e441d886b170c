//! What a scan of the training set hands over for each probe, and where its results go.

use std::ops::Range;

use fearless_simd::Level;

use super::sort::Sorter;

/// Which units a scan must measure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    All,
    /// At least those that the classifier's terms give any weight.
    Weighted,
}

/// One probe's distances.
pub struct Distances<'a> {
    pub values: &'a mut [f64],
    /// Where each class is in `values`.
    pub classes: &'a [Range<usize>],
    /// The slot of each value, unless every slot is in its place. Under crisp memberships, it is
    /// given only for the classes that have fewer values than units.
    pub slots: Option<&'a [usize]>,
}

impl Distances<'_> {
    /// Makes some slots of one class look like an average other member of it.
    pub fn hide(&mut self, slots: Range<usize>) {
        self.values[slots.clone()].fill(0.0);
        for class in self.classes.iter().filter(|class| class.contains(&slots.start)) {
            // Eight sums do not wait for each other.
            let mut sums = [0.0; 8];
            for values in self.values[class.clone()].chunks(8) {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
            let total: f64 = sums.iter().sum();
            self.values[slots.clone()].fill(total / (class.len() - slots.len()).max(1) as f64);
        }
    }
}

/// Takes the number and the distances of a probe, and writes its row of the output.
pub type Sink<'a> = &'a (dyn Fn(&mut Scratch, usize, Distances, &mut [f64]) + Sync);

/// Where a scan's results go: `width` values for each probe.
pub struct Target<'a> {
    pub out: &'a mut [f64],
    pub width: usize,
    pub sink: Sink<'a>,
}

/// The working memory of one thread.
pub struct Scratch {
    pub sorter: Sorter,
    /// Free for the caller, to hold the terms' values.
    pub terms: Vec<f64>,
    pub pool: Vec<f64>,
    pub values: Vec<f64>,
    pub gathered: Vec<f64>,
    pub positions: Vec<usize>,
}

impl Scratch {
    pub fn new(level: Level) -> Self {
        let (terms, pool, values, gathered, positions) = Default::default();
        Self { sorter: Sorter::new(level), terms, pool, values, gathered, positions }
    }
}
