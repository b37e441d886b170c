//! One thread's searches in one index.

use std::ops::Range;

use super::boxes::Pending;
use super::index::{Guide, Index};
use super::nearest::Neighbour;
use super::scanner::Scanner;
use crate::simd::Level;

pub struct Searcher<'a> {
    guide: &'a Guide,
    scanner: Scanner<'a>,
    seeds: Vec<Range<usize>>,
    pending: Pending,
}

impl<'a> Searcher<'a> {
    pub fn new(index: &'a Index, level: Level) -> Self {
        Self {
            guide: &index.guide,
            scanner: Scanner::new(&index.leaves, index.k, level),
            seeds: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// Finds the neighbours of up to [`PACKET`] rows, which have the width of the indexed ones.
    pub fn search<'r>(&mut self, rows: impl ExactSizeIterator<Item = &'r [f64]>) {
        self.scanner.packet.load(rows);
        if self.scanner.packet.leaves.grid.squared {
            self.follow::<true>()
        } else {
            self.follow::<false>()
        }
    }

    fn follow<const SQUARED: bool>(&mut self) {
        let Self { guide, scanner, seeds, pending } = self;
        seeds.clear();
        match guide {
            Guide::Boxes(boxes) => {
                boxes.seeds::<SQUARED>(&scanner.packet, seeds);
                scanner.read_seeds::<SQUARED>(seeds);
                boxes.walk::<SQUARED>(scanner, seeds, pending);
            }
        }
        scanner.finish();
    }

    /// The neighbours of one row of the last search, nearest first.
    pub fn found(&self, query: usize) -> &[Neighbour] {
        self.scanner.packet.queries[query].nearest.found()
    }
}
