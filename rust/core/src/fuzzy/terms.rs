//! The ordered weighted averages that a method takes of one probe's distances.

use std::ops::Range;

use fearless_simd::dispatch;

use super::owa::Owa;
use super::scan::{Distances, Scratch};
use crate::memory::room;

/// What the farther class loses when the implicator is 1 everywhere for both.
pub const TIE_BREAK: f64 = 1e-13;

/// The values that a term averages.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// The distances to one class.
    Class(usize),
    /// The distances to all classes but one.
    Rest(usize),
    /// Łukasiewicz's implication, less 1, from "is similar" to "is in `class`", over the units of
    /// two classes. With `far` a unit's distance to `class`, that is min(0, distance − far).
    Implication { class: usize, rival: usize },
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub source: Source,
    pub owa: Owa,
}

pub struct Terms {
    pub list: Vec<Term>,
    /// How many of each class's nearest units the `Class` and `Rest` terms read.
    pub needed: Vec<usize>,
    needs_order: Vec<bool>,
    /// How many of the nearest units of all hold what every `Rest` term reads.
    pooled: usize,
    /// For each class, every slot's distance to it. Only implications use them.
    pub to_class: Vec<Vec<f64>>,
}

impl Terms {
    pub fn new(list: Vec<Term>, sizes: &[usize]) -> Self {
        let rests = list.iter().filter(|term| matches!(term.source, Source::Rest(_)));
        let longest_rest = rests.map(|term| term.owa.n_ranks()).max().unwrap_or(0);
        let mut needed: Vec<usize> = sizes.iter().map(|&size| size.min(longest_rest)).collect();
        let mut needs_order = vec![longest_rest > 0; sizes.len()];
        for term in &list {
            if let Source::Class(class) = term.source {
                needed[class] = needed[class].max(term.owa.n_ranks());
                needs_order[class] |= term.owa.needs_order(sizes[class]);
            }
        }
        let pooled = list.iter().filter_map(|term| match term.source {
            Source::Rest(class) => Some(term.owa.n_ranks() + needed[class]),
            _ => None,
        });
        let pooled = pooled.max().unwrap_or(0).min(needed.iter().sum());
        Self { list, needed, needs_order, pooled, to_class: Vec::new() }
    }

    pub fn has_implications(&self) -> bool {
        self.list.iter().any(|term| matches!(term.source, Source::Implication { .. }))
    }

    pub fn evaluate(&self, distances: Distances, scratch: &mut Scratch, out: &mut [f64]) {
        let Distances { values: distances, classes, slots } = distances;
        let Scratch { sorter, pool, values, gathered, .. } = scratch;
        for (class, place) in classes.iter().enumerate() {
            if self.needs_order[class] {
                sorter.smallest_first(&mut distances[place.clone()], self.needed[class]);
            }
        }
        let nearest = |class: usize| &distances[classes[class].start..][..self.needed[class]];
        if self.pooled > 0 {
            pool.clear();
            (0..classes.len()).for_each(|class| pool.extend_from_slice(nearest(class)));
            sorter.smallest_first(pool, self.pooled);
        }
        for (&Term { source, owa }, out) in self.list.iter().zip(out.iter_mut()) {
            *out = match source {
                Source::Class(class) => owa.of_sorted(nearest(class), sorter.level),
                Source::Rest(class) => {
                    let rest = room(values, owa.n_ranks());
                    subtract(&pool[..self.pooled], nearest(class), rest);
                    owa.of_sorted(rest, sorter.level)
                }
                Source::Implication { class, rival } => {
                    let values = room(values, classes[class].len() + classes[rival].len());
                    let parts: [_; 2] = values.split_at_mut(classes[class].len()).into();
                    for (out, place) in parts.into_iter().zip([&classes[class], &classes[rival]]) {
                        let (distances, all) = (&distances[place.clone()], &self.to_class[class]);
                        let far = if let Some(slots) = slots {
                            gathered.clear();
                            gathered.extend(slots[place.clone()].iter().map(|&slot| all[slot]));
                            &*gathered
                        } else {
                            &all[place.clone()]
                        };
                        dispatch!(sorter.level, _ => imply(distances, far, out));
                    }
                    owa.of(values, sorter)
                }
            };
        }
        if !self.to_class.is_empty() {
            break_blind_ties(distances, classes, out);
        }
    }
}

#[inline(always)]
fn imply(distances: &[f64], far: &[f64], out: &mut [f64]) {
    for ((out, distance), far) in out.iter_mut().zip(distances).zip(far) {
        let excess = distance - far;
        *out = if excess < 0.0 { excess } else { 0.0 };
    }
}

/// Where the term for `class` against `rival` is, in a list of every ordered pair.
pub fn pair_position(class: usize, rival: usize, n_classes: usize) -> usize {
    class * (n_classes - 1) + rival - usize::from(rival > class)
}

/// A probe that is far from everything belongs fully to both lower approximations. The names of
/// the classes should not decide then, so the class with the nearer unit does.
fn break_blind_ties(distances: &[f64], classes: &[Range<usize>], terms: &mut [f64]) {
    let mut nearest = Vec::new();
    for class in 1..classes.len() {
        for rival in 0..class {
            let own = pair_position(class, rival, classes.len());
            let other = pair_position(rival, class, classes.len());
            if terms[own] == 0.0 && terms[other] == 0.0 {
                let least = |place: &Range<usize>| {
                    distances[place.clone()].iter().copied().fold(1.0, f64::min)
                };
                nearest.extend(classes[nearest.len()..].iter().map(least));
                if (nearest[class] - nearest[rival]).abs() > TIE_BREAK {
                    terms[if nearest[class] > nearest[rival] { own } else { other }] = -TIE_BREAK;
                }
            }
        }
    }
}

/// Fills `out` with the first values of `all` that are not in `part`. Both are sorted.
fn subtract(all: &[f64], part: &[f64], out: &mut [f64]) {
    let (mut skipped, mut filled) = (0, 0);
    for &value in all {
        let Some(place) = out.get_mut(filled) else { return };
        *place = value;
        let skip = part.get(skipped) == Some(&value);
        skipped += usize::from(skip);
        filled += usize::from(!skip);
    }
}
