//! Path-dependent TreeSHAP: each feature's Shapley value for a forest's scores.
//!
//! On the path to a leaf, let z be the share of training rows that pass a feature's splits, and r
//! be 1/z if the query passes them too and 0 if not. With a(t) = 1 + (r − 1) t for each feature of
//! the path, the leaf gives that feature
//!
//! value × cover × ∫₀¹ (r − 1) / a(t) × ∏ a(t) dt.
//!
//! The integrand is a polynomial, so Gauss-Legendre quadrature is exact. Products are shared on
//! the way down a tree and sums on the way up, and a vector holds eight points. That takes time
//! in proportion to the nodes, where the usual algorithm takes leaves × depth².

use std::f64::consts::PI;
use std::sync::LazyLock;

use fearless_simd::{f64x8, prelude::*};

use super::tree::{MAX_LEAVES, Split};
use crate::memory::refill;

const POINTS: usize = 8;
pub type AtPoints = [f64; POINTS];
/// The root counts as node 0, and split `i` makes the nodes `2i + 1` (staying) and `2i + 2`.
const MAX_NODES: usize = 2 * MAX_LEAVES;

/// Points, weights and 1/a where r is 0. One block is exact for paths of 16 features, and two are
/// for any path.
static RULES: LazyLock<[Vec<[AtPoints; 3]>; 2]> = LazyLock::new(|| [1, 2].map(gauss_legendre));

struct Fork {
    split: Split,
    /// The node that is split.
    parent: u8,
    /// The nearest node above that a split on the same feature made, or else the root.
    previous: u8,
    /// The parent's training rows over those that stay, and over those that move.
    inverse_shares: [f64; 2],
}

struct Tree {
    forks: Vec<Fork>,
    /// The node of each leaf.
    leaves: Vec<u8>,
    /// By output and leaf: the leaf's value times its share of the training rows.
    masses: Vec<f64>,
    is_deep: bool,
}

pub struct TreeShap {
    trees: Vec<Tree>,
    n_outputs: usize,
}

impl TreeShap {
    /// Each tree is its splits, its leaves' covers, and a table of their values for each output.
    pub(super) fn new<'a>(
        trees: impl Iterator<Item = (&'a [Split], &'a [f32], &'a [[f32; MAX_LEAVES]])>,
        n_outputs: usize,
    ) -> Self {
        let trees = trees.map(|(splits, covers, values)| Tree::new(splits, covers, values));
        Self { trees: trees.collect(), n_outputs }
    }

    /// Writes the Shapley values of one row, by feature and output. `sums` is working memory.
    #[inline(always)]
    pub fn explain<S: Simd>(
        &self,
        simd: S,
        bins: &[u8],
        sums: &mut Vec<AtPoints>,
        out: &mut [f64],
    ) {
        refill(sums, out.len(), [0.0; POINTS]);
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        // By node: r, 1/a, (r − 1)/a and the product.
        let mut ratios = [1.0; MAX_NODES];
        let (mut inverses, mut slopes) = ([one; MAX_NODES], [zero; MAX_NODES]);
        let (mut products, mut below) = ([one; MAX_NODES], [zero; MAX_NODES]);
        let (rules, node) = (&*RULES, |at: u8| usize::from(at) % MAX_NODES);
        for tree in &self.trees {
            for &[points, weights, inverse_if_failed] in &rules[usize::from(tree.is_deep)] {
                let points = f64x8::simd_from(simd, points);
                let inverse_if_failed = f64x8::simd_from(simd, inverse_if_failed);
                products[0] = f64x8::simd_from(simd, weights);
                for (at, fork) in tree.forks.iter().enumerate() {
                    let side = usize::from(fork.split.moves(bins[fork.split.feature as usize]));
                    let taken = (2 * at + 1 + side) % MAX_NODES;
                    let failed = (2 * at + 2 - side) % MAX_NODES;
                    let ratio = ratios[node(fork.previous)] * fork.inverse_shares[side];
                    let factor = one + points * (ratio - 1.0);
                    let inverse = one / factor;
                    // A feature counts once on a path, so its earlier factor is taken out.
                    let above = products[node(fork.parent)] * inverses[node(fork.previous)];
                    (ratios[taken], ratios[failed]) = (ratio, 0.0);
                    (inverses[taken], inverses[failed]) = (inverse, inverse_if_failed);
                    slopes[taken] = inverse * (ratio - 1.0);
                    slopes[failed] = zero - inverse_if_failed;
                    (products[taken], products[failed]) = (above * factor, above * (one - points));
                }
                for (output, masses) in tree.masses.chunks_exact(tree.leaves.len()).enumerate() {
                    for (&leaf, &mass) in tree.leaves.iter().zip(masses) {
                        below[node(leaf)] = products[node(leaf)] * mass;
                    }
                    for (at, fork) in tree.forks.iter().enumerate().rev() {
                        let (stays, moves) = ((2 * at + 1) % MAX_NODES, (2 * at + 2) % MAX_NODES);
                        let both = below[stays] + below[moves];
                        let own = below[stays] * slopes[stays] + below[moves] * slopes[moves];
                        let sum = &mut sums[fork.split.feature as usize * self.n_outputs + output];
                        let change = own - both * slopes[node(fork.previous)];
                        *sum = (f64x8::simd_from(simd, *sum) + change).into();
                        below[node(fork.parent)] = both;
                    }
                }
            }
        }
        out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum.iter().sum());
    }
}

