//! Counting what a training column holds.

use foldhash::HashMap;

use super::{Cell, OwnedCell, Zone};

/// The distinct cells of a column in the order in which they first appear, and their counts.
#[derive(Default)]
pub struct Distinct {
    pub cells: Vec<(OwnedCell, usize)>,
    texts: HashMap<Box<str>, usize>,
    others: HashMap<(u8, u64), usize>,
}

impl Distinct {
    /// Counts `cell`, and returns its position.
    pub fn add(&mut self, cell: Cell<&str>, count: usize) -> usize {
        let next = self.cells.len();
        let mut other = |kind, bits| *self.others.entry((kind, bits)).or_insert(next);
        let position = match cell.whole() {
            Cell::Text(text) => self.texts.get(text).copied().unwrap_or_else(|| {
                self.texts.insert(text.into(), next);
                next
            }),
            Cell::Gap => other(0, 0),
            Cell::Bool(value) => other(1, value.into()),
            Cell::Int(value) => other(2, value as u64),
            Cell::Float(value) => other(3, value.to_bits()),
            Cell::Duration(micros) => other(4, micros as u64),
            Cell::Time(micros, zone) => other(5 + zone as u8, micros as u64),
        };
        if position == next {
            self.cells.push((cell.whole().owned(), 0));
        }
        self.cells[position].1 += count;
        position
    }

    pub(super) fn has_text(&self, text: &str) -> bool {
        self.texts.contains_key(text)
    }
}

/// How many cells of each type a column has, and its distinct texts.
#[derive(Default)]
pub struct Survey {
    pub(super) distinct: Distinct,
    pub(super) booleans: usize,
    pub(super) numbers: usize,
    pub(super) times: usize,
    pub(super) durations: usize,
    pub(super) zone: Zone,
    is_complete: bool,
}

impl Survey {
    /// A survey that tells all values apart, and not only texts. That is slow for measurements.
    pub fn complete() -> Self {
        Self { is_complete: true, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, cell: Cell<&str>) {
        match cell {
            Cell::Gap => return,
            Cell::Text(text) if text.trim().is_empty() => return,
            Cell::Text(_) => {}
            Cell::Bool(_) => self.booleans += 1,
            Cell::Int(_) | Cell::Float(_) => self.numbers += 1,
            Cell::Duration(_) => self.durations += 1,
            Cell::Time(_, zone) => (self.times, self.zone) = (self.times + 1, self.zone.max(zone)),
        }
        if self.is_complete || matches!(cell, Cell::Text(_)) {
            self.distinct.add(cell, 1);
        }
    }

    /// Whether text is mixed with other values, so that a complete survey is needed.
    pub fn is_insufficient(&self) -> bool {
        let typed = self.booleans + self.numbers + self.times + self.durations;
        !self.is_complete && typed > 0 && !self.distinct.cells.is_empty()
    }
}
