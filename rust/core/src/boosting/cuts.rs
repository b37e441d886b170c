//! A forest as a tile of rows needs it, with a bit for each row.
//!
//! Many splits share a test, so the rows that each distinct test moves are found first. With a
//! tree's leaves in a line, each new leaf to the right of its parent, a split then *cuts* the line:
//! it finds the rows that end in its new leaf or beyond. Those sets give each row's place in the line.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x32, u8x64, u64x4};
use foldhash::HashMap;

use super::bins::{BYTES, BinTile, TILE};
use super::tree::{MAX_LEAVES, Split};
use crate::bitmap::{BITS, Bitmap, to_bytes};

/// Trees whose cuts take turns, since a cut often has to wait for the one before it in its tree.
pub const TOGETHER: usize = 8;
const MAX_CUTS: usize = MAX_LEAVES - 1;

/// Where [`Lines`] holds the rows at or beyond a place. All trees share those of both ends.
const fn slot(tree: usize, place: usize) -> u8 {
    (if place.is_multiple_of(MAX_LEAVES) {
        place / MAX_LEAVES
    } else {
        1 + tree * MAX_CUTS + place
    }) as u8
}

/// The sets of a group of trees. There is room for any byte, which spares the bounds checks.
pub struct Lines([Bitmap; 1 << BITS]);

impl Default for Lines {
    fn default() -> Self {
        let mut beyond = [Bitmap::EMPTY; _];
        beyond[usize::from(slot(0, 0))] = Bitmap::FULL;
        Self(beyond)
    }
}

/// A split, by the slots of leaves.
#[derive(Clone, Copy, Default)]
struct Cut {
    test: u32,
    new_leaf: u8,
    parent: u8,
    /// The leaf that followed the parent until this split.
    next: u8,
}

/// A tree with few leaves fills its line with cuts that no row is beyond.
#[derive(Default)]
struct Group {
    cuts: [[Cut; TOGETHER]; MAX_CUTS],
    /// By tree and place.
    leaves: [[u8; MAX_LEAVES]; TOGETHER],
}

pub struct Cuts {
    /// Their leaves mean nothing.
    tests: Vec<Split>,
    groups: Vec<Group>,
}

impl Group {
    fn set(&mut self, tree: usize, splits: &[Split], mut test_of: impl FnMut(Split) -> u32) {
        // Each leaf's follower in the end, and when the leaf was new.
        let (mut after, mut nexts) = ([MAX_LEAVES; MAX_LEAVES], [MAX_LEAVES; MAX_LEAVES]);
        for (split, new_leaf) in splits.iter().zip(1..) {
            nexts[new_leaf] = std::mem::replace(&mut after[usize::from(split.leaf)], new_leaf);
            after[new_leaf] = nexts[new_leaf];
        }
        let end = slot(tree, MAX_LEAVES);
        let (mut slots, mut leaf) = ([end; MAX_LEAVES + 1], 0);
        for place in 0..=splits.len() {
            (self.leaves[tree][place], slots[leaf]) = (leaf as u8, slot(tree, place));
            leaf = after[leaf];
        }
        for at in 0..MAX_CUTS {
            self.cuts[at][tree] = match splits.get(at) {
                Some(&split) => Cut {
                    test: test_of(split),
                    new_leaf: slots[at + 1],
                    parent: slots[usize::from(split.leaf)],
                    next: slots[nexts[at + 1]],
                },
                None => Cut { test: 0, new_leaf: slot(tree, at + 1), parent: end, next: end },
            };
        }
    }
}

impl Cuts {
    /// Each of `trees` is a run of `splits`.
    pub fn new(trees: &[Range<usize>], splits: &[Split]) -> Self {
        let (mut tests, mut known) = (Vec::new(), HashMap::default());
        let mut test_of = |split: Split| {
            let key =
                u64::from(split.feature) << 16 | u64::from(split.low) << 8 | u64::from(split.span);
            *known.entry(key).or_insert_with(|| {
                tests.push(split);
                tests.len() as u32 - 1
            })
        };
        let group = |trees: &[Range<usize>]| {
            let mut group = Group::default();
            for tree in 0..TOGETHER {
                group.set(
                    tree,
                    &splits[trees.get(tree).cloned().unwrap_or_default()],
                    &mut test_of,
                );
            }
            group
        };
        Self { groups: trees.chunks(TOGETHER).map(group).collect(), tests }
    }

    /// Finds the rows of `tile` that each test moves.
    #[inline(always)]
    pub fn test<S: Simd>(&self, simd: S, tile: &[BinTile], moved: &mut Vec<Bitmap>) {
        // Cuts that fill a line read the first set, even if no tree splits.
        moved.resize(self.tests.len().max(1), Bitmap::EMPTY);
        for (test, rows) in self.tests.iter().zip(moved) {
            let (bins, words) = (&tile[test.feature as usize].0, rows.0.as_chunks_mut().0);
            for vector in 0..TILE / BYTES {
                let outside = (u8x64::simd_from(simd, bins[vector]) - test.low).simd_gt(test.span);
                words[vector] = outside.to_bitmask().to_le_bytes();
            }
        }
    }

    /// Each row's leaf in each tree of a group. Rows are in the order of [`crate::bitmap::place_of`].
    #[inline(always)]
    pub fn find_leaves<S: Simd>(
        &self,
        simd: S,
        group: usize,
        moved: &[Bitmap],
        Lines(beyond): &mut Lines,
        found: &mut [[u8; TILE]; TOGETHER],
    ) {
        let Group { cuts, leaves } = &self.groups[group];
        for cuts in cuts {
            for cut in cuts {
                let [parent, next] = [cut.parent, cut.next].map(|slot| beyond[usize::from(slot)]);
                let rows =
                    moved[cut.test as usize].load(simd) & parent.load(simd) | next.load(simd);
                beyond[usize::from(cut.new_leaf)] = Bitmap::of(rows);
            }
        }
        for tree in 0..TOGETHER {
            let line = &beyond[usize::from(slot(tree, 1)) - 1..][..MAX_LEAVES];
            // Bit `b` of a place flips at every multiple of 2ᵇ.
            let (mut planes, mut flips) = ([u64x4::splat(simd, 0); BITS], u64x4::splat(simd, 0));
            for bit in (0..MAX_LEAVES.ilog2() as usize).rev() {
                for odd in 0..MAX_LEAVES >> (bit + 1) {
                    flips ^= line[(2 * odd + 1) << bit].load(simd);
                }
                planes[bit] = flips;
            }
            let leaves = u8x32::simd_from(simd, leaves[tree]);
            for (found, places) in found[tree].as_chunks_mut().0.iter_mut().zip(to_bytes(planes)) {
                *found = leaves.swizzle_dyn(u8x32::simd_from(simd, places)).into();
            }
        }
    }
}
