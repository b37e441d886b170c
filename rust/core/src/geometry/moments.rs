//! The range, mean and variance of each column, from which a scaling is made.

use fearless_simd::{Level, dispatch};

use crate::Matrix;

/// Widens each axis's range to hold its value. NaN changes nothing.
#[inline(always)]
pub(crate) fn extend_ranges(low: &mut [f64], high: &mut [f64], values: &[f64]) {
    for ((low, high), &value) in low.iter_mut().zip(high).zip(values) {
        *low = if value < *low { value } else { *low };
        *high = if value > *high { value } else { *high };
    }
}

/// Each column's least and greatest value, its mean less the least, and its variance, all without
/// NaN. A column of nothing else has zeros. Offsets from the least keep their precision when the
/// values are huge.
pub fn column_moments(rows: Matrix) -> [Vec<f64>; 4] {
    let filled = |value: f64| vec![value; rows.n_cols()];
    let (mut low, mut high) = (filled(f64::INFINITY), filled(f64::NEG_INFINITY));
    let [mut counts, mut means, mut variances] = [0.0; 3].map(filled);
    dispatch!(Level::new(), _ => {
        for row in rows.rows() {
            extend_ranges(&mut low, &mut high, row);
            for (count, value) in counts.iter_mut().zip(row) {
                *count += if value.is_nan() { 0.0 } else { 1.0 };
            }
        }
        for ((low, high), count) in low.iter_mut().zip(&mut high).zip(&mut counts) {
            if *count == 0.0 {
                (*low, *high, *count) = (0.0, 0.0, 1.0);
            }
        }
        for row in rows.rows() {
            for ((sum, low), value) in means.iter_mut().zip(&low).zip(row) {
                *sum += if value.is_nan() { 0.0 } else { value - low };
            }
        }
        means.iter_mut().zip(&counts).for_each(|(sum, count)| *sum /= count);
        for row in rows.rows() {
            for (((sum, low), mean), value) in variances.iter_mut().zip(&low).zip(&means).zip(row) {
                let deviation = value - low - mean;
                *sum += if value.is_nan() { 0.0 } else { deviation * deviation };
            }
        }
        variances.iter_mut().zip(&counts).for_each(|(sum, count)| *sum /= count);
    });
    [low, high, means, variances]
}
