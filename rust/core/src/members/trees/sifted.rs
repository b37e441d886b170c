//! Voting trees in the sieve.

use fearless_simd::{Level, dispatch};
use foldhash::HashMap;

use super::leaves::Leaves;
use crate::Matrix;
use crate::bitmap::ROWS;
use crate::members::bins::{Binner, Input, bin_splits};
use crate::members::nodes::{NodeState, Trees};
use crate::members::outputs::{Class, Outputs};
use crate::members::sieve::{Codes, Coding, Sieve};

/// Trees whose outputs are written in one pass over the rows.
const TOGETHER: usize = 32;

pub struct Sifted {
    binners: Vec<Binner>,
    sieve: Sieve,
    /// A leaf's code is its vote.
    by_vote: Coding,
    /// Crisp leaves need none, and a tree may have more outcomes than there are codes.
    by_outcome: Option<Outcomes>,
}

/// The leaves of a tree share a code if they have the same probabilities.
struct Outcomes {
    coding: Coding,
    /// By tree and code: one such leaf, and its vote.
    leaves: Vec<Vec<(u32, Class)>>,
}

impl Outcomes {
    fn new(sieve: &Sieve, trees: &Trees, all: &Leaves) -> Option<Self> {
        let mut leaves = vec![Vec::new(); trees.trees.len()];
        let mut known = HashMap::<(&[Class], &[u64]), usize>::default();
        let coding = Coding::new(sieve, trees, |tree, leaf| {
            let (own, (classes, probabilities)) = (&mut leaves[tree], all.get(leaf as u32));
            if own.is_empty() {
                known.clear();
            }
            let code =
                known.entry((classes, bytemuck::cast_slice(probabilities))).or_insert_with(|| {
                    own.push((leaf as u32, all.vote(leaf as u32)));
                    own.len() - 1
                });
            u8::try_from(*code).ok()
        })?;
        Some(Self { coding, leaves })
    }
}

impl Sifted {
    /// None if the trees are too large for the sieve, or have more classes than there are codes.
    pub fn new(
        nodes: &NodeState,
        trees: &Trees,
        leaves: &Leaves,
        n_features: usize,
    ) -> Option<Self> {
        let input = |feature| Input { feature, gap: [f64::NAN; 2], rounds_to_float32: true };
        let inputs: Vec<_> = (0..n_features).map(input).collect();
        let (binners, tests) = bin_splits(nodes, trees, &inputs, |_| None);
        let sieve = Sieve::new(trees, &binners, &tests)?;
        let by_vote =
            Coding::new(&sieve, trees, |_, leaf| leaves.vote(leaf as u32).try_into().ok())?;
        let by_outcome = if leaves.is_crisp { None } else { Outcomes::new(&sieve, trees, leaves) };
        Some(Self { binners, sieve, by_vote, by_outcome })
    }

    /// Sets the outputs and returns true, unless that would take more than `most_cycles`.
    pub fn evaluate(
        &self,
        level: Level,
        rows: Matrix,
        (positions, leaves): (&[usize], &Leaves),
        most_cycles: usize,
        outputs: &mut Outputs,
    ) -> bool {
        let outcomes = match &self.by_outcome {
            _ if leaves.is_crisp || !outputs.wants_probabilities() => None,
            Some(outcomes) => Some(outcomes),
            None => return false,
        };
        let coding = outcomes.map_or(&self.by_vote, |outcomes| &outcomes.coding);
        if self.sieve.cycles(rows.n_rows()) + coding.cycles() > most_cycles {
            return false;
        }
        let mut block = dispatch!(level, simd => self.sieve.index(simd, &self.binners, rows));
        let mut codes = [[0; ROWS]; TOGETHER];
        for (first, members) in (0..).step_by(TOGETHER).zip(positions.chunks(TOGETHER)) {
            dispatch!(level, simd => for (at, codes) in codes[..members.len()].iter_mut().enumerate() {
                coding.find(simd, &mut block, first + at, codes);
            });
            let Some(outcomes) = outcomes else {
                report_votes(members, &codes, rows.n_rows(), outputs);
                continue;
            };
            for row in 0..rows.n_rows() {
                for ((&member, codes), own) in
                    members.iter().zip(&codes).zip(&outcomes.leaves[first..])
                {
                    let (leaf, vote) = own[usize::from(codes[row])];
                    outputs.set_vote(row, member, vote);
                    leaves.report(leaf, row, member, outputs);
                }
            }
        }
        true
    }
}

/// A vote has all of the probability, if that is wanted.
fn report_votes(members: &[usize], votes: &[Codes], n_rows: usize, outputs: &mut Outputs) {
    let Outputs { n_members, width, .. } = *outputs;
    for (row, out) in (0..n_rows.min(ROWS)).zip(outputs.votes.chunks_exact_mut(n_members)) {
        for (&member, votes) in members.iter().zip(votes) {
            out[member] = votes[row].into();
        }
        let out = &mut outputs.probabilities[row * width..][..width];
        if width > 0 {
            for (&member, votes) in members.iter().zip(votes) {
                out[usize::from(votes[row]) * n_members + member] = 1.0;
            }
        }
    }
}
