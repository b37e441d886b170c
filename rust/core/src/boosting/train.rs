//! Boosting several members on several folds at once.
//!
//! Each pair of a member and a fold is a task. All tasks advance a few rounds, and then each
//! member's loss is summed over the held-out rows of all its folds. That sum decides when the
//! member stops, which is steadier than one fold's loss and flatters the held-out scores less.

use std::sync::Mutex;

use fearless_simd::{Level, dispatch, prelude::*};

use super::bins::{BinnedTable, TILE};
use super::forest::{Forest, ForestState};
use super::grow::Grower;
use super::loss::{Odds, Targets};
use super::sample::{Derivatives, Sample};
use super::settings::Settings;
use super::tree::{MAX_LEAVES, find_leaves};
use crate::random::Random;
use crate::{Executor, Result, ensure};

/// The rounds between two looks at the held-out loss.
const STAGE: usize = 16;
/// Covers are counted on about this many rows.
const COVER_ROWS: usize = 4096;

/// What to learn. Each slice has an entry for each row of the table.
pub struct Problem<'a> {
    pub table: &'a BinnedTable,
    pub labels: &'a [u16],
    pub n_classes: usize,
    pub weights: &'a [f32],
    /// Model `k` holds out the rows of fold `k`. A row of a fold past `n_folds` is never held out.
    pub folds: &'a [u8],
    pub n_folds: usize,
}

/// One trained member.
pub struct Boosted {
    /// The mean of the folds' models. It has one output for two classes, or one for each class.
    pub forest: ForestState,
    /// Each row's outputs from the model that held it out, or NaN.
    pub held_out: Vec<f32>,
    /// How much the splits on each feature lowered the loss.
    pub gains: Vec<f64>,
}

/// One thread's memory for growing a tree.
#[derive(Default)]
struct Workspace {
    derivatives: Derivatives,
    sample: Sample,
    grower: Grower,
    leaves: Vec<u8>,
}

/// One member's model for one fold.
struct Task<'a> {
    settings: &'a Settings,
    targets: Targets<'a>,
    held_out_rows: &'a [u32],
    random: Random,
    odds: Odds,
    forest: ForestState,
    split_gains: Vec<f32>,
    held_out_loss: f64,
}

struct Member<'a> {
    tasks: Vec<Task<'a>>,
    first_loss: Option<f64>,
    best_loss: f64,
    best_rounds: usize,
    stopped: bool,
}

/// Trains a member for each of `settings`. `report` hears the number of rounds after each stage,
/// and may end the training with an error.
pub fn train<'a>(
    problem: &Problem,
    settings: &'a [Settings],
    executor: &Executor,
    report: &dyn Fn(usize) -> Result<()>,
) -> Result<Vec<Boosted>> {
    problem.check()?;
    settings.iter().try_for_each(Settings::check)?;
    let (n_padded, base) = (problem.table.n_padded_rows(), problem.base_scores());
    let mut labels = problem.labels.to_vec();
    labels.resize(n_padded, 0);
    let folds: Vec<_> = (0..problem.n_folds).map(|fold| problem.hold_out(fold)).collect();
    let start = |settings: &'a Settings| {
        let mut seeds = Random(settings.seed);
        let tasks = folds.iter().map(|(weights, held_out_rows)| Task {
            settings,
            targets: Targets { labels: &labels, weights },
            held_out_rows,
            random: Random(seeds.next()),
            odds: Odds::new(&base, n_padded),
            forest: ForestState { base: base.clone(), ..ForestState::default() },
            split_gains: Vec::new(),
            held_out_loss: 0.0,
        });
        Member {
            tasks: tasks.collect(),
            first_loss: None,
            best_loss: f64::INFINITY,
            best_rounds: 0,
            stopped: false,
        }
    };
    let mut members: Vec<Member> = settings.iter().map(start).collect();

    let (level, workspaces, mut rounds) = (executor.level, Mutex::new(Vec::new()), 0);
    while members.iter().any(|member| !member.stopped) {
        rounds += STAGE;
        let running = members.iter_mut().filter(|member| !member.stopped);
        let tasks: Vec<_> = running.flat_map(|member| &mut member.tasks).collect();
        executor.run_long(tasks.into_iter(), |task| {
            let spare = workspaces.lock().ok().and_then(|mut spare| spare.pop());
            let mut workspace = spare.unwrap_or_default();
            task.advance(level, problem, rounds, &mut workspace);
            if let Ok(mut spare) = workspaces.lock() {
                spare.push(workspace);
            }
        })?;
        members.iter_mut().filter(|member| !member.stopped).for_each(Member::judge);
        report(rounds)?;
        if (executor.interrupted)() {
            return Err(crate::Error::Interrupted);
        }
    }
    members.into_iter().map(|member| member.finish(problem, executor)).collect()
}

