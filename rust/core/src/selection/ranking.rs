//! Keeping the members that score best.

/// Keeps the `count` members with the highest scores, the earlier member among equals.
pub fn keep_best(members: &mut Vec<usize>, count: usize, score: impl Fn(usize) -> f64) {
    if count < members.len() {
        // Adding zero turns −0 into 0, which `total_cmp` would tell apart.
        members.select_nth_unstable_by(count, |&a, &b| {
            (score(b) + 0.0).total_cmp(&(score(a) + 0.0)).then(a.cmp(&b))
        });
        members.truncate(count);
    }
}

/// A share of `count` members, rounded down but at least one.
pub fn share_of(count: usize, share: f64) -> usize {
    ((count as f64 * share + 1e-9) as usize).max(1)
}
