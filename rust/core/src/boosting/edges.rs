//! From a feature's values to bins. Bin 0 is a missing value, and bin 1 + k a value above k edges.

use fearless_simd::prelude::*;

use crate::{Result, ensure};

const MAX_EDGES: usize = 254;
/// The values that are searched for together, which hides the latency of each step.
const RUN: usize = 64;
/// The floats that one instruction can look up among.
const PAGE: usize = 32;

/// The values at which one feature's bins meet, as a binary search tree.
#[derive(Clone)]
pub struct Edges {
    /// Each level's edges from left to right, padded with infinity.
    levels: Vec<Vec<[f32; PAGE]>>,
    count: usize,
}

impl Edges {
    pub fn new(edges: &[f32]) -> Result<Self> {
        ensure!(
            edges.len() <= MAX_EDGES && edges.is_sorted() && !edges.iter().any(|e| e.is_nan()),
            "a feature needs at most {MAX_EDGES} edges, in ascending order"
        );
        let depth = usize::BITS - edges.len().leading_zeros();
        let level = |level: u32| {
            let step = 1 << (depth - level);
            let mut pages = vec![[f32::INFINITY; PAGE]; (1_usize << level).div_ceil(PAGE)];
            let own = edges.iter().skip(step / 2 - 1).step_by(step);
            pages.as_flattened_mut().iter_mut().zip(own).for_each(|(out, &edge)| *out = edge);
            pages
        };
        Ok(Self { levels: (0..depth).map(level).collect(), count: edges.len() })
    }

    pub fn n_bins(&self) -> usize {
        self.count + 2
    }

    #[inline(always)]
    pub fn bin(&self, value: f32) -> u8 {
        self.search([value])[0]
    }

    /// Bins as many of `values` as there is room for. The room is in whole runs of 64.
    #[inline(always)]
    pub fn bin_tile<S: Simd>(&self, _simd: S, values: &[f32], bins: &mut [u8]) {
        for (bins, run) in bins.as_chunks_mut::<RUN>().0.iter_mut().zip(values.chunks(RUN)) {
            let lanes = run.try_into().unwrap_or_else(|_| {
                let mut padded = [0.0; RUN];
                padded[..run.len()].copy_from_slice(run);
                padded
            });
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = _simd.level().as_avx512() {
                *bins = search_by_permuting(token, &self.levels, lanes);
                continue;
            }
            *bins = self.search(lanes);
        }
    }

    #[inline(always)]
    fn search<const N: usize>(&self, values: [f32; N]) -> [u8; N] {
        let mut places = [0_u8; N];
        for level in &self.levels {
            for (place, &value) in places.iter_mut().zip(&values) {
                *place = 2 * *place + u8::from(level.as_flattened()[usize::from(*place)] < value);
            }
        }
        std::array::from_fn(|lane| if values[lane].is_nan() { 0 } else { 1 + places[lane] })
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn search_by_permuting(
        token: Avx512,
        levels: &[Vec<[f32; PAGE]>],
        values: [f32; RUN],
    ) -> [u8; RUN] {
        use std::arch::x86_64::*;
        let (values, one): ([__m512; 4], _) = (bytemuck::cast(values), _mm512_set1_epi32(1));
        let mut places = [_mm512_setzero_si512(); 4];
        for level in levels {
            let mut edges = [_mm512_setzero_ps(); 4];
            for (page, &entries) in level.iter().enumerate() {
                let [low, high]: [__m512; 2] = bytemuck::cast(entries);
                let first = _mm512_set1_epi32((page * PAGE) as i32);
                for vector in 0..4 {
                    let here = _mm512_cmpge_epi32_mask(places[vector], first);
                    let found = _mm512_permutex2var_ps(low, places[vector], high);
                    edges[vector] = _mm512_mask_mov_ps(edges[vector], here, found);
                }
            }
            for vector in 0..4 {
                let above = _mm512_cmplt_ps_mask(edges[vector], values[vector]);
                let left = _mm512_add_epi32(places[vector], places[vector]);
                places[vector] = _mm512_mask_add_epi32(left, above, left, one);
            }
        }
        let mut bins = [_mm_setzero_si128(); 4];
        for vector in 0..4 {
            let present = _mm512_cmpord_ps_mask(values[vector], values[vector]);
            let own = _mm512_maskz_add_epi32(present, places[vector], one);
            bins[vector] = _mm512_cvtepi32_epi8(own);
        }
        bytemuck::cast(bins)
    }
);

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn a_bin_counts_the_edges_below() {
        let mut values: Vec<f32> = (-2..520).map(|half| half as f32 / 2.0).collect();
        values.extend([f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
        for count in 0..=MAX_EDGES as u8 {
            let list: Vec<f32> = (0..count).map(f32::from).collect();
            let below = |value: f32| list.iter().filter(|&&edge| edge < value).count() as u8;
            let bin = |&value: &f32| if value.is_nan() { 0 } else { 1 + below(value) };
            let (edges, expected) = (Edges::new(&list).unwrap(), values.iter().map(bin));
            assert!(values.iter().map(|&value| edges.bin(value)).eq(expected.clone()));
            for (_, level) in crate::simd::levels() {
                let mut bins = [0; 9 * RUN];
                dispatch!(level, simd => edges.bin_tile(simd, &values, &mut bins));
                assert!(bins.into_iter().take(values.len()).eq(expected.clone()));
            }
        }
    }
}
