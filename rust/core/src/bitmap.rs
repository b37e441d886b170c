//! Sets of a block's rows, at a bit each, and the way from eight such sets to a byte for each row.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u64x4};

/// The most rows in a block.
pub const ROWS: usize = 256;
pub const BITS: usize = u8::BITS as usize;
const BYTES: usize = ROWS / BITS;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Bitmap(pub [u8; BYTES]);

impl Bitmap {
    pub const EMPTY: Self = Self([0; _]);
    pub const FULL: Self = Self([u8::MAX; _]);

    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S) -> u64x4<S> {
        u64x4::simd_from(simd, bytemuck::cast::<_, [u64; 4]>(self))
    }

    #[inline(always)]
    pub fn of<S: Simd>(words: u64x4<S>) -> Self {
        bytemuck::cast::<[u64; 4], _>(words.into())
    }

    /// Adds each of `members` to the set that it names. They keep their order in [`to_bytes`].
    #[inline(always)]
    pub fn insert_all<T>(sets: &mut [Self], members: &[T], set_of: impl Fn(&T) -> usize) {
        for (members, bit) in members.chunks(BYTES).zip(0..BITS) {
            for (member, byte) in members.iter().zip(0..BYTES) {
                sets[set_of(member)].0[byte] |= 1 << bit;
            }
        }
    }
}

/// Where [`to_bytes`] puts the row that a bitmap holds in its `bit`th bit.
#[inline(always)]
pub fn place_of(bit: usize) -> usize {
    bit % BITS * BYTES + bit / BITS
}

/// Gives each row the byte whose bits tell which of the `planes` hold it.
#[inline(always)]
pub fn to_bytes<S: Simd>(mut planes: [u64x4<S>; BITS]) -> [[u8; BYTES]; BITS] {
    // Each byte's place holds eight bits of eight rows, and these swaps transpose them.
    swap::<S, 4>(&mut planes, 0x0f);
    swap::<S, 2>(&mut planes, 0x33);
    swap::<S, 1>(&mut planes, 0x55);
    let mut bytes = [[0; BYTES]; BITS];
    for (bytes, &plane) in bytes.iter_mut().zip(&planes) {
        *bytes = Bitmap::of(plane).0;
    }
    bytes
}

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
