//! Exact nearest neighbours among rows of zeros and ones, whose squared distance is the number of
//! bits in which they differ. As in [`crate::neighbours`], the earlier of two equal rows is nearer.
//!
//! Rows are sorted by their *radius*, which is their distance from the commonest bits. Two rows
//! differ by at least as much as their radii, so a search works outward from the query's radius.

use fearless_simd::{Level, dispatch, prelude::*, u32x16};
use foldhash::HashMap;

use crate::memory::refill;
use crate::neighbours::Near;
use crate::simd::{low_bits, set_bits};

const WORD: usize = u32::BITS as usize;
/// The rows that are compared with a query together.
const PANEL: usize = 64;
const LANES: usize = 16;

pub struct BitIndex {
    /// The commoner value of each bit.
    centre: Vec<u32>,
    rows: Vec<u32>,
    /// For each panel, its smallest and largest radius.
    radii: Vec<[u32; 2]>,
    /// For each panel, each word of its rows.
    panels: Vec<[u32; PANEL]>,
    k: usize,
}

/// One thread's working memory.
#[derive(Default)]
pub struct BitSearcher {
    query: Vec<u32>,
    /// A gap in the upper half, and a row in the lower.
    candidates: Vec<u64>,
    /// How many candidates lie at each gap.
    counts: Vec<usize>,
}

#[inline(always)]
fn pack(values: &[f64], words: &mut [u32]) {
    for (word, values) in words.iter_mut().zip(values.chunks(WORD)) {
        let bits = values.iter().zip(0..).map(|(&value, bit)| u32::from(value != 0.0) << bit);
        *word = bits.fold(0, |word, bit| word | bit);
    }
}

#[inline(always)]
fn gap(first: &[u32], second: &[u32]) -> u32 {
    first.iter().zip(second).map(|(a, b)| (a ^ b).count_ones()).sum()
}

impl BitIndex {
    /// `rows` are `width` zeros and ones each. Searches find `k` of them.
    pub fn new<'r>(rows: impl ExactSizeIterator<Item = &'r [f64]>, width: usize, k: usize) -> Self {
        let (n_rows, n_words) = (rows.len(), width.div_ceil(WORD));
        let (mut packed, mut means) = (vec![0; n_rows * n_words], vec![0.0; width]);
        for (row, words) in rows.zip(packed.chunks_exact_mut(n_words)) {
            pack(row, words);
            means.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        means.iter_mut().for_each(|sum| *sum = (*sum / n_rows as f64).round());
        let mut centre = vec![0; n_words];
        pack(&means, &mut centre);

        // Members often agree, and only the first `k` copies of a row can ever be found.
        let (mut copies, mut order) = (HashMap::<&[u32], usize>::default(), Vec::new());
        for (words, row) in packed.chunks_exact(n_words).zip(0_u32..) {
            let count = copies.entry(words).or_default();
            *count += 1;
            if *count <= k {
                order.push((gap(words, &centre), row));
            }
        }
        order.sort_unstable();
        let mut panels = vec![[0; PANEL]; order.len().div_ceil(PANEL) * n_words];
        for (place, &(_, row)) in order.iter().enumerate() {
            for (at, &word) in packed[row as usize * n_words..][..n_words].iter().enumerate() {
                panels[place / PANEL * n_words + at][place % PANEL] = word;
            }
        }
        Self {
            centre,
            rows: order.iter().map(|&(_, row)| row).collect(),
            radii: order.chunks(PANEL).map(|own| [own[0].0, own[own.len() - 1].0]).collect(),
            panels,
            k,
        }
    }
}

