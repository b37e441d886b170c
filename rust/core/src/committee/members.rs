//! The kinds of member that score a row without a search.

use fearless_simd::{Level, dispatch};
use serde::Deserialize;

use super::kernel::{KernelMember, KernelState};
use super::linear::{SumState, Sums};
use super::planes::Planes;
use super::trees::{TreeMember, TreeState, TreeWorkspace};
use crate::{Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemberState<'a> {
    #[expect(dead_code, reason = "only explanations read it")]
    name: &'a str,
    #[serde(borrow)]
    scorer: Scorer<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scorer<'a> {
    #[serde(borrow)]
    Linear(SumState<'a>),
    Trees(Box<TreeState<'a>>),
    Kernel(KernelState<'a>),
}

/// A member's inputs are the features, followed by the scores of the members before it.
pub enum Member {
    Linear(Sums),
    Trees(Box<TreeMember>),
    /// It reads a row's point instead.
    Kernel(KernelMember),
}

impl Member {
    pub fn new(state: &MemberState, n_inputs: usize, n_axes: usize) -> Result<Self> {
        Ok(match &state.scorer {
            Scorer::Linear(sums) => Self::Linear(Sums::new(sums, n_inputs)?),
            Scorer::Trees(trees) => Self::Trees(TreeMember::new(trees, n_inputs)?.into()),
            Scorer::Kernel(kernel) => {
                let kernel = KernelMember::new(kernel)?;
                ensure!(kernel.n_axes() == n_axes, "the kernel has the wrong number of axes");
                Self::Kernel(kernel)
            }
        })
    }

    pub fn n_outputs(&self) -> usize {
        match self {
            Self::Linear(sums) => sums.n_outputs(),
            Self::Trees(trees) => trees.n_outputs(),
            Self::Kernel(_) => 1,
        }
    }

    /// Writes a plane for each output.
    pub fn score(
        &self,
        level: Level,
        [inputs, points]: [Planes; 2],
        n_rows: usize,
        outputs: &mut [f32],
        work: &mut TreeWorkspace,
    ) {
        match self {
            Self::Linear(sums) => dispatch!(level, _ => sums.score(inputs, outputs)),
            Self::Trees(trees) => {
                dispatch!(level, simd => trees.score(simd, inputs, n_rows, outputs, work));
            }
            Self::Kernel(kernel) => dispatch!(level, simd => kernel.score(simd, points, outputs)),
        }
    }
}
