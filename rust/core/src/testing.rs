//! What the core's property tests share.

use proptest::test_runner::{Config, RngSeed};

/// Runs the same `cases` every time, and writes no file of failures.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
