//! The rows that reading a leaf could not exclude, on their way to being measured.
//!
//! Each step is a pass of its own over many rows, so that their cache misses overlap, and keeps or
//! drops a row without a branch, since none could be predicted.

use fearless_simd::dispatch;

use super::nearest::Neighbour;
use super::packet::Packet;
use crate::geometry::kernels::LEAF;
use crate::memory::{prefetch, room};
use crate::simd::set_bits;

/// A shortlist is measured early once it has this many rows for each query and neighbour.
const PATIENCE: usize = 8;
/// Rows are fetched about this many values before they are measured.
const AHEAD: usize = 512;

#[derive(Clone, Copy, Default)]
struct Candidate {
    query: u32,
    position: u32,
    gap: f32,
}

#[derive(Default)]
pub struct Shortlist {
    candidates: Vec<Candidate>,
    /// The candidates before this place have their gaps, and the others 0.
    sifted: usize,
    len: usize,
}

impl Shortlist {
    /// Adds some lanes of a leaf.
    #[inline(always)]
    pub fn add(&mut self, packet: &Packet, query: usize, leaf: usize, lanes: u64) {
        let candidates = room(&mut self.candidates, self.len + LEAF);
        for lane in set_bits(lanes) {
            let position = leaf * LEAF + lane;
            match &packet.leaves.single {
                Some(single) => prefetch(single.point(position)),
                None => prefetch(packet.leaves.point(position)),
            }
            candidates[self.len] =
                Candidate { query: query as u32, position: position as u32, gap: 0.0 };
            self.len += 1;
        }
    }

    #[inline(always)]
    pub fn n_unsifted(&self) -> usize {
        self.len - self.sifted
    }

    /// Keeps the new rows that are near in single precision, and lowers the queries' bounds by them.
    /// An index without that precision measures them at once.
    #[inline(never)]
    pub fn sift<const SQUARED: bool>(&mut self, packet: &mut Packet) {
        let Some(single) = &packet.leaves.single else { return self.measure(packet) };
        let (new, mut kept) = (&mut self.candidates[self.sifted..self.len], 0);
        dispatch!(packet.level, simd => {
            for candidate in &mut *new {
                let cell = packet.in_single(single, candidate.query as usize);
                candidate.gap = single.gap::<_, SQUARED>(simd, candidate.position as usize, cell);
            }
            for place in 0..new.len() {
                let candidate = new[place];
                let is_near = candidate.gap <= packet.queries[candidate.query as usize].single_ceiling;
                packet.charge(candidate.query as usize, !is_near);
                new[kept] = candidate;
                kept += usize::from(is_near);
            }
            for candidate in &new[..kept] {
                packet.note(simd, candidate.query as usize, candidate.gap);
            }
            for run in new[..kept].chunk_by(|a, b| a.query == b.query) {
                packet.tighten_by_least(single, run[0].query as usize);
            }
        });
        self.sifted += kept;
        self.len = self.sifted;
        // The list grows where many rows tie.
        if self.len >= PATIENCE * packet.len() * packet.k {
            self.measure(packet);
        }
    }

    /// Measures in float64 the rows that are not known to be beyond their queries' bounds.
    pub fn measure(&mut self, packet: &mut Packet) {
        let (leaves, candidates, mut kept) = (packet.leaves, &mut self.candidates[..self.len], 0);
        (self.len, self.sifted) = (0, 0);
        for place in 0..candidates.len() {
            let candidate = candidates[place];
            candidates[kept] = candidate;
            kept += usize::from(
                candidate.gap <= packet.queries[candidate.query as usize].single_ceiling,
            );
        }
        let candidates = &candidates[..kept];
        let ahead = (AHEAD / leaves.space.point_len()).clamp(4, 32).min(kept);
        dispatch!(packet.level, simd => for place in 0..kept + ahead {
            if let Some(coming) = candidates.get(place) {
                prefetch(leaves.point(coming.position as usize));
                prefetch(&leaves.rows[coming.position as usize..][..1]);
            }
            if let Some(candidate) = candidates.get(place.wrapping_sub(ahead)) {
                let (query, position) = (candidate.query as usize, candidate.position as usize);
                let gap = leaves.space.gap_with(simd, packet.point(query), leaves.point(position));
                if leaves.single.is_none() {
                    packet.charge(query, gap > packet.queries[query].nearest.worst_gap());
                }
                let nearest = &mut packet.queries[query].nearest;
                if nearest.offer(Neighbour { gap, row: leaves.rows[position] }) {
                    let bound = nearest.worst_gap();
                    packet.tighten(query, bound);
                }
            }
        });
    }
}
