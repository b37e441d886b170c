//! The selection set: labelled rows, and how each member does on them.

use crate::members::{Class, MemberInput, Outputs, Pool, PoolShape};
use crate::state::indices;
use crate::{Executor, Result, ensure};

/// Which of the members' outputs on the selection set a rule reads, besides their hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Hits,
    Votes,
    Probabilities,
}

pub struct SelectionSet {
    pub shape: PoolShape,
    pub labels: Vec<Class>,
    /// For each row, the set of members that label it correctly.
    hits: Vec<u64>,
    votes: Vec<Class>,
    probabilities: Vec<f64>,
}

impl SelectionSet {
    pub fn new(
        pool: &Pool,
        input: &MemberInput,
        labels: &[i64],
        reads: Reads,
        executor: &Executor,
    ) -> Result<Self> {
        let (shape, n_rows, level) = (pool.shape(), input.rows.n_rows(), executor.level);
        let PoolShape { n_members, n_classes, .. } = shape;
        ensure!(
            n_rows > 0 && labels.len() == n_rows,
            "the selection set needs rows, and a label for each"
        );
        let labels: Vec<Class> = indices(labels, n_classes, "a label")?
            .into_iter()
            .map(|label| label as Class)
            .collect();
        let (words, with_probabilities) = (n_members.div_ceil(64), reads == Reads::Probabilities);
        pool.check(input, with_probabilities)?;

        let mut hits = crate::zeros(n_rows * words)?;
        let mut votes = crate::zeros(if reads == Reads::Hits { 0 } else { n_rows * n_members })?;
        let mut probabilities =
            crate::zeros(usize::from(with_probabilities) * n_rows * n_members * n_classes)?;
        let block = pool.block_rows(n_rows, with_probabilities, executor.threads);
        let mut vote_blocks = votes.chunks_mut(block * n_members);
        let mut probability_blocks = probabilities.chunks_mut(block * n_members * n_classes);
        let tasks = hits.chunks_mut(block * words).enumerate();
        let tasks = tasks.map(|(task, hits)| {
            (task * block, hits, vote_blocks.next(), probability_blocks.next())
        });
        executor.run(tasks, Outputs::default, |outputs, (first, hits, votes, probabilities)| {
            pool.evaluate(
                level,
                &input.slice(first..n_rows.min(first + block)),
                with_probabilities,
                outputs,
            );
            for (row, hits) in hits.chunks_exact_mut(words).enumerate() {
                for (word, votes) in hits.iter_mut().zip(outputs.votes(row).chunks(64)) {
                    *word = votes
                        .iter()
                        .rfold(0, |word, &vote| word << 1 | u64::from(vote == labels[first + row]));
                }
            }
            if let Some(votes) = votes {
                votes.copy_from_slice(outputs.all_votes());
            }
            if let Some(probabilities) = probabilities {
                probabilities.copy_from_slice(outputs.all_probabilities());
            }
        })?;
        Ok(Self { shape, labels, hits, votes, probabilities })
    }

    /// For a selector that chose its members at fit.
    pub fn empty(shape: PoolShape) -> Self {
        Self { shape, labels: vec![], hits: vec![], votes: vec![], probabilities: vec![] }
    }

    pub fn n_rows(&self) -> usize {
        self.labels.len()
    }

    /// The words in a set of members.
    #[inline(always)]
    pub fn words(&self) -> usize {
        self.shape.n_members.div_ceil(64)
    }

    #[inline(always)]
    pub fn hits(&self, row: usize) -> &[u64] {
        &self.hits[row * self.words()..][..self.words()]
    }

    #[inline(always)]
    pub fn votes(&self, row: usize) -> &[Class] {
        &self.votes[row * self.shape.n_members..][..self.shape.n_members]
    }

    /// One run of members for each class.
    #[inline(always)]
    pub fn probabilities(&self, row: usize) -> &[f64] {
        let width = self.shape.n_members * self.shape.n_classes;
        &self.probabilities[row * width..][..width]
    }

    /// Each member's probability for the row's true class.
    #[inline(always)]
    pub fn support(&self, row: usize) -> &[f64] {
        &self.probabilities(row)[usize::from(self.labels[row]) * self.shape.n_members..]
            [..self.shape.n_members]
    }
}

/// Whether `member` is in a set of members.
#[inline(always)]
pub fn contains(members: &[u64], member: usize) -> bool {
    members[member / 64] >> (member % 64) & 1 == 1
}
