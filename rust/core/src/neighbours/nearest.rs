//! The k nearest rows seen so far.

/// Up to this many neighbours are kept in order; more are collected and thinned in batches.
const KEPT_SORTED: usize = 48;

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

    #[inline(always)]
    pub fn offer(&mut self, candidate: Neighbour) {
        if candidate.key() >= self.worst.key() {
            return;
        }
        if self.k > KEPT_SORTED {
            self.found.push(candidate);
            if self.found.len() == 2 * self.k {
                self.thin();
            }
            return;
        }
        if self.found.len() < self.k {
            self.found.push(candidate);
        }
        let found = self.found.as_mut_slice();
        let mut place = found.len() - 1;
        while place > 0 && candidate.key() < found[place - 1].key() {
            found[place] = found[place - 1];
            place -= 1;
        }
        found[place] = candidate;
        if let Some(&last) = found.get(self.k - 1) {
            self.worst = last;
        }
    }

    /// Brings `worst_gap` up to date and puts the rows in order.
    #[inline(always)]
    pub fn settle(&mut self) {
        if self.k > KEPT_SORTED {
            self.thin();
            self.found.sort_unstable_by_key(Neighbour::key);
        }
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
