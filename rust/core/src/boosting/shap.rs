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

const POINTS: usize = 8;
pub type AtPoints = [f64; POINTS];
/// The root counts as node 0, and split `i` makes the nodes `2i + 1` (staying) and `2i + 2`.
const MAX_NODES: usize = 2 * MAX_LEAVES;

/// Points and weights. One block is exact for paths of 16 features, and two are for any path.
static RULES: LazyLock<[Vec<[AtPoints; 2]>; 2]> = LazyLock::new(|| [1, 2].map(gauss_legendre));

#[derive(Clone, Copy, Default)]
struct Node {
    parent: u8,
    /// The nearest ancestor that a split on the same feature made, or else the root.
    previous: u8,
    /// 1/z, over all splits on this node's feature so far.
    inverse_share: f64,
}

struct Tree {
    splits: Vec<Split>,
    nodes: Vec<Node>,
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
        sums.clear();
        sums.resize(out.len(), [0.0; POINTS]);
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        // By node: whether the row passes the feature's splits, 1/a, (r − 1)/a and the product.
        let mut passes = [true; MAX_NODES];
        let (mut inverses, mut slopes) = ([one; MAX_NODES], [zero; MAX_NODES]);
        let (mut products, mut below) = ([one; MAX_NODES], [zero; MAX_NODES]);
        let rules = &*RULES;
        for tree in &self.trees {
            for &[points, weights] in &rules[usize::from(tree.is_deep)] {
                let points = f64x8::simd_from(simd, points);
                products[0] = f64x8::simd_from(simd, weights);
                for (at, node) in tree.nodes.iter().enumerate().skip(1) {
                    let split = tree.splits[(at - 1) / 2];
                    let (at, previous) = (at % MAX_NODES, usize::from(node.previous) % MAX_NODES);
                    let goes_here = split.moves(bins[split.feature as usize]) == (at % 2 == 0);
                    passes[at] = passes[previous] & goes_here;
                    let rise = node.inverse_share * f64::from(passes[at]) - 1.0;
                    let factor = one + points * rise;
                    inverses[at] = one / factor;
                    slopes[at] = inverses[at] * rise;
                    // A feature counts once on a path, so its earlier factor is taken out.
                    let parent = products[usize::from(node.parent) % MAX_NODES];
                    products[at] = parent * (factor * inverses[previous]);
                }
                for (output, masses) in tree.masses.chunks_exact(tree.leaves.len()).enumerate() {
                    for (&leaf, &mass) in tree.leaves.iter().zip(masses) {
                        let leaf = usize::from(leaf) % MAX_NODES;
                        below[leaf] = products[leaf] * mass;
                    }
                    for (at, split) in tree.splits.iter().enumerate().rev() {
                        let (stays, moves) = ((2 * at + 1) % MAX_NODES, (2 * at + 2) % MAX_NODES);
                        let Node { parent, previous, .. } = tree.nodes[stays];
                        let (both, earlier) = (below[stays] + below[moves], usize::from(previous));
                        let own = below[stays] * slopes[stays] + below[moves] * slopes[moves];
                        let sum = &mut sums[split.feature as usize * self.n_outputs + output];
                        let change = own - both * slopes[earlier % MAX_NODES];
                        *sum = (f64x8::simd_from(simd, *sum) + change).into();
                        below[usize::from(parent) % MAX_NODES] = both;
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
        let (mut nodes, mut leaves) = (vec![Node::default()], vec![0_u8]);
        let (mut n_features, mut is_deep) = (vec![0], false);
        for split in splits {
            let parent = leaves[usize::from(split.leaf)];
            let ancestors =
                std::iter::successors(Some(parent), |&at| Some(nodes[at as usize].parent));
            let same_feature = |&at: &u8| splits[(at as usize - 1) / 2].feature == split.feature;
            let previous = ancestors.take_while(|&at| at > 0).find(same_feature).unwrap_or(0);
            let on_path = n_features[usize::from(parent)] + usize::from(previous == 0);
            is_deep |= on_path > 2 * POINTS;
            leaves[usize::from(split.leaf)] = nodes.len() as u8;
            leaves.push(nodes.len() as u8 + 1);
            nodes.extend([Node { parent, previous, inverse_share: 0.0 }; 2]);
            n_features.extend([on_path; 2]);
        }

        let mut shares = vec![0.0; nodes.len()];
        for (&leaf, &cover) in leaves.iter().zip(&covers) {
            shares[usize::from(leaf)] = cover / total;
        }
        for at in (1..nodes.len()).rev() {
            shares[usize::from(nodes[at].parent)] += shares[at];
        }
        nodes[0].inverse_share = 1.0;
        for at in 1..nodes.len() {
            let (parent, previous) = (nodes[at].parent as usize, nodes[at].previous as usize);
            nodes[at].inverse_share = nodes[previous].inverse_share * shares[parent] / shares[at];
        }
        let masses = values.iter().flat_map(|table| {
            table.iter().zip(&covers).map(|(&value, cover)| f64::from(value) * cover / total)
        });
        Self { splits: splits.to_vec(), nodes, leaves, masses: masses.collect(), is_deep }
    }
}

/// The rule on [0, 1], by Newton's method on the Legendre polynomial's roots.
fn gauss_legendre(n_blocks: usize) -> Vec<[AtPoints; 2]> {
    let n = (n_blocks * POINTS) as f64;
    let mut blocks = vec![[[0.0; POINTS]; 2]; n_blocks];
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
        let [points, weights] = &mut blocks[root / POINTS];
        points[root % POINTS] = (1.0 - x) / 2.0;
        weights[root % POINTS] = 1.0 / ((1.0 - x * x) * slope * slope);
    }
    blocks
}
