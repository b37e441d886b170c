//! Rules that count a member's hits in the region.

use super::rule::{Rule, closeness, divide};
use crate::memory::refill;
use crate::selection::case::{Case, Decision};
use crate::selection::set::contains;

/// OLA: the share of the region labelled correctly.
pub fn overall(case: &Case, decision: &mut Decision) {
    case.count_hits(case.region, &mut decision.competence);
    divide(&mut decision.competence, case.region.len() as f64);
}

/// DES-P: local accuracy less that of guessing.
pub fn above_chance(case: &Case, decision: &mut Decision) {
    overall(case, decision);
    let chance = 1.0 / case.set.shape.n_classes as f64;
    decision.competence.iter_mut().for_each(|competence| *competence -= chance);
}

/// Rank: the hits before the first miss.
pub fn streak(case: &Case, decision: &mut Decision) {
    case.add_streaks(case.region, &mut decision.words, &mut decision.competence);
}

/// LCA: of the neighbours that a member labels as it does the query, the share it has right.
pub fn precision(case: &Case, decision: &mut Decision) {
    let alike = refill(&mut decision.numbers, case.n_members(), 0.0);
    for near in case.region {
        let (label, votes) = (case.label(near), case.set.votes(near.row).iter().zip(case.votes));
        for ((right, alike), (&there, &here)) in
            decision.competence.iter_mut().zip(alike.iter_mut()).zip(votes)
        {
            *alike += f64::from(there == here);
            *right += f64::from((there == here) & (there == label));
        }
    }
    decision.competence.iter_mut().zip(alike).for_each(|(right, alike)| *right /= alike.max(1.0));
}

/// MLA: the region's share, by closeness, that is in the class a member predicts and labelled so.
pub fn distance_weighted_in_class(case: &Case, decision: &mut Decision) {
    for near in case.region {
        let (label, hits, weight) = (case.label(near), case.set.hits(near.row), closeness(near));
        for (member, (sum, &vote)) in decision.competence.iter_mut().zip(case.votes).enumerate() {
            *sum += weight * f64::from((vote == label) & contains(hits, member));
        }
    }
    divide(&mut decision.competence, case.region.iter().map(closeness).sum());
}

/// MCB: accuracy on the neighbours that the pool treats as it does the query, or else on all.
pub fn on_similar_rows(threshold: f64) -> impl Rule {
    move |case: &Case, decision: &mut Decision| {
        decision.kept.extend(case.region.iter().map(|near| {
            let same: u32 = case
                .set
                .votes(near.row)
                .iter()
                .zip(case.votes)
                .map(|(a, b)| u32::from(a == b))
                .sum();
            f64::from(same) / case.n_members() as f64 > threshold
        }));
        if !decision.kept.contains(&true) {
            decision.kept.fill(true);
        }
        let similar = case.region.iter().zip(&decision.kept).filter(|(_, kept)| **kept);
        case.add_hits(similar.clone().map(|(near, _)| (near.row, 1.0)), &mut decision.competence);
        divide(&mut decision.competence, similar.count() as f64);
    }
}

/// DES-MI: accuracy in which a neighbour weighs 1 / (1 + exp(α m)), if its class has m in the region.
pub fn rarity_weighted(alpha: f64) -> impl Rule {
    move |case: &Case, decision: &mut Decision| {
        let sizes = refill(&mut decision.numbers, case.set.shape.n_classes, 0.0);
        case.region.iter().for_each(|near| sizes[usize::from(case.label(near))] += 1.0);
        let size = |row: usize| sizes[usize::from(case.set.labels[row])];
        // Adding equal weights in a run keeps members with equal counts exactly tied.
        decision.order.clear();
        decision.order.extend(case.region.iter().map(|near| near.row));
        decision.order.sort_unstable_by(|&a, &b| size(a).total_cmp(&size(b)));
        // Relative to the rarest class, so that a large region cannot underflow.
        let rarest = decision.order.first().map_or(0.0, |&row| size(row));
        let weight =
            |row| (alpha * (rarest - size(row))).exp() / (1.0 + (-alpha * size(row)).exp());
        let mut total = 0.0;
        let weighted = decision.order.iter().map(|&row| (row, weight(row)));
        case.add_hits(weighted.inspect(|(_, weight)| total += weight), &mut decision.competence);
        divide(&mut decision.competence, total);
    }
}
