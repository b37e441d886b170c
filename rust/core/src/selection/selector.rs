//! The pipeline that every selection method shares.

use fearless_simd::dispatch;

use super::case::{Case, Decision};
use super::choice::{Choice, PRUNED};
use super::explanation::Explanation;
use super::profiles::{ProfileFinder, Profiles};
use super::pruning::{Shortcut, keep_border_crossers};
use super::queries::Queries;
use super::rules::{Material, Rule};
use super::set::{Reads, SelectionSet, contains};
use super::state::{SelectionSetState, SelectorState};
use super::vote::{Voting, vote};
use crate::members::{Class, Outputs, Pool};
use crate::memory::refill;
use crate::neighbours::{ListPlan, PACKET, RegionFinder, RegionShape, Regions};
use crate::simd::{Level, low_bits};
use crate::{Executor, Result, ensure};

pub struct Selector {
    pool: Pool,
    /// The width of the selection set, if there is one.
    n_features: Option<usize>,
    set: SelectionSet,
    regions: Regions,
    /// How many of the rows found make the region. The rest continue the ranking.
    region_len: usize,
    profiles: Profiles,
    shortcut: Option<Shortcut>,
    fire: bool,
    rule: Box<dyn Rule>,
    choice: Choice,
    voting: Voting,
    uses_probabilities: bool,
}

/// One thread's working memory.
struct Workspace<'a> {
    level: Level,
    outputs: Outputs,
    /// For a block that the pool evaluates in parts.
    more_outputs: Outputs,
    neighbours: RegionFinder<'a>,
    profiles: ProfileFinder<'a>,
    decision: Decision,
    /// The rows of the block that go through the stages.
    open_rows: Vec<usize>,
}

