//! One thread's searches in one index.

use std::ops::Range;

use super::boxes::Pending;
use super::index::{Guide, Index};
use super::lists::Probes;
use super::nearest::Neighbour;
use super::packet::Packet;
use super::scanner::Scanner;
use crate::simd::Level;

pub struct Searcher<'a> {
    guide: &'a Guide,
    scanner: Scanner<'a>,
    seeds: Vec<Range<usize>>,
    pending: Pending,
    probes: Probes,
}

impl<'a> Searcher<'a> {
    pub fn new(index: &'a Index, level: Level) -> Self {
        Self::with_k(index, index.k, level)
    }

    pub(super) fn with_k(index: &'a Index, k: usize, level: Level) -> Self {
        Self {
            guide: &index.guide,
            scanner: Scanner::new(&index.leaves, k, level),
            seeds: Vec::new(),
            pending: Vec::new(),
            probes: Probes::default(),
        }
    }

    /// Finds the neighbours of at most 65,536 rows, which have the width of the indexed ones.
    /// [`Index::packet`] of them are best.
    pub fn search<'r>(&mut self, rows: impl ExactSizeIterator<Item = &'r [f64]>) {
        self.scanner.packet.load(rows);
        self.search_loaded();
    }

    /// [`Self::search`] for rows that are points already.
    pub(super) fn search_points<'r>(&mut self, points: impl ExactSizeIterator<Item = &'r [f64]>) {
        self.scanner.packet.load_points(points);
        self.search_loaded();
    }

    pub(super) fn packet(&self) -> &Packet<'a> {
        &self.scanner.packet
    }

    fn search_loaded(&mut self) {
        if self.scanner.packet.leaves.grid.squared {
            self.follow::<true>()
        } else {
            self.follow::<false>()
        }
    }

    fn follow<const SQUARED: bool>(&mut self) {
        let Self { guide, scanner, seeds, pending, probes } = self;
        seeds.clear();
        match guide {
            Guide::Boxes(boxes) => {
                boxes.seeds(&scanner.packet, seeds);
                scanner.read_seeds::<SQUARED>(seeds);
                boxes.walk::<SQUARED>(scanner, seeds, pending);
            }
            Guide::Lists(lists) => {
                lists.choose(&scanner.packet, probes, seeds);
                scanner.read_seeds::<SQUARED>(seeds);
                lists.probe::<SQUARED>(scanner, probes);
            }
        }
        scanner.finish();
    }

    /// The neighbours of one row of the last search, nearest first.
    pub fn found(&self, query: usize) -> &[Neighbour] {
        self.scanner.packet.queries[query].nearest.found()
    }
}
