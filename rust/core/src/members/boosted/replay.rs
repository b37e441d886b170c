//! Finding the leaves of many rows at once, by replaying each tree's splits in vectors of bytes.
//!
//! Every row starts in leaf 0. A step moves the rows of one leaf that pass a test to another leaf,
//! in three operations for 64 rows. Keys do not fit a byte, so each step reads a *plane*: a byte
//! for each row that holds the part of a key that the step needs.

// Indexed loops over vectors are unrolled into registers; zipped iterators often are not.
#![allow(clippy::needless_range_loop)]

use std::collections::BTreeMap;
use std::ops::Range;

use fearless_simd::{prelude::*, u8x64};

use super::bins::{MISSING, Test};
use crate::members::nodes::{Kind, Trees};

/// Bytes side by side in a vector.
pub const LANES: usize = 64;
/// A leaf's number is a byte.
const MAX_LEAVES: usize = 256;
/// The thresholds that one plane tells apart.
const THRESHOLDS: u32 = 255;
/// The categories in a table of one vector, at a bit each.
const CATEGORIES: u32 = 8 * LANES as u32;
/// Trees whose leaves are added in one pass over the sums.
const TOGETHER: usize = 4;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Bytes([u8; LANES]);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Plane {
    /// The key less `first`, clipped to a byte.
    Window { first: u32, missing_goes_left: bool },
    /// Which byte of a table holds the category's bit.
    TableByte,
    /// The category's bit in that byte, or none if it belongs to another table.
    TableBit { table: u32 },
}

#[derive(Clone, Copy)]
struct Step {
    plane: u32,
    from: u8,
    to: u8,
    /// Rows above it move. If there is none, the rows in the tree's next table do.
    threshold: Option<u8>,
}

struct Tree {
    steps: Range<usize>,
    first_table: usize,
    first_value: usize,
}

pub struct Replay {
    /// For each binner: the number and kind of each of its planes.
    planes: Vec<Vec<(usize, Plane)>>,
    n_planes: usize,
    trees: Vec<Tree>,
    steps: Vec<Step>,
    /// Sets of categories, each with the plane that picks its byte.
    tables: Vec<(u32, [u8; LANES])>,
    /// Each tree's leaves. Padding lets any byte index those of the last.
    values: Vec<f64>,
}

impl Replay {
    /// None if a tree has too many leaves.
    pub fn new(
        trees: &Trees,
        tests: &[Test],
        leaf_values: &[f64],
        n_binners: usize,
    ) -> Option<Self> {
        if trees.trees.iter().any(|tree| tree.len() >= 2 * MAX_LEAVES) {
            return None;
        }
        let mut numbers = BTreeMap::new();
        let mut plane = |binner: u32, kind: Plane| {
            let next = numbers.len() as u32;
            *numbers.entry((binner, kind)).or_insert(next)
        };
        let (mut lowered, mut steps, mut tables, mut values) = (vec![], vec![], vec![], vec![]);
        for tree in &trees.trees {
            let (first_step, first_table, first_value) = (steps.len(), tables.len(), values.len());
            values.resize(first_value + tree.len().div_ceil(2), 0.0);
            let (mut leaf_of, mut to) = ([0_u8; 2 * MAX_LEAVES], 0);
            for (place, node) in trees.nodes[tree.clone()].iter().enumerate() {
                let from = leaf_of[place];
                let left = match node.kind {
                    Kind::Split { left } => left as usize - tree.start,
                    Kind::Leaf { number } => {
                        values[first_value + usize::from(from)] = leaf_values[number as usize];
                        continue;
                    }
                };
                to += 1;
                match &tests[node.source as usize] {
                    &Test::AtMost { binner, key, missing_goes_left } => {
                        let first = key - key % THRESHOLDS;
                        let plane = plane(binner, Plane::Window { first, missing_goes_left });
                        steps.push(Step { plane, from, to, threshold: Some((key - first) as u8) });
                        (leaf_of[left], leaf_of[left + 1]) = (from, to);
                    }
                    Test::Among { binner, codes } => {
                        for codes in codes.chunk_by(|a, b| a / CATEGORIES == b / CATEGORIES) {
                            let mut bits = [0; LANES];
                            for code in codes {
                                bits[(code % CATEGORIES / 8) as usize] |= 1 << (code % 8);
                            }
                            tables.push((plane(*binner, Plane::TableByte), bits));
                            let table = codes[0] / CATEGORIES;
                            let plane = plane(*binner, Plane::TableBit { table });
                            steps.push(Step { plane, from, to, threshold: None });
                        }
                        (leaf_of[left], leaf_of[left + 1]) = (to, from);
                    }
                }
            }
            lowered.push(Tree { steps: first_step..steps.len(), first_table, first_value });
        }
        values.resize(values.len() + MAX_LEAVES, 0.0);
        let mut planes = vec![Vec::new(); n_binners];
        for (&(binner, kind), &number) in &numbers {
            planes[binner as usize].push((number as usize, kind));
        }
        Some(Self { planes, n_planes: numbers.len(), trees: lowered, steps, tables, values })
    }

