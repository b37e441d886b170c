//! Leaving out surplus copies of a row.
//!
//! Only the first `k` copies can ever be returned, yet no bound excludes the others. Data with few
//! distinct rows would therefore be measured row by row.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};

use crate::Matrix;

/// The rows sampled, as a multiple of the square root of their number.
const SAMPLE: usize = 8;

/// Removes each row that has `k` earlier copies, if there are enough of those to matter.
pub fn drop_surplus_copies(data: Matrix, rows: &mut Vec<u32>, k: usize) {
    let counter = || {
        let mut seen = HashMap::<&[u8], usize>::new();
        move |row: &u32| {
            let count = seen.entry(bytemuck::cast_slice(data.row(*row as usize))).or_default();
            std::mem::replace(count, *count + 1)
        }
    };
    // If a typical row has m copies, about SAMPLE² × m / 2 pairs in the sample are equal.
    let share = u64::MAX / (rows.len().isqrt() / SAMPLE).max(1) as u64;
    let sample = rows.iter().filter(|&row| FixedState::default().hash_one(row) <= share);
    if sample.map(counter()).sum::<usize>() >= SAMPLE * SAMPLE * k / 2 {
        let mut earlier_copies = counter();
        rows.retain(|row| earlier_copies(row) < k);
    }
}
