//! Adding up the entries that bytes pick from small tables.

// Indexed loops over vectors are unrolled into registers; zipped iterators often are not.
#![allow(clippy::needless_range_loop)]

use crate::simd::Level;

/// The entries that one instruction can look up among.
pub const PAGE: usize = 16;
const LANES: usize = 8;

/// Tables of equal length, each with a run of codes that has one for every sum.
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    pub tables: &'a [[f64; PAGE]],
    pub pages_per_table: usize,
    pub codes: &'a [u8],
    pub codes_per_table: usize,
}

impl<'a> Lookups<'a> {
    /// Adds each sum's entries to it, in the tables' order.
    pub fn add_to(self, _level: Level, sums: &mut [f64]) {
        #[allow(unused_mut, reason = "only x86-64 has a head start")]
        let mut done = 0;
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = _level.as_avx512() {
            done = by_permuting(token, self, sums);
        }
        let (groups, rest) = sums[done..].as_chunks_mut::<LANES>();
        for (group, sums) in groups.iter_mut().enumerate() {
            self.by_loading(done + group * LANES, sums);
        }
        let first = done + groups.len() * LANES;
        for (at, sum) in rest.iter_mut().enumerate() {
            self.by_loading(first + at, std::array::from_mut(sum));
        }
    }

    /// Each table, and its codes from the `first` on.
    #[inline(always)]
    fn each(self, first: usize) -> impl Iterator<Item = (&'a [[f64; PAGE]], &'a [u8])> {
        let tables = self.tables.chunks_exact(self.pages_per_table).enumerate();
        tables.map(move |(at, table)| (table, &self.codes[at * self.codes_per_table + first..]))
    }

    #[inline(always)]
    fn by_loading<const N: usize>(self, first: usize, sums: &mut [f64; N]) {
        let mut own = *sums;
        for (table, codes) in self.each(first) {
            let (table, codes) = (table.as_flattened(), &codes[..N]);
            for lane in 0..N {
                own[lane] += table[usize::from(codes[lane])];
            }
        }
        *sums = own;
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// Returns how many of the sums it has done.
    fn by_permuting(token: Avx512, lookups: Lookups<'_>, sums: &mut [f64]) -> usize {
        use std::arch::x86_64::*;
        const VECTORS: usize = 4;
        /// With more, plain loads are faster.
        const MOST_PAGES: usize = 4;
        if lookups.pages_per_table > MOST_PAGES {
            return 0;
        }
        let groups = sums.as_chunks_mut::<{ VECTORS * LANES }>().0;
        for (group, sums) in groups.iter_mut().enumerate() {
            let mut own: [__m512d; VECTORS] = bytemuck::cast(*sums);
            for (table, codes) in lookups.each(group * VECTORS * LANES) {
                let codes = &codes.as_chunks::<LANES>().0[..VECTORS];
                let (mut places, mut found) = ([_mm512_setzero_si512(); VECTORS], own);
                let [low, high]: [__m512d; 2] = bytemuck::cast(table[0]);
                for vector in 0..VECTORS {
                    let codes = _mm_cvtsi64_si128(i64::from_le_bytes(codes[vector]));
                    places[vector] = _mm512_cvtepu8_epi64(codes);
                    found[vector] = _mm512_permutex2var_pd(low, places[vector], high);
                }
                for page in 1..table.len() {
                    let [low, high]: [__m512d; 2] = bytemuck::cast(table[page]);
                    let first = _mm512_set1_epi64((page * PAGE) as i64);
                    for vector in 0..VECTORS {
                        let here = _mm512_cmpge_epi64_mask(places[vector], first);
                        let entries = _mm512_permutex2var_pd(low, places[vector], high);
                        found[vector] = _mm512_mask_mov_pd(found[vector], here, entries);
                    }
                }
                for vector in 0..VECTORS {
                    own[vector] = _mm512_add_pd(own[vector], found[vector]);
                }
            }
            *sums = bytemuck::cast(own);
        }
        groups.len() * VECTORS * LANES
    }
);
