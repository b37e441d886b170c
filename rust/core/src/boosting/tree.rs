//! A tree as the list of its splits, in the order in which it grew.
//!
//! Every row starts in leaf 0, and split `i` moves some rows of one leaf to the new leaf `i + 1`.
//! Replaying the list takes a few byte operations for each split and vector of rows, and no branch.

use fearless_simd::{f32x16, prelude::*, u8x64};

use super::bins::{BYTES, BinTile, TILE, WIDTH};

pub const MAX_LEAVES: usize = 32;

/// Rows stay in `leaf` if their bin is one of `low..=low + span`, and the others move.
///
/// Bins wrap around, so one form covers a threshold with missing values on either side, and a
/// single category.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Split {
    pub feature: u32,
    pub leaf: u8,
    pub low: u8,
    pub span: u8,
}

impl Split {
    #[inline(always)]
    pub fn moves(self, bin: u8) -> bool {
        bin.wrapping_sub(self.low) > self.span
    }
}

/// The leaf of each row of a tile.
#[inline(always)]
pub(super) fn find_leaves<S: Simd>(simd: S, splits: &[Split], tile: &[BinTile]) -> [u8; TILE] {
    let mut leaves = [u8x64::splat(simd, 0); TILE / BYTES];
    let mut new_leaf = u8x64::splat(simd, 0);
    let no_leaf = u8x64::splat(simd, u8::MAX);
    for split in splits {
        new_leaf += 1;
        let (bins, leaf) = (&tile[split.feature as usize].0, u8x64::splat(simd, split.leaf));
        for vector in 0..TILE / BYTES {
            let outside = (u8x64::simd_from(simd, bins[vector]) - split.low).simd_gt(split.span);
            // Each split waits for the one before, so only one comparison depends on `leaves`.
            let leaving = outside.select(leaf, no_leaf);
            leaves[vector] = leaves[vector].simd_eq(leaving).select(new_leaf, leaves[vector]);
        }
    }
    let mut found = [[0; BYTES]; TILE / BYTES];
    for vector in 0..TILE / BYTES {
        found[vector] = leaves[vector].into();
    }
    bytemuck::cast(found)
}

/// The entries of `table` for a vector of leaves.
#[inline(always)]
pub(super) fn look_up<S: Simd>(
    simd: S,
    table: &[f32; MAX_LEAVES],
    leaves: [u8; WIDTH],
) -> f32x16<S> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::*;
        fearless_simd::kernel!(
            #[inline(always)]
            fn permute(token: Avx512, table: [f32; MAX_LEAVES], leaves: [u8; 16]) -> [f32; 16] {
                let [low, high]: [__m512; 2] = bytemuck::cast(table);
                let places = _mm512_cvtepu8_epi32(bytemuck::cast(leaves));
                bytemuck::cast(_mm512_permutex2var_ps(low, places, high))
            }
        );
        fearless_simd::kernel!(
            #[inline(always)]
            fn blend(token: Avx2, table: [f32; MAX_LEAVES], leaves: [u8; 8]) -> [f32; 8] {
                let places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(leaves)));
                let [a, b, c, d]: [__m256; 4] = bytemuck::cast(table);
                let pick = |eight: __m256| _mm256_permutevar8x32_ps(eight, places);
                // A blend reads the highest bit.
                let in_second = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(places));
                let in_upper = _mm256_castsi256_ps(_mm256_slli_epi32::<27>(places));
                let lower = _mm256_blendv_ps(pick(a), pick(b), in_second);
                let upper = _mm256_blendv_ps(pick(c), pick(d), in_second);
                bytemuck::cast(_mm256_blendv_ps(lower, upper, in_upper))
            }
        );
        if let Some(token) = simd.level().as_avx512() {
            return f32x16::simd_from(simd, permute(token, *table, leaves));
        }
        if let Some(token) = simd.level().as_avx2() {
            let [first, second]: [[u8; 8]; 2] = bytemuck::cast(leaves);
            let halves = [blend(token, *table, first), blend(token, *table, second)];
            return f32x16::simd_from(simd, bytemuck::cast::<_, [f32; WIDTH]>(halves));
        }
    }
    let mut values = [0.0; WIDTH];
    for lane in 0..WIDTH {
        values[lane] = table[usize::from(leaves[lane]) % MAX_LEAVES];
    }
    f32x16::simd_from(simd, values)
}
