//! From the rows beyond each split to a byte for each row: the *code* of its leaf.
//!
//! A bit of a row's code flips at each split between two leaves that differ in that bit. So the
//! rows in which it is set are the exclusive or of the rows beyond those splits.

use fearless_simd::{prelude::*, u64x4};

use super::bitmaps::{Bitmap, EVERYBODY, NOBODY, ROWS, Slot};
use super::steps::{Block, Sieve};
use crate::members::nodes::{Kind, Trees};
use crate::simd::set_bits;

const BITS: usize = u8::BITS as usize;
/// Sets that are joined without waiting for each other.
const TOGETHER: usize = 4;

pub struct Coding {
    /// For each tree and bit, where its run of `flips` starts. One more ends the last.
    starts: Vec<usize>,
    flips: Vec<[Slot; TOGETHER]>,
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
        Some(Self { starts, flips })
    }

    /// About how long it adds to a block.
    pub fn cycles(&self) -> usize {
        TOGETHER * self.flips.len()
    }

    /// Writes the code of each row's leaf in one tree. Rows that the block lacks get some leaf's.
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, block: &mut Block, tree: usize, codes: &mut Codes) {
        let (table, starts) = (block.sift(simd, tree), &self.starts[tree * BITS..][..=BITS]);
        let mut planes = [u64x4::splat(simd, 0); BITS];
        for (bit, plane) in planes.iter_mut().enumerate() {
            for slots in &self.flips[starts[bit]..starts[bit + 1]] {
                let get = |at: usize| table[usize::from(slots[at])].load(simd);
                *plane ^= get(0) ^ get(1) ^ (get(2) ^ get(3));
            }
        }
        // Each byte's place holds eight bits of eight rows, and these swaps transpose them.
        swap::<S, 4>(&mut planes, 0x0f);
        swap::<S, 2>(&mut planes, 0x33);
        swap::<S, 1>(&mut planes, 0x55);
        for (codes, &plane) in codes.as_chunks_mut().0.iter_mut().zip(&planes) {
            *codes = Bitmap::of(plane).0;
        }
    }
}

pub type Codes = [u8; ROWS];

/// Exchanges the bits of `mask` in each plane with those `BY` higher in the plane `BY` before it.
#[inline(always)]
fn swap<S: Simd, const BY: usize>(planes: &mut [u64x4<S>; BITS], mask: u8) {
    for pair in 0..BITS / 2 {
        let first = pair / BY * 2 * BY + pair % BY;
        let differing =
            (planes[first] >> BY as u32 ^ planes[first + BY]) & u64::from_ne_bytes([mask; 8]);
        planes[first] ^= differing << BY as u32;
        planes[first + BY] ^= differing;
    }
}
