//! From the rows beyond each split to a byte for each row: the *code* of its leaf.
//!
//! A bit of a row's code flips at each split between two leaves that differ in that bit. So the
//! rows in which it is set are the exclusive or of the rows beyond those splits.

use fearless_simd::{prelude::*, u64x4};

use super::runs::{EVERYBODY, NOBODY, Slot};
use super::steps::{Block, Sieve};
use crate::bitmap::{BITS, ROWS, to_bytes};
use crate::members::nodes::{Kind, Trees};
use crate::simd::set_bits;

/// Sets that are joined without waiting for each other.
const TOGETHER: usize = 4;

pub struct Coding {
    /// For each tree and bit, where its run of `flips` starts. One more ends the last.
    starts: Vec<usize>,
    flips: Vec<[Slot; TOGETHER]>,
    last_slot: Slot,
}

impl Coding {
    /// `code` is asked about each tree's leaves from left to right, by the tree's number and the
    /// leaf's. Codes that seldom change, or that count the leaves, take the least work.
    pub fn new(
        sieve: &Sieve,
        trees: &Trees,
        mut code: impl FnMut(usize, usize) -> Option<u8>,
    ) -> Option<Self> {
        let (mut starts, mut flips) = (vec![0], Vec::new());
        let (mut by_bit, mut waiting) = (<[Vec<Slot>; BITS]>::default(), Vec::new());
        for (number, tree) in trees.trees.iter().enumerate() {
            let mut previous = 0;
            waiting.push((tree.start, EVERYBODY));
            while let Some((node, beyond)) = waiting.pop() {
                match trees.nodes[node].kind {
                    Kind::Split { left } => {
                        let left = left as usize;
                        let own = sieve.slot_of((left - tree.start) / 2);
                        waiting.extend([(left + 1, own), (left, beyond)]);
                    }
                    Kind::Leaf { number: leaf } => {
                        let own = code(number, leaf as usize)?;
                        set_bits((own ^ previous).into()).for_each(|bit| by_bit[bit].push(beyond));
                        previous = own;
                    }
                }
            }
            for slots in &mut by_bit {
                slots.resize(slots.len().next_multiple_of(TOGETHER), NOBODY);
                flips.extend_from_slice(slots.as_chunks().0);
                starts.push(flips.len());
                slots.clear();
            }
        }
        let last_slot = flips.as_flattened().iter().copied().max().unwrap_or(0);
        Some(Self { starts, flips, last_slot })
    }

    /// About how long it adds to a block.
    pub fn cycles(&self) -> usize {
        TOGETHER * self.flips.len()
    }

    /// Writes the code of each row's leaf in one tree. Rows that the block lacks get some leaf's.
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, block: &mut Block, tree: usize, codes: &mut Codes) {
        let (table, starts) = (block.sift(simd, tree), &self.starts[tree * BITS..][..=BITS]);
        assert!(usize::from(self.last_slot) < table.len());
        let mut planes = [u64x4::splat(simd, 0); BITS];
        for (bit, plane) in planes.iter_mut().enumerate() {
            let mut rows = u64x4::splat(simd, 0);
            for slots in &self.flips[starts[bit]..starts[bit + 1]] {
                // SAFETY: the assertion found the last slot that any flip names.
                let [a, b, c, d] =
                    slots.map(|slot| unsafe { table.get_unchecked(usize::from(slot)) });
                rows ^= a.load(simd) ^ b.load(simd) ^ (c.load(simd) ^ d.load(simd));
            }
            *plane = rows;
        }
        *codes = bytemuck::cast(to_bytes(planes));
    }
}

pub type Codes = [u8; ROWS];