impl Problem<'_> {
    fn check(&self) -> Result<()> {
        ensure!(
            [self.labels.len(), self.weights.len(), self.folds.len()] == [self.table.n_rows(); 3],
            "each row needs a label, a weight and a fold"
        );
        ensure!(
            (2..=usize::from(u16::MAX)).contains(&self.n_classes)
                && self.labels.iter().all(|&label| usize::from(label) < self.n_classes)
                && (1..=usize::from(u8::MAX)).contains(&self.n_folds)
                && self.weights.iter().all(|weight| (0.0..=1e12).contains(weight)),
            "a label, a weight or the number of folds is out of range"
        );
        Ok(())
    }

    /// The log odds of class 1, or the logarithm of each class's share.
    fn base_scores(&self) -> Vec<f32> {
        let mut masses = vec![1e-9; self.n_classes];
        for (&label, &weight) in self.labels.iter().zip(self.weights) {
            masses[usize::from(label)] += f64::from(weight);
        }
        let total: f64 = masses.iter().sum();
        match masses[..] {
            [zero, one] => vec![libm::log(one / zero) as f32],
            _ => masses.iter().map(|mass| libm::log(mass / total) as f32).collect(),
        }
    }

    /// The padded training weights of one fold's model, and the rows that it holds out.
    fn hold_out(&self, fold: usize) -> (Vec<f32>, Vec<u32>) {
        let rows = 0..self.table.n_rows() as u32;
        let held_out: Vec<_> = rows.filter(|&row| self.folds[row as usize] == fold as u8).collect();
        let mut weights = self.weights.to_vec();
        held_out.iter().for_each(|&row| weights[row as usize] = 0.0);
        weights.resize(self.table.n_padded_rows(), 0.0);
        (weights, held_out)
    }
}

impl Task<'_> {
    fn advance(&mut self, level: Level, problem: &Problem, rounds: usize, work: &mut Workspace) {
        for _ in self.forest.leaf_counts.len()..rounds.min(self.settings.max_rounds) {
            dispatch!(level, simd => {
                self.odds.derive(self.targets, &mut self.random, &mut work.derivatives);
                let Workspace { derivatives, sample, .. } = work;
                sample.draw(simd, problem.table, derivatives, self.settings, &mut self.random);
            });
            dispatch!(level, simd => {
                work.grower.grow(simd, problem.table, &work.sample, self.settings, &mut self.random);
            });
            dispatch!(level, simd => self.add_tree(simd, problem.table, work));
        }
        let losses = self.held_out_rows.iter().map(|&row| {
            let row = row as usize;
            let chance = self.odds.chance(row, problem.labels[row]);
            f64::from(-problem.weights[row] * libm::logf(chance))
        });
        self.held_out_loss = losses.sum();
    }

    /// Gives the grown tree its values. They come from all rows, which undoes most of the noise
    /// that the sample put into its splits.
    #[inline(always)]
    fn add_tree<S: Simd>(&mut self, simd: S, table: &BinnedTable, work: &mut Workspace) {
        let Workspace { derivatives, grower, leaves, .. } = work;
        leaves.resize(table.n_padded_rows(), 0);
        for (leaves, tile) in leaves.as_chunks_mut::<TILE>().0.iter_mut().zip(table.tiles()) {
            *leaves = find_leaves(simd, &grower.splits, tile);
        }
        let sums = self.odds.sum_by_leaf(simd, self.targets, derivatives, leaves);
        let first = self.forest.leaf_values.len();
        for (sums, [least, most]) in sums.chunks(self.forest.base.len()).zip(grower.bounds()) {
            let steps = sums.iter().map(|&[g, h]| self.settings.step(g, h).clamp(least, most));
            self.forest.leaf_values.extend(steps.map(|step| step * self.settings.learning_rate));
        }
        self.odds.add(simd, &self.forest.leaf_values[first..], leaves);
        self.forest.push_splits(&grower.splits);
        self.split_gains.extend(&grower.gains);

        // Starting from 1 keeps the cover of a leaf that the count missed above 0.
        let (mut covers, step) = ([1.0; MAX_LEAVES], table.n_rows().div_ceil(COVER_ROWS));
        for &leaf in leaves[..table.n_rows()].iter().step_by(step) {
            covers[usize::from(leaf) % MAX_LEAVES] += step as f32;
        }
        self.forest.leaf_covers.extend(&covers[..=grower.splits.len()]);
    }

    /// Drops the trees after the first `rounds`.
    fn truncate(&mut self, rounds: usize) {
        let forest = &mut self.forest;
        forest.leaf_counts.truncate(rounds);
        let n_leaves: usize = forest.leaf_counts.iter().map(|&count| usize::from(count)).sum();
        let n_splits = n_leaves - forest.leaf_counts.len();
        for bytes in [&mut forest.split_leaves, &mut forest.split_lows, &mut forest.split_spans] {
            bytes.truncate(n_splits);
        }
        forest.split_features.truncate(n_splits);
        forest.leaf_values.truncate(n_leaves * forest.base.len());
        forest.leaf_covers.truncate(n_leaves);
    }
}

