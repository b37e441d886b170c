//! The sort behind every OWA, beside the standard library's.
//!
//! Run: cargo bench -p rarekin-core --bench sort

use std::hint::black_box;
use std::time::Instant;

use rarekin_core::fuzzy::Sorter;
use rarekin_core::simd::levels;

/// So many different values are sorted that the processor cannot learn the branches.
const VALUES: usize = 1 << 20;

/// The best of five times, in nanoseconds for each value.
fn time(values: &[f64], len: usize, mut sort: impl FnMut(&mut [f64])) -> f64 {
    let once = |_| {
        let mut copy = values.to_vec();
        let started = Instant::now();
        copy.chunks_exact_mut(len).for_each(|run| sort(black_box(run)));
        started.elapsed().as_nanos() as f64 / (VALUES - VALUES % len) as f64
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

fn main() {
    let mut state = 1_u64;
    let draw = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    let values: Vec<f64> = (0..VALUES).map(draw).collect();
    let (name, level) = levels()[0];
    let mut sorter = Sorter::new(level);
    println!("| Values | Smallest kept | {name}, ns a value | std, ns a value | Ratio |");
    println!("|---|---|---|---|---|");
    for (len, k) in [(30, 30), (300, 48), (300, 300), (5000, 48), (5000, 5000), (50_000, 50_000)] {
        let ours = time(&values, len, |run| sorter.smallest_first(run, k));
        // Distances are not negative, so their bits order as they do, and compare fastest.
        let standard = time(&values, len, |run| {
            if k < len {
                run.select_nth_unstable_by_key(k, |value| value.to_bits());
            }
            run[..k].sort_unstable_by_key(|value| value.to_bits());
        });
        println!("| {len} | {k} | {ours:.1} | {standard:.1} | {:.1}× |", standard / ours);
    }
}
