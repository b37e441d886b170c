//! The k nearest of the rows that have been measured.

/// Up to this many rows are put in order without branches, none of which could be predicted.
const FEW: usize = 16;

/// A row and its gap from a query. The order is by gap, then by row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Neighbour {
    pub gap: f64,
    pub row: u32,
}

impl Neighbour {
    /// Gaps are never negative, so their bits order as they do.
    #[inline(always)]
    pub fn key(&self) -> u128 {
        u128::from(self.gap.to_bits()) << 64 | u128::from(self.row)
    }
}

const NOBODY: Neighbour = Neighbour { gap: f64::INFINITY, row: u32::MAX };

#[derive(Default)]
pub struct Nearest {
    k: usize,
    found: Vec<Neighbour>,
    /// No row beyond this one can be among the k nearest.
    worst: Neighbour,
    is_settled: bool,
}

impl Nearest {
    #[inline(always)]
    pub fn restart(&mut self, k: usize) {
        self.k = k;
        self.found.clear();
        self.worst = NOBODY;
    }

    #[inline(always)]
    pub fn worst_gap(&self) -> f64 {
        self.worst.gap
    }

    /// Returns whether `worst_gap` was brought up to date.
    #[inline(always)]
    pub fn offer(&mut self, candidate: Neighbour) -> bool {
        if candidate.key() < self.worst.key() {
            self.found.push(candidate);
            self.is_settled = false;
        }
        let is_full = self.found.len() == 2 * self.k.max(FEW);
        if is_full {
            self.thin();
        }
        is_full
    }

    /// Brings `worst_gap` up to date and puts the rows in order.
    #[inline(always)]
    pub fn settle(&mut self) {
        if std::mem::replace(&mut self.is_settled, true) {
            return;
        }
        if self.found.len() > FEW {
            self.thin();
            self.found.sort_unstable_by_key(Neighbour::key);
            return;
        }
        let mut sorted = [NOBODY; FEW];
        for neighbour in &self.found {
            let mut place = 0;
            for other in &self.found {
                place += usize::from(other.key() < neighbour.key());
            }
            sorted[place % FEW] = *neighbour;
        }
        self.found.truncate(self.k);
        self.found.iter_mut().zip(sorted).for_each(|(out, neighbour)| *out = neighbour);
        self.worst = *self.found.get(self.k - 1).unwrap_or(&NOBODY);
    }

    /// The nearest rows in order, once settled.
    pub fn found(&self) -> &[Neighbour] {
        &self.found
    }

    fn thin(&mut self) {
        if self.found.len() >= self.k {
            self.worst = *self.found.select_nth_unstable_by_key(self.k - 1, Neighbour::key).1;
            self.found.truncate(self.k);
        }
    }
}