impl Member<'_> {
    fn judge(&mut self) {
        let (settings, rounds) = (self.tasks[0].settings, self.tasks[0].forest.leaf_counts.len());
        let loss: f64 = self.tasks.iter().map(|task| task.held_out_loss).sum();
        let least_fall = settings.tolerance * *self.first_loss.get_or_insert(loss);
        if loss <= self.best_loss - least_fall || rounds <= settings.min_rounds {
            (self.best_loss, self.best_rounds) = (loss, rounds);
        }
        self.stopped =
            rounds >= settings.max_rounds || rounds - self.best_rounds >= settings.patience.max(1);
    }

    fn finish(mut self, problem: &Problem, executor: &Executor) -> Result<Boosted> {
        let (table, base, level) =
            (problem.table, self.tasks[0].forest.base.clone(), executor.level);
        let (n_outputs, share) = (base.len(), (problem.n_folds as f32).recip());
        let mut mean = ForestState { base, ..ForestState::default() };
        let (mut gains, mut models) = (vec![0.0; table.features.len()], Vec::new());
        for task in &mut self.tasks {
            task.truncate(self.best_rounds);
            let own = &task.forest;
            for (&feature, &gain) in own.split_features.iter().zip(&task.split_gains) {
                gains[feature as usize] += f64::from(gain * share);
            }
            models.push(Forest::new(own, table.features.len())?);
            mean.leaf_counts.extend(&own.leaf_counts);
            mean.split_leaves.extend(&own.split_leaves);
            mean.split_features.extend(&own.split_features);
            mean.split_lows.extend(&own.split_lows);
            mean.split_spans.extend(&own.split_spans);
            mean.leaf_values.extend(own.leaf_values.iter().map(|value| value * share));
            mean.leaf_covers.extend(&own.leaf_covers);
        }

        let mut held_out = vec![f32::NAN; table.n_rows() * n_outputs];
        let tiles = table.tiles().zip(problem.folds.chunks(TILE));
        executor.run(
            tiles.zip(held_out.chunks_mut(TILE * n_outputs)),
            || (Vec::new(), vec![[0.0; TILE]; n_outputs]),
            |(moved, scores), ((tile, folds), rows)| {
                for (fold, model) in models.iter().enumerate() {
                    if !folds.contains(&(fold as u8)) {
                        continue;
                    }
                    dispatch!(level, simd => model.score_tile(simd, tile, moved, scores));
                    for (lane, row) in rows.chunks_exact_mut(n_outputs).enumerate() {
                        if folds[lane] == fold as u8 {
                            row.iter_mut().zip(&*scores).for_each(|(out, own)| *out = own[lane]);
                        }
                    }
                }
            },
        )?;
        Ok(Boosted { forest: mean, held_out, gains })
    }
}
