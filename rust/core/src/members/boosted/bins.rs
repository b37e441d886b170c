//! Turning values into integer keys, and splits into tests of those keys. Nothing is rounded.

use std::collections::BTreeMap;

use super::state::BoostedState;
use crate::members::nodes::Trees;
use crate::state::{indices, runs};
use crate::{Matrix, Result, ensure};

/// The key of a missing value.
pub const MISSING: u32 = u32::MAX;

/// Gives one input a key: the number of thresholds below its value, or its category's code.
pub struct Binner {
    feature: usize,
    gap: [f64; 2],
    is_categorical: bool,
    /// The distinct thresholds or categories in order, then infinity up to a power of two.
    edges: Vec<f64>,
}

/// The codes of the categories that splits name follow these two.
const MISSING_CODE: u32 = 0;
const OTHER_CODE: u32 = 1;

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

impl Binner {
    /// Writes a key for each row. `values` is scratch of the same length.
    pub fn find_keys(&self, rows: Matrix, values: &mut [f64], keys: &mut [u32]) {
        for (value, row) in values.iter_mut().zip(rows.rows()) {
            let given = row[self.feature];
            let is_gap = (self.gap[0] <= given) & (given <= self.gap[1]);
            *value = if is_gap { f64::NAN } else { given };
        }
        if self.is_categorical {
            // Casting truncates as `trunc` does, without a call into the maths library.
            values
                .iter_mut()
                .filter(|value| !value.is_nan())
                .for_each(|value| *value = *value as i64 as f64);
        }
        // All rows bisect in step, so that no load waits for another.
        keys.fill(0);
        let (edges, last) = (&self.edges[..], self.edges.len() - 1);
        for half in (0..edges.len().ilog2()).rev().map(|power| 1 << power) {
            for (key, &value) in keys.iter_mut().zip(&*values) {
                *key += half * u32::from(edges[(*key + half - 1) as usize & last] < value);
            }
        }
        for (key, &value) in keys.iter_mut().zip(&*values) {
            *key = match (self.is_categorical, value.is_nan()) {
                (false, false) => *key,
                (false, true) => MISSING,
                (true, true) => MISSING_CODE,
                (true, false) if edges[*key as usize] == value => *key + OTHER_CODE + 1,
                (true, false) => OTHER_CODE,
            };
        }
    }

    fn position(&self, edge: f64) -> u32 {
        self.edges.partition_point(|&own| own < edge) as u32
    }
}

/// The binners that the trees need, and the test of each split by its position in the state.
pub fn bin_splits(
    state: &BoostedState,
    trees: &Trees,
    n_features: usize,
) -> Result<(Vec<Binner>, Vec<Test>)> {
    let BoostedState { nodes, input_gaps, categories, .. } = *state;
    let features = indices(&state.input_features, n_features, "an input's feature")?;
    ensure!(
        (input_gaps.n_rows(), input_gaps.n_cols()) == (features.len(), 2),
        "each input needs a range of gaps"
    );
    let mut sets: Vec<Option<&[i32]>> = vec![None; trees.nodes.len()];
    let set_nodes = indices(&state.category_nodes, sets.len(), "a categorical node")?;
    let set_runs = runs(&state.category_offsets, set_nodes.len(), categories.len())?;
    for (node, run) in set_nodes.into_iter().zip(set_runs) {
        sets[node] = Some(&categories.0[run]);
    }

    let (mut binners, mut known) = (Vec::<Binner>::new(), BTreeMap::new());
    let mut binner_of = vec![0; sets.len()];
    for split in trees.splits() {
        let (input, is_categorical) = (nodes.feature[split] as usize, sets[split].is_some());
        binner_of[split] = *known.entry((input, is_categorical)).or_insert_with(|| {
            let gap = [input_gaps.row(input)[0], input_gaps.row(input)[1]];
            binners.push(Binner { feature: features[input], gap, is_categorical, edges: vec![] });
            binners.len() - 1
        });
        let edges = &mut binners[binner_of[split]].edges;
        match sets[split] {
            Some(set) => edges.extend(set.iter().map(|&category| f64::from(category))),
            None => edges.push(nodes.threshold[split]),
        }
    }
    for Binner { edges, .. } in &mut binners {
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        edges.resize((edges.len() + 1).next_power_of_two(), f64::INFINITY);
        edges.shrink_to_fit();
    }

    let mut tests = vec![Test::AtMost { binner: 0, key: 0, missing_goes_left: false }; sets.len()];
    for split in trees.splits() {
        let (own, binner) = (&binners[binner_of[split]], binner_of[split] as u32);
        let missing_goes_left = nodes.missing_goes_left[split] != 0;
        tests[split] = match sets[split] {
            Some(set) => {
                let named = set.iter().map(|&name| own.position(name.into()) + OTHER_CODE + 1);
                let mut codes: Box<[u32]> =
                    named.chain(missing_goes_left.then_some(MISSING_CODE)).collect();
                codes.sort_unstable();
                Test::Among { binner, codes }
            }
            None => Test::AtMost {
                binner,
                key: own.position(nodes.threshold[split]),
                missing_goes_left,
            },
        };
    }
    Ok((binners, tests))
}