impl Selector {
    /// With `leave_one_out`, rows of the selection set can be kept out of their own regions.
    pub fn new(state: &SelectorState, leave_one_out: bool, executor: &Executor) -> Result<Self> {
        let (pool, reads) = (Pool::new(&state.pool)?, state.rule.reads());
        let (settings, spare) = (state.region.unwrap_or_default(), usize::from(leave_one_out));
        let (k, (ranking_depth, profile_depth)) =
            (settings.n_neighbors as usize, state.rule.depths());
        let mut set = SelectionSet::empty(pool.shape());
        let (mut rows, mut regions) = (None, Regions::default());
        if let Some(SelectionSetState { space, queries, labels }) = &state.selection_set {
            queries.rows.check_features(space.n_features())?;
            ensure!(queries.rows.n_rows() == labels.len(), "each row needs a label");
            set = SelectionSet::new(&pool, &queries.members(), labels, reads, executor)?;
            rows = Some((space, queries.rows));
            let (depth, labels) = match settings.balanced {
                true => (k, Some(&set.labels[..])),
                false => (k.max(ranking_depth), None),
            };
            let shape = RegionShape { depth, labels, spare, plan: state.region_lists.as_ref() };
            regions = Regions::new(space, queries.rows, shape, executor)?;
        }
        ensure!(
            rows.is_some() || (state.region.is_none() && reads == Reads::Hits),
            "this selector needs a selection set"
        );
        ensure!(state.region.is_none() || k > 0, "a region needs at least one neighbour");
        let profile_shape = RegionShape {
            depth: profile_depth,
            labels: None,
            spare,
            plan: state.profile_lists.as_ref(),
        };
        Ok(Self {
            n_features: rows.map(|(space, _)| space.n_features()),
            regions,
            region_len: if settings.balanced { usize::MAX } else { k },
            profiles: Profiles::new(&pool, &set, profile_shape, executor)?,
            shortcut: settings.shortcut,
            fire: settings.fire,
            rule: state.rule.build(&Material { rows, set: &set, executor })?,
            choice: state.choice,
            voting: state.voting,
            uses_probabilities: state.voting == Voting::Soft || reads == Reads::Probabilities,
            set,
            pool,
        })
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The state's `region_lists` and `profile_lists` that make this exact selector approximate.
    /// They reach `recall` for the rows of the `rare` classes, and for the others.
    pub fn plan_lists(
        &self,
        rare: &[bool],
        recall: f64,
        executor: &Executor,
    ) -> Result<[Option<ListPlan>; 2]> {
        ensure!(rare.len() == self.set.shape.n_classes, "each class is either rare or not");
        let rare: Vec<_> = self.set.labels.iter().map(|&label| rare[usize::from(label)]).collect();
        Ok([
            self.regions.plan(&rare, recall, executor)?,
            self.profiles.regions.plan(&rare, recall, executor)?,
        ])
    }

    /// Writes a row of class probabilities for each query.
    pub fn predict(
        &self,
        queries: &Queries,
        probabilities: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        let (n_classes, block) = (self.set.shape.n_classes, self.check(queries, executor)?);
        ensure!(
            probabilities.len() == queries.rows.n_rows() * n_classes,
            "the output has the wrong size"
        );
        self.run(
            queries,
            block,
            probabilities.chunks_mut(block * n_classes),
            executor,
            |work, queries, out| {
                if self.voting == Voting::Hard {
                    // No weights can change a unanimous hard vote, so such rows skip the search.
                    out.fill(0.0);
                    work.open_rows.retain(|&row| {
                        let votes = work.outputs.votes(row);
                        out[row * n_classes + usize::from(votes[0])] = 1.0;
                        !unanimous(votes)
                    });
                }
                self.visit(work, queries, &mut |row, case, decision| {
                    self.decide(
                        case,
                        queries.competence.map(|given| given.row(row)),
                        decision,
                        &mut out[row * n_classes..][..n_classes],
                    );
                });
            },
        )
    }

    pub fn explain(&self, queries: &Queries, executor: &Executor) -> Result<Explanation> {
        let block = self.check(queries, executor)?;
        let mut parts = Vec::new();
        parts.resize_with(queries.rows.n_rows().div_ceil(block), Explanation::default);
        self.run(queries, block, parts.iter_mut(), executor, |work, queries, part| {
            let mut probabilities = vec![0.0; self.set.shape.n_classes];
            self.visit(work, queries, &mut |row, case, decision| {
                self.decide(
                    case,
                    queries.competence.map(|given| given.row(row)),
                    decision,
                    &mut probabilities,
                );
                part.push(case, self.rule.evidence(case), decision, &probabilities);
            });
        })?;
        Ok(parts.into_iter().reduce(Explanation::append).unwrap_or_default())
    }

    /// The number of meta-features that the rule describes a member by.
    pub fn n_meta_features(&self) -> usize {
        self.rule.n_meta_features()
    }

    /// Writes the rule's meta-features by row, feature and member.
    pub fn meta_features(
        &self,
        queries: &Queries,
        levels: &mut [u8],
        executor: &Executor,
    ) -> Result<()> {
        let (width, block) =
            (self.n_meta_features() * self.set.shape.n_members, self.check(queries, executor)?);
        ensure!(
            width > 0 && levels.len() == queries.rows.n_rows() * width,
            "the output has the wrong size"
        );
        self.run(
            queries,
            block,
            levels.chunks_mut(block * width),
            executor,
            |work, queries, levels| {
                self.visit(work, queries, &mut |row, case, decision| {
                    self.rule.describe(case, decision);
                    levels[row * width..][..width].copy_from_slice(&decision.levels);
                });
            },
        )
    }

    /// Checks the queries, and returns the rows per block.
    fn check(&self, queries: &Queries, executor: &Executor) -> Result<usize> {
        let n_rows = queries.rows.n_rows();
        let (width, members) =
            (self.n_features.unwrap_or(queries.rows.n_cols()), queries.members());
        if queries.rows.n_cols() != width || !self.pool.checks(&members, queries.rows) {
            queries.rows.check_features(width)?;
        }
        ensure!(
            members.rows.n_rows() == n_rows,
            "the pool's first steps changed the number of rows"
        );
        self.pool.check(&members, self.uses_probabilities)?;
        ensure!(
            queries.regions.is_none_or(|(near, distances)| {
                (near.n_rows(), distances.n_rows(), distances.n_cols())
                    == (n_rows, n_rows, near.n_cols())
                    && near.values().iter().all(|row| (0..self.set.n_rows() as i64).contains(row))
                    && !distances
                        .values()
                        .iter()
                        .any(|&distance| distance < 0.0 || distance.is_infinite())
            }),
            "neighbors needs, for each row, rows of the selection set and as many finite, non-negative distances"
        );
        ensure!(
            queries.competence.is_none_or(|given| (given.n_rows(), given.n_cols())
                == (n_rows, self.set.shape.n_members)
                && given.values().iter().all(|value| value.abs() <= crate::matrix::MAX_MAGNITUDE)),
            "the competences must be finite, with a row for each query and a column for each member"
        );
        ensure!(
            queries.own_rows.is_none_or(|own| own.len() == n_rows),
            "each row needs its own place"
        );
        let block = match self.wants_large_blocks(n_rows) {
            true => executor.even_share(n_rows, self.packet().min(8 * self.most_pool_rows())),
            false => self.pool.block_rows(n_rows, self.uses_probabilities, executor.threads),
        };
        Ok(block.min(self.rule.most_rows_per_task()))
    }

    fn packet(&self) -> usize {
        self.regions.packet().max(self.profiles.regions.packet())
    }

    /// An approximate search is faster for more rows than the pool evaluates at a time.
    fn wants_large_blocks(&self, n_rows: usize) -> bool {
        self.packet() > PACKET && n_rows > PACKET
    }

    fn most_pool_rows(&self) -> usize {
        self.pool.block_rows(u32::MAX as usize, self.uses_probabilities, 1)
    }

    /// Evaluates the members on each block, then hands it to `finish` with its part of the output.
    fn run<T>(
        &self,
        queries: &Queries,
        block: usize,
        outputs: impl ExactSizeIterator<Item = T> + Send,
        executor: &Executor,
        finish: impl Fn(&mut Workspace, &Queries, T) + Sync,
    ) -> Result<()> {
        let level = executor.level;
        let workspace = || Workspace {
            level,
            outputs: Outputs::default(),
            more_outputs: Outputs::default(),
            neighbours: RegionFinder::new(&self.regions, level),
            profiles: ProfileFinder::new(&self.profiles, level),
            decision: Decision::default(),
            open_rows: Vec::new(),
        };
        let (part, probabilities) = (self.most_pool_rows(), self.uses_probabilities);
        let work = |work: &mut Workspace, (task, output): (usize, T)| {
            let queries =
                queries.slice(task * block..queries.rows.n_rows().min((task + 1) * block));
            let n_rows = queries.rows.n_rows();
            let members = |first: usize| queries.slice(first..n_rows.min(first + part)).members();
            self.pool.evaluate(level, &members(0), probabilities, &mut work.outputs);
            for first in (part..n_rows).step_by(part) {
                self.pool.evaluate(level, &members(first), probabilities, &mut work.more_outputs);
                work.outputs.append(&work.more_outputs);
            }
            work.open_rows.clear();
            work.open_rows.extend(0..n_rows);
            finish(work, &queries, output);
        };
        match self.wants_large_blocks(queries.rows.n_rows()) {
            true => executor.run_at_once(outputs.enumerate(), workspace, work),
            false => executor.run(outputs.enumerate(), workspace, work),
        }
    }

    /// Finds the regions of the open rows, and shows each row's case to `visitor`.
    fn visit(
        &self,
        work: &mut Workspace,
        queries: &Queries,
        visitor: &mut dyn FnMut(usize, &Case, &mut Decision),
    ) {
        let Workspace { level, outputs, neighbours, profiles, decision, open_rows, .. } = work;
        for packet in open_rows.chunks(self.packet()) {
            if queries.regions.is_none() {
                neighbours.search(packet.iter().map(|&row| queries.rows.row(row)));
            }
            profiles.search(outputs, packet);
            for (query, &row) in packet.iter().enumerate() {
                let own = queries.own_rows.map(|own| own[row]);
                let (ranking, region_len) = match queries.regions {
                    Some((near, distances)) => {
                        (neighbours.given(near.row(row), distances.row(row)), usize::MAX)
                    }
                    None => (neighbours.found(query, own), self.region_len),
                };
                let case = Case {
                    level: *level,
                    set: &self.set,
                    row: queries.rows.row(row),
                    votes: outputs.votes(row),
                    probabilities: outputs.probabilities(row),
                    region: &ranking[..region_len.min(ranking.len())],
                    ranking,
                    profiles: profiles.found(query, outputs.probabilities(row), own),
                };
                visitor(row, &case, decision);
            }
        }
    }

    /// The stages after the region, for one row.
    fn decide(
        &self,
        case: &Case,
        given: Option<&[f64]>,
        decision: &mut Decision,
        probabilities: &mut [f64],
    ) {
        let n_members = case.n_members();
        refill(&mut decision.competence, n_members, 0.0);
        decision.weights.resize(n_members, 0.0);
        decision.kept.clear();
        decision.by_neighbours = self.shortcut.is_some_and(|shortcut| {
            !unanimous(case.votes) && shortcut.settles(case, probabilities)
        });
        if decision.by_neighbours {
            return decision.weights.fill(0.0);
        }

        decision.eligible.clear();
        decision.eligible.extend((0..self.set.words()).map(|word| low_bits(n_members - 64 * word)));
        if self.fire {
            keep_border_crossers(case, decision);
        }
        match given {
            Some(given) => decision.competence.copy_from_slice(given),
            None => self.rule.assess(case, decision),
        }
        if self.fire {
            for (member, competence) in decision.competence.iter_mut().enumerate() {
                *competence =
                    if contains(&decision.eligible, member) { *competence } else { PRUNED };
            }
        }
        dispatch!(case.level, _ => {
            self.choice.weigh(case, decision);
            vote(case, &decision.weights, self.voting, probabilities);
        });
    }
}

fn unanimous(votes: &[Class]) -> bool {
    votes.iter().fold(0, |differences, vote| differences | (vote ^ votes[0])) == 0
}
