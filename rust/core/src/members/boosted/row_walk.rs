//! Finding the leaves of a few rows by walking down the trees.
//!
//! Each binner gives a row two keys, in the second of which a missing value is the lowest. Each
//! categorical split gives it one more, 0 or 1, so that every node is a plain comparison.

use fearless_simd::{Level, dispatch};

use crate::members::bins::{Binner, MISSING, Test};
use crate::members::nodes::{Kind, Trees};
use crate::members::walk::Walker;
use crate::{Matrix, Result, ensure};

/// Rows walk together while their keys are fewer than this, and so stay in the cache.
const MOST_KEYS: usize = 1 << 16;
const WORD: usize = u32::BITS as usize;

/// The categorical splits of one binner.
#[derive(Clone, Default)]
struct Sets {
    first_key: usize,
    n_words: usize,
    /// For each code, `n_words` with a bit for each split that sends it left. Higher codes go right.
    goes_left: Vec<u32>,
}

pub struct RowWalk {
    walker: Walker,
    sets: Vec<Sets>,
    n_keys: usize,
    /// By the walker's node: a leaf's value.
    values: Vec<f64>,
}

impl RowWalk {
    pub fn new(
        trees: &Trees,
        tests: &[Test],
        leaf_values: &[f64],
        n_binners: usize,
    ) -> Result<Self> {
        let mut splits_of = vec![Vec::new(); n_binners];
        for (split, test) in tests.iter().enumerate() {
            if let Test::Among { binner, codes } = test {
                splits_of[*binner as usize].push((split, codes));
            }
        }
        let (mut sets, mut n_keys, mut key_of) = (Vec::new(), 2 * n_binners, vec![0; tests.len()]);
        for splits in splits_of {
            let highest = splits.iter().filter_map(|(_, codes)| codes.last()).max();
            let (n_codes, n_words) =
                (highest.map_or(0, |code| code + 1), splits.len().div_ceil(WORD));
            let mut goes_left: Vec<u32> = crate::zeros(n_codes as usize * n_words)?;
            for (at, (split, codes)) in splits.into_iter().enumerate() {
                key_of[split] = (n_keys + at) as u32;
                for &code in codes {
                    goes_left[code as usize * n_words + at / WORD] |= 1 << (at % WORD);
                }
            }
            sets.push(Sets { first_key: n_keys, n_words, goes_left });
            n_keys += n_words * WORD;
        }
        ensure!(n_keys < 1 << 30, "the boosted members have too many categorical splits");
        let walker = Walker::new(trees, |split| match tests[split] {
            Test::AtMost { binner, key, missing_goes_left } => {
                (2 * binner + u32::from(missing_goes_left), key)
            }
            Test::Among { .. } => (key_of[split], 0),
        });
        let values = trees.nodes.iter().map(|node| match node.kind {
            Kind::Leaf { number } => leaf_values[number as usize],
            Kind::Split { .. } => 0.0,
        });
        Ok(Self { walker, sets, n_keys, values: values.collect() })
    }

    /// About how long one row takes once it has its binners' keys.
    pub fn cycles(&self) -> usize {
        self.walker.cycles + self.n_keys / 4
    }

    /// Shows `add` each tree's number, each row and the value of its leaf, in the trees' order.
    pub fn leaves(
        &self,
        level: Level,
        binners: &[Binner],
        rows: Matrix,
        mut add: impl FnMut(usize, usize, f64),
    ) {
        let together = (MOST_KEYS / self.n_keys.max(1)).max(1);
        for first in (0..rows.n_rows()).step_by(together) {
            let rows = rows.slice(first..rows.n_rows().min(first + together));
            let keys = dispatch!(level, _ => self.keys(binners, rows));
            let shape = (rows.n_rows(), self.n_keys);
            self.walker.find_leaves(
                &keys,
                shape,
                |_, key| key,
                |tree, leaves| {
                    for (row, &leaf) in leaves.iter().enumerate() {
                        add(tree, first + row, self.values[leaf as usize]);
                    }
                },
            );
        }
    }

    #[inline(always)]
    fn keys(&self, binners: &[Binner], rows: Matrix) -> Vec<u32> {
        let (mut values, mut found) = (vec![0.0; rows.n_rows()], vec![0; rows.n_rows()]);
        let mut keys = vec![1; rows.n_rows() * self.n_keys + 1];
        for (at, (binner, sets)) in binners.iter().zip(&self.sets).enumerate() {
            binner.find_keys(rows, &mut values, &mut found);
            for (keys, &key) in keys.chunks_exact_mut(self.n_keys).zip(&found) {
                (keys[2 * at], keys[2 * at + 1]) = (key, if key == MISSING { 0 } else { key });
                let start = key as usize * sets.n_words;
                let words = sets.goes_left.get(start..start + sets.n_words).unwrap_or_default();
                for (keys, word) in keys[sets.first_key..].as_chunks_mut().0.iter_mut().zip(words) {
                    *keys =
                        std::array::from_fn::<_, WORD, _>(|bit| u32::from(word & 1 << bit == 0));
                }
            }
        }
        keys
    }
}
