//! The guide of the approximate search: lists of rows around centres, as in an inverted file.
//!
//! A query *probes* the lists whose centres are nearest to it, and its answer is the exact one among
//! their rows. So no other query, and no order of reading, can change it.

use std::ops::Range;

use super::centres::{Centres, RankingBuffer};
use super::leaves::{Leaves, NO_ROW};
use super::packet::Packet;
use super::scanner::{RUN, Scanner, Visit};
use crate::geometry::kernels::LEAF;
use crate::memory::room;
use crate::simd::{low_bits, set_bits};
use crate::{Result, ensure};

/// Each query reads few lists, so it takes this many to share the loads.
pub const PACKET: usize = 2048;
/// A list takes whole leaves, so shorter ones would be mostly padding.
pub const SHORTEST: usize = LEAF / 2;

/// Stands for the list of a row that is in none.
pub const UNLISTED: i32 = -1;

/// Sorts `rows` into their lists, each of which must have enough of them for `k` neighbours.
pub fn group(
    rows: impl Iterator<Item = usize>,
    row_lists: &[i32],
    k: usize,
) -> Result<Vec<Vec<u32>>> {
    let mut lists = Vec::new();
    for row in rows.filter(|&row| row_lists[row] != UNLISTED) {
        let list = row_lists[row] as usize;
        ensure!(
            list < row_lists.len() / SHORTEST,
            "a list of the approximate search is out of range"
        );
        lists.resize(lists.len().max(list + 1), Vec::new());
        lists[list].push(row as u32);
    }
    ensure!(
        !lists.is_empty() && lists.iter().all(|list| list.len() >= k.max(SHORTEST)),
        "a list of the approximate search is too short"
    );
    Ok(lists)
}

/// The rows of some lists in leaves, with each list starting a new one.
pub fn in_list_order(lists: &[Vec<u32>]) -> Vec<u32> {
    let mut rows = Vec::new();
    for list in lists {
        rows.resize(rows.len().next_multiple_of(LEAF), NO_ROW);
        rows.extend(list);
    }
    rows
}

pub struct Lists {
    centres: Centres,
    positions: Vec<Range<usize>>,
    n_probes: usize,
}

/// The working memory of a search.
#[derive(Default)]
pub struct Probes {
    ranking: RankingBuffer,
    /// For each 64 lists, and then each query: those that it probes, besides its seed.
    probed: Vec<u64>,
    /// For each of 64 lists, room for a visit by every query.
    visits: Vec<Visit>,
}

impl Lists {
    /// `leaves` hold the `lists` as [`in_list_order`] laid them out.
    pub fn new(leaves: &Leaves, lists: &[Vec<u32>], n_probes: usize) -> Result<Self> {
        let mut end = 0_usize;
        let place = |list: &Vec<u32>| {
            end = end.next_multiple_of(LEAF) + list.len();
            end - list.len()..end
        };
        let positions: Vec<_> = lists.iter().map(place).collect();
        Ok(Self {
            centres: Centres::of_lists(leaves, positions.iter().cloned())?,
            n_probes: n_probes.min(lists.len()),
            positions,
        })
    }

    /// Chooses the lists that each query probes. The nearest is its seed.
    pub fn choose(&self, packet: &Packet, probes: &mut Probes, seeds: &mut Vec<Range<usize>>) {
        let probed = room(&mut probes.probed, self.positions.len().div_ceil(LEAF) * packet.len());
        self.centres.rank(packet, self.n_probes, &mut probes.ranking, &mut |query, ranking| {
            for (group, &lists) in ranking.probed.iter().enumerate() {
                probed[group * packet.len() + query] = lists;
            }
            let seed = ranking.nearest;
            probed[seed / LEAF * packet.len() + query] &= !(1 << (seed % LEAF));
            seeds.push(self.positions[seed].clone());
        });
    }

    /// Reads each list once, for all the queries that chose it.
    pub fn probe<const SQUARED: bool>(&self, scanner: &mut Scanner, probes: &mut Probes) {
        let n_queries = scanner.packet.len();
        let visits = room(&mut probes.visits, LEAF * n_queries);
        for (group, lists) in self.positions.chunks(LEAF).enumerate() {
            let (mut counts, mut any) = ([0; LEAF], 0);
            for (query, &probed) in
                probes.probed[group * n_queries..][..n_queries].iter().enumerate()
            {
                any |= probed;
                for list in set_bits(probed) {
                    visits[list * n_queries + counts[list]].query = query as u16;
                    counts[list] += 1;
                }
            }
            for list in set_bits(any) {
                let visits = &mut visits[list * n_queries..][..counts[list]];
                let end = lists[list].end.div_ceil(LEAF);
                for first in (lists[list].start / LEAF..end).step_by(RUN) {
                    visits.iter_mut().for_each(|visit| visit.leaves = low_bits(end - first) as u16);
                    scanner.read::<SQUARED>(first, visits);
                }
            }
        }
    }
}
