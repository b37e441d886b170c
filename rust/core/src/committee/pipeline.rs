//! One committee: its stages, and a tile of rows passing through them.

use fearless_simd::{Level, dispatch};
use serde::Deserialize;

use super::features::{FeatureState, Features};
use super::linear::{SumState, Sums};
use super::local::{Local, LocalState, Opinions};
use super::members::{Member, MemberState};
use super::planes::{Planes, plane_len};
use super::region::{Region, RegionState};
use super::stack::{Stack, StackState, weighted_mean};
use super::trees::TreeWorkspace;
use crate::boosting::TILE;
use crate::neighbours::{Near, PACKET, RegionFinder};
use crate::{Executor, Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommitteeState<'a> {
    #[serde(borrow)]
    features: FeatureState<'a>,
    members: Vec<MemberState<'a>>,
    stack: StackState<'a>,
    /// From features to the points between which distance is measured.
    axes: SumState<'a>,
    region: RegionState<'a>,
    /// Without it, the region serves explanations only.
    local: Option<LocalState<'a>>,
}

pub struct Committee {
    pub(super) features: Features,
    pub(super) members: Vec<Member>,
    pub(super) stack: Stack,
    axes: Sums,
    region: Region,
    local: Option<Local>,
    n_outputs: usize,
}

/// One thread's memory.
pub(super) struct Workspace<'a> {
    level: Level,
    pub plane_len: usize,
    /// The features, and then each member's scores.
    pub planes: Vec<f32>,
    points: Vec<f32>,
    points_by_row: Vec<f64>,
    pub trees: TreeWorkspace,
    finder: Option<RegionFinder<'a>>,
    /// The rows to search for, and whether each is contested.
    searched: Vec<(usize, bool)>,
    opinions: Opinions,
}

/// Why a committee decided as it did. Each array has one run per row.
#[derive(Default)]
pub struct Findings {
    pub scores: Vec<f64>,
    pub weights: Vec<f64>,
    /// A region that is short of rows is padded with −1.
    pub neighbours: Vec<i64>,
    pub distances: Vec<f64>,
}

impl Committee {
    pub fn new(state: &CommitteeState, n_columns: usize, executor: &Executor) -> Result<Self> {
        let features = Features::new(&state.features, n_columns)?;
        let axes = Sums::new(&state.axes, features.n_features())?;
        let (mut members, mut n_inputs) = (Vec::new(), features.n_features());
        for member in &state.members {
            let member = Member::new(member, n_inputs, axes.n_outputs())?;
            n_inputs += member.n_outputs();
            members.push(member);
        }
        let n_outputs = members.first().map_or(0, Member::n_outputs);
        let region = Region::new(&state.region, n_outputs, false, executor)?;
        ensure!(
            members.iter().all(|member| member.n_outputs() == n_outputs)
                && region.n_axes() == axes.n_outputs(),
            "the members and the region differ in their outputs or axes"
        );
        let local = (state.local.as_ref())
            .map(|local| Local::new(local, &region, members.len() + 1, n_outputs));
        let stack = Stack::new(&state.stack, members.len(), n_outputs)?;
        Ok(Self { features, members, stack, axes, local: local.transpose()?, region, n_outputs })
    }

    pub fn n_columns(&self) -> usize {
        self.features.n_columns()
    }

    pub fn n_outputs(&self) -> usize {
        self.n_outputs
    }

