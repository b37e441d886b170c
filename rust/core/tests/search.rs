//! The search against a brute force, on every instruction set that the machine has.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rarekin_core::geometry::{Metric, Space};
use rarekin_core::neighbours::Index;
use rarekin_core::simd::levels;
use rarekin_core::{Executor, Matrix};

const QUERIES: usize = 9;

/// Exact, because the values are integers whose squared differences fit a float64.
fn brute_force(rows: Matrix, query: &[f64], metric: Metric, k: usize) -> Vec<i64> {
    let power = if metric == Metric::Manhattan { 1 } else { 2 };
    let gap =
        |row: &[f64]| row.iter().zip(query).map(|(a, b)| ((a - b).abs() as u64).pow(power)).sum();
    let mut order: Vec<(u64, i64)> = rows.rows().map(gap).zip(0..).collect();
    order.sort_unstable();
    order.into_iter().take(k).map(|(_, row)| row).collect()
}

/// Rows and then queries: mostly small integers, so with many ties, and a few outliers.
fn data() -> impl Strategy<Value = (usize, Vec<f64>)> {
    let sizes = (
        prop_oneof![1..700_usize, 2048..2400_usize],
        prop_oneof![4 => 1..20_usize, 1 => 40..100_usize],
        prop_oneof![Just(2), Just(9), Just(500)],
    );
    (sizes, prop_oneof![Just(0.0), Just(1e12)]).prop_flat_map(|((n_rows, n_cols, span), offset)| {
        let value = prop_oneof![400 => 0..span, 1 => -1_000_000..1_000_000];
        let value = value.prop_map(move |value: i32| f64::from(value) + offset);
        (Just(n_cols), prop::collection::vec(value, (n_rows + QUERIES) * n_cols))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_search_equals_a_brute_force(
        (n_cols, values) in data(),
        k in prop_oneof![1..14_usize, 14..120_usize],
        metric in prop_oneof![Just(Metric::Euclidean), Just(Metric::Manhattan)],
    ) {
        let n_rows = values.len() / n_cols - QUERIES;
        let all = Matrix::new(&values, n_rows + QUERIES, n_cols)?;
        let (rows, queries) = (all.slice(0..n_rows), all.slice(n_rows..all.n_rows()));
        let expected: Vec<i64> = queries.rows().flat_map(|query| brute_force(rows, query, metric, k)).collect();
        for (name, level) in levels() {
            let executor = Executor::new(2, level);
            let index = Index::new(&Space::unscaled(metric, n_cols)?, rows, k, &executor)?;
            let (mut found, mut distances) = (vec![0; expected.len()], vec![0.0; expected.len()]);
            index.query(queries, &mut found, &mut distances, &executor)?;
            prop_assert_eq!(&found, &expected, "on {}", name);
        }
    }
}