impl BitSearcher {
    /// The rows that are nearest to `row`, nearest first.
    pub fn search(
        &mut self,
        level: Level,
        index: &BitIndex,
        row: &[f64],
    ) -> impl Iterator<Item = Near> {
        let bound = dispatch!(level, simd => self.collect(simd, index, row));
        let mut kept = 0;
        for at in 0..self.candidates.len() {
            self.candidates[kept] = self.candidates[at];
            kept += usize::from(self.candidates[at] >> 32 <= bound.into());
        }
        self.candidates[..kept].sort_unstable();
        self.candidates[..kept.min(index.k)].iter().map(|&found| Near {
            row: found as u32 as usize,
            distance: ((found >> 32) as f64).sqrt(),
        })
    }

    /// Returns the gap of the last row to be found. Every row within it is then a candidate.
    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, index: &BitIndex, row: &[f64]) -> u32 {
        let n_words = index.centre.len();
        let query = refill(&mut self.query, n_words, 0);
        pack(row, query);
        let radius = gap(query, &index.centre);
        let counts = refill(&mut self.counts, row.len() + 1, 0);
        self.candidates.clear();
        let (mut bound, mut within) = (row.len() as u32, 0);
        let middle = index.radii.partition_point(|&[_, largest]| largest < radius);
        for step in 0.. {
            let mut is_done = true;
            for panel in [middle + step, middle.wrapping_sub(step + 1)] {
                let Some(&[smallest, largest]) = index.radii.get(panel) else { continue };
                if smallest > radius + bound || largest + bound < radius {
                    continue;
                }
                is_done = false;
                let mut sums = [u32x16::splat(simd, 0); PANEL / LANES];
                for (words, &own) in index.panels[panel * n_words..].iter().zip(&*query) {
                    for (sum, &words) in sums.iter_mut().zip(words.as_chunks::<LANES>().0) {
                        *sum += (u32x16::simd_from(simd, words) ^ own).count_ones();
                    }
                }
                let (mut gaps, mut near) = ([[0; LANES]; PANEL / LANES], 0);
                for (at, sum) in sums.into_iter().enumerate() {
                    gaps[at] = sum.into();
                    near |= sum.simd_le(bound).to_bitmask() << (at * LANES);
                }
                let rows = &index.rows[panel * PANEL..];
                for lane in set_bits(near & low_bits(rows.len())) {
                    let gap = gaps.as_flattened()[lane];
                    self.candidates.push(u64::from(gap) << 32 | u64::from(rows[lane]));
                    counts[gap as usize] += 1;
                    within += 1;
                }
                while within - counts[bound as usize] >= index.k {
                    within -= counts[bound as usize];
                    bound -= 1;
                }
            }
            if is_done {
                break;
            }
        }
        bound
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Rows from nearly all zeros to nearly all ones, so with many copies and ties.
    fn rows() -> impl Strategy<Value = Vec<Vec<f64>>> {
        prop_oneof![1..6_usize, 6..140_usize].prop_flat_map(|width| {
            let row =
                prop::sample::select(vec![0.0, 0.02, 0.5, 0.97]).prop_flat_map(move |share| {
                    prop::collection::vec(prop::bool::weighted(share).prop_map(f64::from), width)
                });
            prop::collection::vec(row, 10..400)
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(48))]

        #[test]
        fn the_search_equals_a_brute_force(rows in rows(), k in prop_oneof![1..9_usize, 9..99_usize]) {
            let (queries, rows) = rows.split_at(9);
            let index = BitIndex::new(rows.iter().map(Vec::as_slice), rows[0].len(), k);
            let mut searcher = BitSearcher::default();
            for query in queries {
                let squares = |row: &Vec<f64>| row.iter().zip(query).map(|(a, b)| (a - b).powi(2)).sum();
                let mut expected: Vec<_> = rows.iter().map(squares).map(f64::sqrt).zip(0..).collect();
                expected.sort_by(|a, b| a.0.total_cmp(&b.0));
                expected.truncate(k);
                for (name, level) in crate::simd::levels() {
                    let found = searcher.search(level, &index, query);
                    let found: Vec<_> = found.map(|near| (near.distance, near.row)).collect();
                    prop_assert_eq!(&found, &expected, "on {}", name);
                }
            }
        }
    }
}
