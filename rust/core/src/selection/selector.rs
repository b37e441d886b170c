//! The pipeline that every selection method shares.

use std::sync::Arc;

use fearless_simd::dispatch;

use super::batch::Batch;
use super::case::{Case, Verdict, refill};
use super::choice::{Choice, PRUNED};
use super::explanation::Explanation;
use super::pruning::{Shortcut, keep_border_crossers};
use super::region::{RegionFinder, Regions, profile_len};
use super::rules::{Material, RULES, Rule};
use super::set::{Reads, SelectionSet, contains};
use super::settings::Settings;
use super::vote::vote;
use crate::geometry::Space;
use crate::members::{Class, Outputs, Pool};
use crate::neighbours::PACKET;
use crate::simd::{Level, low_bits};
use crate::{Executor, Result, ensure};

pub struct Selector {
    pool: Arc<Pool>,
    n_features: usize,
    set: SelectionSet,
    regions: Regions,
    /// How many of the rows found make the region. The rest continue the ranking.
    region_len: usize,
    profiles: Regions,
    shortcut: Option<Shortcut>,
    fire: bool,
    rule: Box<dyn Rule>,
    choice: Choice,
    soft: bool,
    uses_probabilities: bool,
}

/// One thread's working memory.
struct Workspace<'a> {
    level: Level,
    outputs: Outputs,
    neighbours: RegionFinder<'a>,
    profiles: RegionFinder<'a>,
    verdict: Verdict,
    /// The rows of the block that go through the stages.
    open_rows: Vec<usize>,
}

