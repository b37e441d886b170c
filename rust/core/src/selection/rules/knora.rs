//! The K-nearest oracles.

use super::rule::{Material, Rule};
use crate::memory::refill;
use crate::neighbours::Near;
use crate::selection::case::{Case, Decision, narrow};
use crate::{Result, ensure};

/// KNORA-E, -B and -BI, which differ only in the classes whose nearest neighbour is protected.
///
/// The paper drops the farthest unprotected neighbour until some member is right on all that
/// remain. Equivalently, and in one pass: start from the members that are right on the protected
/// neighbours, then add the others, nearest first, for as long as somebody stays perfect.
pub struct Eliminate {
    protected: Vec<bool>,
}

impl Eliminate {
    pub fn new(protected: &[bool], material: &Material) -> Result<Self> {
        ensure!(protected.len() == material.set.shape.n_classes, "each class needs a protection");
        Ok(Self { protected: protected.into() })
    }
}

impl Rule for Eliminate {
    fn assess(&self, case: &Case, decision: &mut Decision) {
        let Decision { eligible, kept, competence, words: perfect, order: seen, .. } = decision;
        let kept = refill(kept, case.region.len(), false);
        perfect.clone_from(eligible);
        seen.clear();
        for (place, near) in case.region.iter().enumerate() {
            let class = usize::from(case.label(near));
            if self.protected[class] && !seen.contains(&class) {
                seen.push(class);
                kept[place] = true;
                if !narrow(perfect, case.set.hits(near.row)) {
                    // Nobody is right on every protected neighbour: fall back on KNORA-E.
                    perfect.clone_from(eligible);
                    kept.fill(false);
                    break;
                }
            }
        }
        let streak =
            case.region.iter().take_while(|near| narrow(perfect, case.set.hits(near.row))).count();
        kept[..streak].fill(true);
        if kept.contains(&true) {
            case.add_to_members(perfect, 1.0, competence);
        } else {
            // The region emptied: fall back on accuracy over all of it.
            kept.fill(true);
            super::accuracy::overall(case, decision);
        }
    }
}

/// KNORA-U: one vote for each neighbour labelled correctly.
pub fn union(case: &Case, decision: &mut Decision) {
    case.count_hits(case.region, &mut decision.competence);
}

/// KNOP: KNORA-U among output profiles.
pub struct ProfileUnion;

impl Rule for ProfileUnion {
    fn assess(&self, case: &Case, decision: &mut Decision) {
        case.count_hits(case.profiles, &mut decision.competence);
    }

    fn evidence<'a>(&self, case: &Case<'a>) -> &'a [Near] {
        case.profiles
    }
}
