//! The Hausdorff distances between bags.

use fearless_simd::{f64x8, prelude::*};

use super::owa::{self, Family};
use crate::geometry::dense::Lanes;

#[derive(Clone, Copy)]
pub struct BagDistance {
    /// What softens the extremes.
    pub family: Family,
    pub average: bool,
}

impl BagDistance {
    /// The distances from a query to eight bags of `sizes`, given each of its instances' distance to
    /// those bags, and each of theirs to it. Both are overwritten.
    #[inline(always)]
    pub fn join<S: Simd>(
        self,
        simd: S,
        of_rows: &mut [Lanes],
        of_columns: &mut [Lanes],
        sizes: f64x8<S>,
    ) -> f64x8<S> {
        let n_rows = f64x8::splat(simd, of_rows.len() as f64);
        if self.average {
            let forth = owa::of_lanes(simd, Family::Mean, of_rows, n_rows) * n_rows;
            let back = owa::of_lanes(simd, Family::Mean, of_columns, sizes) * sizes;
            return ((forth + back) / (n_rows + sizes)).min(1.0);
        }
        // A soft maximum is the soft minimum of the negatives.
        for value in of_rows.iter_mut().chain(of_columns.iter_mut()) {
            value.store(-value.load(simd));
        }
        let forth = owa::of_lanes(simd, self.family, of_rows, n_rows);
        -forth.min(owa::of_lanes(simd, self.family, of_columns, sizes))
    }
}