impl Selector {
    /// `rows` and `labels` are the selection set.
    pub fn new(
        pool: Arc<Pool>,
        space: &Space,
        rows: &Batch,
        labels: &[i64],
        settings: &Settings,
        executor: &Executor,
    ) -> Result<Self> {
        rows.rows.check_features(space.n_features())?;
        ensure!(rows.rows.n_rows() == labels.len(), "the selection set needs a label for each row");
        let (reads, build_rule) = settings.one_of("rule", RULES)?;
        let (k, profile_depth) = (settings.count("n_neighbors")?, settings.count("profile_depth")?);
        ensure!(
            profile_depth == 0 || reads == Reads::Probabilities,
            "output profiles need probabilities"
        );
        let set = SelectionSet::new(&pool, &rows.members, labels, reads, executor)?;

        let spare = usize::from(settings.flag("leave_one_out")?);
        let (regions, region_len) = if k > 0 && settings.flag("balanced_region")? {
            (Regions::balanced(space, rows.rows, &set, k, spare, executor)?, usize::MAX)
        } else {
            (
                Regions::nearest(
                    space,
                    rows.rows,
                    k.max(settings.count("ranking_depth")?),
                    spare,
                    executor,
                )?,
                k,
            )
        };
        let shortcut = match settings.count("hardness_neighbors")? {
            0 => None,
            n_neighbours => {
                Some(Shortcut { n_neighbours, hardness: settings.number("hardness_threshold")? })
            }
        };
        let soft = settings.flag("soft")?;
        Ok(Self {
            pool,
            n_features: space.n_features(),
            regions,
            region_len,
            profiles: Regions::profiles(&set, profile_depth, spare, executor)?,
            shortcut,
            fire: settings.flag("fire")?,
            rule: build_rule(&Material { settings, space, rows: rows.rows, set: &set, executor })?,
            choice: Choice::new(settings)?,
            soft,
            uses_probabilities: soft || reads == Reads::Probabilities,
            set,
        })
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Writes a row of class probabilities for each row of the batch.
    pub fn predict(
        &self,
        batch: &Batch,
        probabilities: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        let (n_classes, block) = (self.set.shape.n_classes, self.check(batch, executor)?);
        ensure!(
            probabilities.len() == batch.rows.n_rows() * n_classes,
            "the output has the wrong size"
        );
        self.run(
            batch,
            block,
            probabilities.chunks_mut(block * n_classes),
            executor,
            |work, batch, out| {
                if !self.soft {
                    // No weights can change a unanimous hard vote, so such rows skip the search.
                    out.fill(0.0);
                    work.open_rows.retain(|&row| {
                        let votes = work.outputs.votes(row);
                        out[row * n_classes + usize::from(votes[0])] = 1.0;
                        !unanimous(votes)
                    });
                }
                self.visit(work, batch, &mut |row, case, verdict| {
                    self.decide(
                        case,
                        batch.competence.map(|given| given.row(row)),
                        verdict,
                        &mut out[row * n_classes..][..n_classes],
                    );
                });
            },
        )
    }

    pub fn explain(&self, batch: &Batch, executor: &Executor) -> Result<Explanation> {
        let block = self.check(batch, executor)?;
        let mut parts = Vec::new();
        parts.resize_with(batch.rows.n_rows().div_ceil(block), Explanation::default);
        self.run(batch, block, parts.iter_mut(), executor, |work, batch, part| {
            let mut probabilities = vec![0.0; self.set.shape.n_classes];
            self.visit(work, batch, &mut |row, case, verdict| {
                self.decide(
                    case,
                    batch.competence.map(|given| given.row(row)),
                    verdict,
                    &mut probabilities,
                );
                part.push(case, self.rule.evidence(case), verdict, &probabilities);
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
        batch: &Batch,
        levels: &mut [u8],
        executor: &Executor,
    ) -> Result<()> {
        let (width, block) =
            (self.n_meta_features() * self.set.shape.n_members, self.check(batch, executor)?);
        ensure!(
            width > 0 && levels.len() == batch.rows.n_rows() * width,
            "the output has the wrong size"
        );
        self.run(batch, block, levels.chunks_mut(block * width), executor, |work, batch, levels| {
            self.visit(work, batch, &mut |row, case, verdict| {
                self.rule.describe(case, verdict);
                levels[row * width..][..width].copy_from_slice(&verdict.levels);
            });
        })
    }

    /// Checks a batch, and returns the rows per block.
    fn check(&self, batch: &Batch, executor: &Executor) -> Result<usize> {
        let n_rows = batch.rows.n_rows();
        if batch.rows.n_cols() != self.n_features || !self.pool.checks(&batch.members, batch.rows) {
            batch.rows.check_features(self.n_features)?;
        }
        ensure!(
            batch.members.rows.n_rows() == n_rows,
            "the pool's first steps changed the number of rows"
        );
        self.pool.check(&batch.members, self.uses_probabilities)?;
        ensure!(
            batch.regions.is_none_or(|(near, distances)| {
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
            batch.competence.is_none_or(|given| (given.n_rows(), given.n_cols())
                == (n_rows, self.set.shape.n_members)
                && given.values().iter().all(|value| value.abs() <= crate::matrix::MAX_MAGNITUDE)),
            "the competences must be finite, with a row for each query and a column for each member"
        );
        ensure!(
            batch.own_rows.is_none_or(|own| own.len() == n_rows),
            "each row needs its own place"
        );
        let block = self.pool.block_rows(n_rows, self.uses_probabilities, executor.threads);
        Ok(block.min(self.rule.most_rows_per_task()))
    }

    /// Evaluates the members on each block, then hands it to `finish` with its part of the output.
    fn run<T>(
        &self,
        batch: &Batch,
        block: usize,
        outputs: impl ExactSizeIterator<Item = T> + Send,
        executor: &Executor,
        finish: impl Fn(&mut Workspace, &Batch, T) + Sync,
    ) -> Result<()> {
        let level = executor.level;
        let workspace = || Workspace {
            level,
            outputs: Outputs::default(),
            neighbours: RegionFinder::new(&self.regions, level),
            profiles: RegionFinder::new(&self.profiles, level),
            verdict: Verdict::default(),
            open_rows: Vec::new(),
        };
        executor.run(outputs.enumerate(), workspace, |work, (task, output)| {
            let batch = batch.slice(task * block..batch.rows.n_rows().min((task + 1) * block));
            self.pool.evaluate(level, &batch.members, self.uses_probabilities, &mut work.outputs);
            work.open_rows.clear();
            work.open_rows.extend(0..batch.rows.n_rows());
            finish(work, &batch, output);
        })
    }

    /// Finds the regions of the open rows, and shows each row's case to `visitor`.
    fn visit(
        &self,
        work: &mut Workspace,
        batch: &Batch,
        visitor: &mut dyn FnMut(usize, &Case, &mut Verdict),
    ) {
        let Workspace { level, outputs, neighbours, profiles, verdict, open_rows } = work;
        for packet in open_rows.chunks(PACKET) {
            if batch.regions.is_none() {
                neighbours.search(packet.iter().map(|&row| batch.rows.row(row)));
            }
            profiles.search(
                packet
                    .iter()
                    .map(|&row| &outputs.probabilities(row)[..profile_len(self.set.shape)]),
            );
            for (query, &row) in packet.iter().enumerate() {
                let own = batch.own_rows.map(|own| own[row]);
                let (ranking, region_len) = match batch.regions {
                    Some((near, distances)) => {
                        (neighbours.given(near.row(row), distances.row(row)), usize::MAX)
                    }
                    None => (neighbours.found(query, own), self.region_len),
                };
                let case = Case {
                    level: *level,
                    set: &self.set,
                    row: batch.rows.row(row),
                    votes: outputs.votes(row),
                    probabilities: outputs.probabilities(row),
                    region: &ranking[..region_len.min(ranking.len())],
                    ranking,
                    profiles: profiles.found(query, own),
                };
                visitor(row, &case, verdict);
            }
        }
    }

    /// The stages after the region, for one row.
    fn decide(
        &self,
        case: &Case,
        given: Option<&[f64]>,
        verdict: &mut Verdict,
        probabilities: &mut [f64],
    ) {
        let n_members = case.n_members();
        refill(&mut verdict.competence, n_members, 0.0);
        verdict.weights.resize(n_members, 0.0);
        verdict.kept.clear();
        verdict.by_neighbours = self.shortcut.is_some_and(|shortcut| {
            !unanimous(case.votes) && shortcut.settles(case, probabilities)
        });
        if verdict.by_neighbours {
            return verdict.weights.fill(0.0);
        }

        verdict.eligible.clear();
        verdict.eligible.extend((0..self.set.words()).map(|word| low_bits(n_members - 64 * word)));
        if self.fire {
            keep_border_crossers(case, verdict);
        }
        match given {
            Some(given) => verdict.competence.copy_from_slice(given),
            None => self.rule.assess(case, verdict),
        }
        if self.fire {
            for (member, competence) in verdict.competence.iter_mut().enumerate() {
                *competence =
                    if contains(&verdict.eligible, member) { *competence } else { PRUNED };
            }
        }
        dispatch!(case.level, _ => {
            self.choice.weigh(case, verdict);
            vote(case, &verdict.weights, self.soft, probabilities);
        });
    }
}

fn unanimous(votes: &[Class]) -> bool {
    votes.iter().fold(0, |differences, vote| differences | (vote ^ votes[0])) == 0
}