impl Tree {
    fn new(splits: &[Split], covers: &[f32], values: &[[f32; MAX_LEAVES]]) -> Self {
        // A leaf that no row reached would make r infinite.
        let covers: Vec<f64> = covers.iter().map(|&cover| f64::from(cover).max(1e-6)).collect();
        let total: f64 = covers.iter().sum();
        let (mut forks, mut leaves) = (Vec::<Fork>::with_capacity(splits.len()), vec![0_u8]);
        // By node: the number of distinct features on its path.
        let mut n_features = vec![0];
        for &split in splits {
            let parent = leaves[usize::from(split.leaf)];
            let mut previous = parent;
            while let Some(maker) = previous.checked_sub(1).map(|at| &forks[usize::from(at / 2)]) {
                if maker.split.feature == split.feature {
                    break;
                }
                previous = maker.parent;
            }
            leaves[usize::from(split.leaf)] = n_features.len() as u8;
            leaves.push(n_features.len() as u8 + 1);
            n_features.extend([n_features[usize::from(parent)] + usize::from(previous == 0); 2]);
            forks.push(Fork { split, parent, previous, inverse_shares: [0.0; 2] });
        }
        let is_deep = n_features.iter().any(|&count| count > 2 * POINTS);

        let mut rows = [0.0; MAX_NODES];
        leaves.iter().zip(&covers).for_each(|(&leaf, &cover)| rows[usize::from(leaf)] = cover);
        for (at, fork) in forks.iter_mut().enumerate().rev() {
            let (stays, moves) = (rows[2 * at + 1], rows[2 * at + 2]);
            rows[usize::from(fork.parent)] = stays + moves;
            fork.inverse_shares = [stays, moves].map(|own| (stays + moves) / own);
        }
        let masses = values.iter().flat_map(|table| {
            table.iter().zip(&covers).map(|(&value, cover)| f64::from(value) * cover / total)
        });
        Self { forks, leaves, masses: masses.collect(), is_deep }
    }
}

/// The rule on [0, 1], by Newton's method on the Legendre polynomial's roots.
fn gauss_legendre(n_blocks: usize) -> Vec<[AtPoints; 3]> {
    let n = (n_blocks * POINTS) as f64;
    let mut blocks = vec![[[0.0; POINTS]; 3]; n_blocks];
    for root in 0..n_blocks * POINTS {
        let (mut x, mut slope) = (libm::cos(PI * (root as f64 + 0.75) / (n + 0.5)), 1.0);
        for _ in 0..8 {
            let (mut value, mut lower) = (1.0, 0.0);
            for degree in (1..=n_blocks * POINTS).map(|degree| degree as f64) {
                let next = ((2.0 * degree - 1.0) * x * value - (degree - 1.0) * lower) / degree;
                (value, lower) = (next, value);
            }
            slope = n * (x * value - lower) / (x * x - 1.0);
            x -= value / slope;
        }
        let [points, weights, inverses] = &mut blocks[root / POINTS];
        points[root % POINTS] = (1.0 - x) / 2.0;
        inverses[root % POINTS] = 2.0 / (1.0 + x);
        weights[root % POINTS] = 1.0 / ((1.0 - x * x) * slope * slope);
    }
    blocks
}
