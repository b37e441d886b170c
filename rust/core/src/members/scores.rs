//! Members that give scores, such as log odds, from which their votes and probabilities follow.

use std::ops::Range;

use serde::Deserialize;

use super::group::PoolShape;
use super::outputs::{Class, Outputs, first_largest};
use crate::state::{Vector, indices, runs};
use crate::{Result, ensure};

/// A member has one score for each of its classes, or a single score if it has two classes.
/// Above zero, a single score stands for the second class.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoreState<'a> {
    #[serde(borrow)]
    pub members: Vector<'a, i64>,
    /// How each member turns scores into probabilities.
    pub links: Vec<Link>,
    pub score_offsets: Vector<'a, i64>,
    pub class_offsets: Vector<'a, i64>,
    pub classes: Vector<'a, i64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The member has no probabilities, and its vote stands in for them.
    None,
    /// One logistic curve per score, normalised.
    Logistic,
    Softmax,
    /// Scores clipped to [−1, 1] and mapped onto [0, 1], normalised.
    Huber,
}

struct Member {
    link: Link,
    scores: Range<usize>,
    classes: Vec<Class>,
}

pub(super) struct ScoredMembers {
    pub positions: Vec<usize>,
    members: Vec<Member>,
    /// Position, score and the two classes of each member with a single score.
    two_class: Vec<(u32, u32, [Class; 2])>,
}

impl ScoredMembers {
    pub fn new(state: &ScoreState, n_scores: usize, shape: PoolShape) -> Result<Self> {
        let positions = indices(&state.members, shape.n_members, "a member's position")?;
        let classes = indices(&state.classes, shape.n_classes, "a member's class")?;
        let count = positions.len();
        ensure!(count > 0 && state.links.len() == count, "each member needs a link");
        let score_runs = runs(&state.score_offsets, count, n_scores)?;
        let class_runs = runs(&state.class_offsets, count, classes.len())?;
        let (mut members, mut two_class) = (Vec::new(), Vec::new());
        for (((scores, own), &link), &position) in
            score_runs.into_iter().zip(class_runs).zip(&state.links).zip(&positions)
        {
            ensure!(own.len() == scores.len().max(2), "a member's scores and classes differ");
            let classes: Vec<Class> = classes[own].iter().map(|&class| class as Class).collect();
            if scores.len() == 1 {
                two_class.push((position as u32, scores.start as u32, [classes[0], classes[1]]));
            }
            members.push(Member { link, scores, classes });
        }
        Ok(Self { positions, members, two_class })
    }

    pub fn is_crisp(&self) -> bool {
        self.members.iter().all(|member| matches!(member.link, Link::None))
    }

    /// Sets the outputs for one row from its scores, which it overwrites.
    pub fn report(&self, scores: &mut [f64], row: usize, outputs: &mut Outputs) {
        let votes = &mut outputs.votes[row * outputs.n_members..][..outputs.n_members];
        for (position, score, classes) in &self.two_class {
            votes[*position as usize] = classes[usize::from(scores[*score as usize] > 0.0)];
        }
        if self.two_class.len() == self.members.len() && !outputs.wants_probabilities() {
            return;
        }
        for (member, &position) in self.members.iter().zip(&self.positions) {
            let scores = &mut scores[member.scores.clone()];
            if scores.len() > 1 {
                outputs.set_vote(row, position, member.classes[first_largest(scores)]);
            }
            if outputs.wants_probabilities() {
                member.report_probabilities(scores, row, position, outputs);
            }
        }
    }
}

impl Member {
    fn report_probabilities(
        &self,
        scores: &mut [f64],
        row: usize,
        position: usize,
        outputs: &mut Outputs,
    ) {
        let largest = scores[first_largest(scores)];
        let single = scores.len() == 1;
        for score in scores.iter_mut() {
            *score = match self.link {
                Link::None => {
                    return outputs.set_probability(
                        row,
                        position,
                        outputs.votes(row)[position].into(),
                        1.0,
                    );
                }
                Link::Softmax if !single => (*score - largest).exp(),
                Link::Softmax | Link::Logistic => 1.0 / (1.0 + (-*score).exp()),
                Link::Huber => (score.clamp(-1.0, 1.0) + 1.0) / 2.0,
            };
        }
        if single {
            outputs.set_probability(row, position, self.classes[0].into(), 1.0 - scores[0]);
            return outputs.set_probability(row, position, self.classes[1].into(), scores[0]);
        }
        let total: f64 = scores.iter().sum();
        for (&class, score) in self.classes.iter().zip(scores.iter()) {
            let probability = if total > 0.0 { score / total } else { 1.0 / scores.len() as f64 };
            outputs.set_probability(row, position, class.into(), probability);
        }
    }
}