    /// For tiles of at most `n_rows` rows.
    pub(super) fn workspace(&self, level: Level, n_rows: usize) -> Workspace<'_> {
        let (len, n_outputs) = (plane_len(n_rows), self.n_outputs);
        let n_members = self.members.len() + usize::from(self.local.is_some());
        Workspace {
            level,
            plane_len: len,
            planes: vec![0.0; (self.features.n_features() + self.members.len() * n_outputs) * len],
            points: vec![0.0; self.axes.n_outputs() * len],
            points_by_row: Vec::new(),
            trees: TreeWorkspace::default(),
            finder: None,
            searched: Vec::new(),
            opinions: Opinions {
                scores: vec![0.0; n_members * n_outputs],
                weights: vec![0.0; n_members],
                evidence: vec![0.0; self.region.n_kinds() * n_outputs],
            },
        }
    }

    /// Writes the scores of at most a tile of checked rows, row after row.
    ///
    /// With `findings`, every row is searched for, though only contested ones are corrected.
    pub(super) fn judge<'a>(
        &'a self,
        rows: Matrix,
        scores: &mut [f64],
        work: &mut Workspace<'a>,
        mut findings: Option<&mut Findings>,
    ) {
        self.score_members(rows, work);
        let (len, n_outputs) = (work.plane_len, self.n_outputs);
        let by_member = Planes { values: &work.planes[self.features.n_features() * len..], len };
        work.searched.clear();
        for (row, scores) in scores.chunks_exact_mut(n_outputs).enumerate() {
            let mut contested = false;
            for (output, score) in scores.iter_mut().enumerate() {
                let own = |member| by_member.get(member * n_outputs + output)[row];
                let mean = weighted_mean(&self.stack.weights, own);
                *score = self.stack.line.at(output, mean);
                if let (0, Some(local)) = (output, &self.local) {
                    contested = local.contested.contains(&mean);
                }
            }
            if contested || findings.is_some() {
                work.searched.push((row, contested));
            }
        }

        for packet in work.searched.chunks(PACKET) {
            work.points_by_row.clear();
            for &(row, _) in packet {
                let point = work.points[row..].iter().step_by(len);
                work.points_by_row.extend(point.map(|&value| f64::from(value)));
            }
            let finder = work.finder.get_or_insert_with(|| self.region.finder(work.level));
            finder.search(work.points_by_row.chunks_exact(self.axes.n_outputs()));
            for (query, &(row, contested)) in packet.iter().enumerate() {
                let (near, opinions) = (finder.found(query, None), &mut work.opinions);
                let asked = by_member.values[row..].iter().step_by(len);
                opinions.scores.fill(f32::NAN);
                opinions.scores.iter_mut().zip(asked).for_each(|(out, &score)| *out = score);
                if let (true, Some(local)) = (contested, &self.local) {
                    let scores = &mut scores[row * n_outputs..][..n_outputs];
                    local.correct(&self.region, near, opinions, scores);
                } else {
                    opinions.weights.fill(0.0);
                    opinions.weights[..self.members.len()].copy_from_slice(&self.stack.weights);
                }
                if let Some(findings) = &mut findings {
                    findings.push(opinions, near, self.region.size());
                }
            }
        }
    }

    fn score_members(&self, rows: Matrix, work: &mut Workspace) {
        let (len, n_features) = (work.plane_len, self.features.n_features());
        dispatch!(work.level, _ => {
            for (feature, plane) in work.planes.chunks_mut(len).take(n_features).enumerate() {
                self.features.derive(feature, rows, plane);
            }
            self.axes.score(Planes { values: &work.planes, len }, &mut work.points);
        });
        for (position, member) in self.members.iter().enumerate() {
            let n_inputs = n_features + position * self.n_outputs;
            let (inputs, rest) = work.planes.split_at_mut(n_inputs * len);
            let planes = [&*inputs, &work.points].map(|values| Planes { values, len });
            let outputs = &mut rest[..self.n_outputs * len];
            member.score(work.level, planes, rows.n_rows(), outputs, &mut work.trees);
        }
    }

    pub fn explain(&self, rows: Matrix, executor: &Executor) -> Result<Findings> {
        rows.check_features(self.n_columns())?;
        let (n_rows, level) = (rows.n_rows(), executor.level);
        let mut tiles: Vec<_> = (0..n_rows.div_ceil(TILE)).map(|_| Findings::default()).collect();
        executor.run(
            tiles.iter_mut().enumerate(),
            || self.workspace(level, n_rows),
            |work, (tile, found)| {
                let rows = rows.slice(tile * TILE..n_rows.min((tile + 1) * TILE));
                let mut scores = vec![0.0; rows.n_rows() * self.n_outputs];
                self.judge(rows, &mut scores, work, Some(found));
            },
        )?;
        let mut all = Findings::default();
        for tile in tiles {
            all.scores.extend(tile.scores);
            all.weights.extend(tile.weights);
            all.neighbours.extend(tile.neighbours);
            all.distances.extend(tile.distances);
        }
        Ok(all)
    }
}

impl Findings {
    fn push(&mut self, opinions: &Opinions, near: &[Near], region_size: usize) {
        let total: f64 = opinions.weights.iter().sum();
        self.scores.extend(opinions.scores.iter().map(|&score| f64::from(score)));
        self.weights.extend(opinions.weights.iter().map(|weight| weight / total));
        for place in 0..region_size {
            self.neighbours.push(near.get(place).map_or(-1, |near| near.row as i64));
            self.distances.push(near.get(place).map_or(f64::NAN, |near| near.distance));
        }
    }
}