    /// Room for the planes of `V` vectors of rows.
    pub fn empty_planes<const V: usize>(&self) -> Vec<[Bytes; V]> {
        vec![[Bytes([0; LANES]); V]; self.n_planes]
    }

    /// Fills the planes of one binner from its keys.
    #[inline(always)]
    pub fn fill_planes<const V: usize>(
        &self,
        binner: usize,
        keys: &[[u32; LANES]; V],
        planes: &mut [[Bytes; V]],
    ) {
        for &(number, kind) in &self.planes[binner] {
            for (Bytes(bytes), keys) in planes[number].iter_mut().zip(keys) {
                for lane in 0..LANES {
                    let key = keys[lane];
                    bytes[lane] = match kind {
                        Plane::Window { missing_goes_left: true, .. } if key == MISSING => 0,
                        Plane::Window { first, .. } => key.saturating_sub(first).min(THRESHOLDS),
                        Plane::TableByte => key % CATEGORIES / 8,
                        Plane::TableBit { table } => {
                            u32::from(key / CATEGORIES == table) << (key % 8)
                        }
                    } as u8;
                }
            }
        }
    }

    /// Adds each row's leaf of each of `trees` to its sum, in the trees' order.
    #[inline(always)]
    pub fn add_leaves<S: Simd, const V: usize>(
        &self,
        simd: S,
        trees: Range<usize>,
        planes: &[[Bytes; V]],
        sums: &mut [f64],
    ) {
        let mut leaves = [[[0; LANES]; V]; TOGETHER];
        for trees in self.trees[trees].chunks(TOGETHER) {
            // A short last group adds zeros.
            let mut values = [&[0.0; MAX_LEAVES]; TOGETHER];
            for (at, tree) in trees.iter().enumerate() {
                self.find_leaves(simd, tree, planes, &mut leaves[at]);
                values[at] = self.values[tree.first_value..].first_chunk().unwrap_or(values[at]);
            }
            add(values, leaves.each_ref().map(|own| own.as_flattened()), sums);
        }
    }

    #[inline(always)]
    fn find_leaves<S: Simd, const V: usize>(
        &self,
        simd: S,
        tree: &Tree,
        planes: &[[Bytes; V]],
        found: &mut [[u8; LANES]; V],
    ) {
        let mut leaves = [u8x64::splat(simd, 0); V];
        let mut next_table = tree.first_table;
        for step in &self.steps[tree.steps.clone()] {
            let (plane, to) = (&planes[step.plane as usize], u8x64::splat(simd, step.to));
            if let Some(threshold) = step.threshold {
                for vector in 0..V {
                    let passes = u8x64::simd_from(simd, plane[vector].0).simd_gt(threshold);
                    let moves = leaves[vector].simd_eq(step.from) & passes;
                    leaves[vector] = moves.select(to, leaves[vector]);
                }
            } else {
                let (places, table) = self.tables[next_table];
                next_table += 1;
                for vector in 0..V {
                    let places = u8x64::simd_from(simd, planes[places as usize][vector].0);
                    let bytes = u8x64::simd_from(simd, table).swizzle_dyn(places);
                    let passes = (bytes & u8x64::simd_from(simd, plane[vector].0)).simd_gt(0);
                    let moves = leaves[vector].simd_eq(step.from) & passes;
                    leaves[vector] = moves.select(to, leaves[vector]);
                }
            }
        }
        for vector in 0..V {
            found[vector] = leaves[vector].into();
        }
    }
}

/// Not inlined, so that it is not compiled to vector gathers, which are slower than plain loads.
#[inline(never)]
fn add(values: [&[f64; MAX_LEAVES]; TOGETHER], leaves: [&[u8]; TOGETHER], sums: &mut [f64]) {
    let leaves = leaves.map(|own| &own[..sums.len()]);
    for (row, sum) in sums.iter_mut().enumerate() {
        for tree in 0..TOGETHER {
            *sum += values[tree][usize::from(leaves[tree][row])];
        }
    }
}
