//! Turning values into integer keys, and splits into tests of those keys. No split changes.

use super::nodes::{NodeState, Trees};
use crate::Matrix;

/// The key of a missing value.
pub const MISSING: u32 = u32::MAX;
/// The codes of the categories that splits name follow these two.
const MISSING_CODE: u32 = 0;
const OTHER_CODE: u32 = 1;
/// Rows bisect in step, so that no load waits for another.
const ABREAST: usize = 8;

/// How the value that some nodes test comes from a row.
#[derive(Clone, Copy)]
pub struct Input {
    pub feature: usize,
    /// The first and last value of a range that counts as missing, beside NaN.
    pub gap: [f64; 2],
    pub rounds_to_float32: bool,
}

/// Gives one input a key: the number of thresholds below its value, or its category's code.
pub struct Binner {
    input: Input,
    /// The categories that splits name, in order, if the splits are categorical.
    categories: Option<Vec<f64>>,
    n_edges: usize,
    /// The distinct thresholds or categories as a full search tree, in which the children of place
    /// `i` are at `2 i` and `2 i + 1`. Place 0 is unused, so the length is a power of two.
    tree: Vec<u64>,
}

/// The keys that go left at a split.
#[derive(Clone)]
pub enum Test {
    AtMost {
        binner: u32,
        key: u32,
        missing_goes_left: bool,
    },
    /// The codes rise.
    Among {
        binner: u32,
        codes: Box<[u32]>,
    },
}

/// An integer that orders as the number does. Integers compare in fewer cycles.
#[inline(always)]
fn ordinal(value: f64) -> u64 {
    // Adding zero turns −0 into 0.
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

impl Binner {
    fn new(input: Input, edges: Vec<f64>, is_categorical: bool) -> Self {
        let mut tree = vec![u64::MAX; (edges.len() + 1).next_power_of_two()];
        for (rank, &edge) in (tree.len() + 1..).zip(&edges) {
            tree[rank >> (rank.trailing_zeros() + 1)] = ordinal(edge);
        }
        Self { input, n_edges: edges.len(), tree, categories: is_categorical.then_some(edges) }
    }

    pub fn is_categorical(&self) -> bool {
        self.categories.is_some()
    }

    /// Every key but [`MISSING`] is less than this.
    pub fn n_keys(&self) -> usize {
        self.n_edges + 1 + usize::from(self.is_categorical())
    }

    /// The steps of one search.
    pub fn depth(&self) -> u32 {
        self.tree.len().ilog2()
    }

    /// Writes a key for each row. `values` is scratch of the same length.
    #[inline(always)]
    pub fn find_keys(&self, rows: Matrix, values: &mut [f64], keys: &mut [u32]) {
        let Input { feature, gap, rounds_to_float32 } = self.input;
        for (value, row) in values.iter_mut().zip(rows.rows()) {
            *value = row[feature];
        }
        for value in values.iter_mut() {
            let own = if rounds_to_float32 { f64::from(*value as f32) } else { *value };
            *value = if (gap[0] <= own) & (own <= gap[1]) { f64::NAN } else { own };
        }
        if self.is_categorical() {
            values.iter_mut().for_each(|value| *value = value.trunc());
        }
        self.count_edges_below(values, keys);
        let found = keys.iter_mut().zip(&*values);
        match &self.categories {
            None => {
                found.for_each(|(key, value)| *key = if value.is_nan() { MISSING } else { *key })
            }
            Some(categories) => found.for_each(|(key, value)| {
                let unnamed = if value.is_nan() { MISSING_CODE } else { OTHER_CODE };
                let is_named = categories.get(*key as usize) == Some(value);
                *key = if is_named { *key + OTHER_CODE + 1 } else { unnamed };
            }),
        }
    }

    /// Not inlined, so that it is not compiled to vector gathers, which are slower than plain loads.
    #[inline(never)]
    fn count_edges_below(&self, values: &[f64], counts: &mut [u32]) {
        let (groups, rest) = values.as_chunks::<ABREAST>();
        let (group_counts, other_counts) = counts.as_chunks_mut::<ABREAST>();
        for (counts, &values) in group_counts.iter_mut().zip(groups) {
            *counts = self.bisect(values);
        }
        for (count, &value) in other_counts.iter_mut().zip(rest) {
            [*count] = self.bisect([value]);
        }
    }

    #[inline(always)]
    fn bisect<const N: usize>(&self, values: [f64; N]) -> [u32; N] {
        let (values, mut places) = (values.map(ordinal), [1; N]);
        for _ in 0..self.depth() {
            for (place, &value) in places.iter_mut().zip(&values) {
                // SAFETY: after `n` steps a place is below 2ⁿ⁺¹, and `n` is less than the depth.
                let edge = unsafe { *self.tree.get_unchecked(*place) };
                *place = *place + *place + usize::from(edge < value);
            }
        }
        places.map(|place: usize| (place - self.tree.len()) as u32)
    }
}

/// The binners that the trees need, and the test of each split by its position in the state.
///
/// A node's feature is a position in `inputs`. `set_of` gives the categories that go left at a
/// categorical split.
pub fn bin_splits<'a>(
    nodes: &NodeState,
    trees: &Trees,
    inputs: &[Input],
    set_of: impl Fn(usize) -> Option<&'a [i32]>,
) -> (Vec<Binner>, Vec<Test>) {
    let mut splits_of = vec![[Vec::new(), Vec::new()]; inputs.len()];
    for split in trees.splits() {
        splits_of[nodes.feature[split] as usize][usize::from(set_of(split).is_some())].push(split);
    }
    let unused = Test::AtMost { binner: 0, key: 0, missing_goes_left: false };
    let (mut binners, mut tests) = (Vec::new(), vec![unused; trees.nodes.len()]);
    let missing_goes_left = |split: usize| nodes.missing_goes_left[split] != 0;
    for (&input, [numeric, categorical]) in inputs.iter().zip(splits_of) {
        if !numeric.is_empty() {
            let (binner, mut edges) = (binners.len() as u32, Vec::new());
            let ranked = numeric.into_iter().map(|split| (ordinal(nodes.threshold[split]), split));
            let mut ranked: Vec<_> = ranked.collect();
            ranked.sort_unstable_by_key(|&(ordinal, _)| ordinal);
            for (_, split) in ranked {
                if edges.last() != Some(&nodes.threshold[split]) {
                    edges.push(nodes.threshold[split]);
                }
                let (key, missing_goes_left) = (edges.len() as u32 - 1, missing_goes_left(split));
                tests[split] = Test::AtMost { binner, key, missing_goes_left };
            }
            binners.push(Binner::new(input, edges, false));
        }
        if !categorical.is_empty() {
            let named = |split: usize| set_of(split).unwrap_or_default().iter().copied();
            let mut names: Vec<i32> = categorical.iter().copied().flat_map(named).collect();
            names.sort_unstable();
            names.dedup();
            let code = |name| names.partition_point(|&own| own < name) as u32 + OTHER_CODE + 1;
            for split in categorical {
                let missing = missing_goes_left(split).then_some(MISSING_CODE);
                let mut codes: Box<[u32]> = named(split).map(code).chain(missing).collect();
                codes.sort_unstable();
                tests[split] = Test::Among { binner: binners.len() as u32, codes };
            }
            binners.push(Binner::new(input, names.into_iter().map(f64::from).collect(), true));
        }
    }
    (binners, tests)
}
