//! Borrowed bags of instances.

use std::ops::Range;

use serde::Deserialize;

use crate::state::Vector;
use crate::{Error, Matrix, Result, ensure};

/// Runs of rows in one matrix. No bag is empty.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "BagArrays<'a>", bound = "'de: 'a")]
pub struct Bags<'a> {
    instances: Matrix<'a>,
    /// Where each bag starts, and the last one ends. Without them every row is a bag.
    offsets: Option<&'a [i64]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BagArrays<'a> {
    #[serde(borrow)]
    instances: Matrix<'a>,
    offsets: Option<Vector<'a, i64>>,
}

impl<'a> TryFrom<BagArrays<'a>> for Bags<'a> {
    type Error = Error;

    fn try_from(BagArrays { instances, offsets }: BagArrays<'a>) -> Result<Self> {
        offsets.map_or(Ok(Self::of_rows(instances)), |offsets| Self::new(instances, offsets.0))
    }
}

impl<'a> Bags<'a> {
    pub fn new(instances: Matrix<'a>, offsets: &'a [i64]) -> Result<Self> {
        ensure!(
            offsets.first() == Some(&0)
                && offsets.last() == Some(&(instances.n_rows() as i64))
                && offsets.is_sorted_by(|a, b| a < b),
            "the bags' offsets must increase from 0 to the number of instances"
        );
        Ok(Self { instances, offsets: Some(offsets) })
    }

    pub fn of_rows(instances: Matrix<'a>) -> Self {
        Self { instances, offsets: None }
    }

    pub fn instances(&self) -> Matrix<'a> {
        self.instances
    }

    pub fn n_bags(&self) -> usize {
        self.offsets.map_or(self.instances.n_rows(), |offsets| offsets.len() - 1)
    }

    /// Whether these were given as bags, rather than as rows.
    pub fn has_offsets(&self) -> bool {
        self.offsets.is_some()
    }

    /// The rows of one bag.
    pub fn rows(&self, bag: usize) -> Range<usize> {
        self.start(bag)..self.start(bag + 1)
    }

    pub fn bag(&self, bag: usize) -> Matrix<'a> {
        self.instances.slice(self.rows(bag))
    }

    /// The first row of a bag; for the bag after the last, the number of rows.
    pub(super) fn start(&self, bag: usize) -> usize {
        self.offsets.map_or(bag, |offsets| offsets[bag] as usize)
    }

    /// The bag of each row of some bags.
    pub(super) fn owners(&self, bags: Range<usize>) -> impl Iterator<Item = usize> {
        bags.flat_map(|bag| self.rows(bag).map(move |_| bag))
    }

    /// Where each of the chosen bags would start if they followed each other, and then their end.
    pub(super) fn starts_of(&self, chosen: &[usize]) -> Vec<usize> {
        let mut starts = vec![0];
        chosen.iter().for_each(|&bag| starts.push(starts[starts.len() - 1] + self.rows(bag).len()));
        starts
    }

    /// Calls `job` with a copy of the chosen bags.
    pub(super) fn with_subset<T>(
        &self,
        chosen: &[usize],
        job: impl FnOnce(Bags) -> Result<T>,
    ) -> Result<T> {
        let (mut values, mut offsets, mut n_rows) = (Vec::new(), vec![0], 0);
        for &bag in chosen {
            values.extend_from_slice(self.bag(bag).values());
            n_rows += self.rows(bag).len();
            offsets.push(n_rows as i64);
        }
        job(Bags::new(Matrix::new(&values, n_rows, self.instances.n_cols())?, &offsets)?)
    }
}

/// Cuts `items` into runs of at most `budget` rows, or of one item that alone has more.
pub(super) fn runs(
    mut items: Range<usize>,
    budget: usize,
    first_row: impl Fn(usize) -> usize,
) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = items.next()?;
        let limit = first_row(start) + budget;
        if first_row(items.end) <= limit {
            items.start = items.end;
        }
        while items.start < items.end && first_row(items.start + 1) <= limit {
            items.start += 1;
        }
        Some(start..items.start)
    })
}
