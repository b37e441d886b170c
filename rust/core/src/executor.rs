//! Threads and interruption: the one place where work is spread over cores.
//!
//! Threads live for one call. No pool outlasts it, so a forked child has nothing to deadlock on.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::simd::Level;
use crate::{Error, Result};

/// The work that repays starting and joining one more thread.
const WORTH_A_THREAD: Duration = Duration::from_micros(250);

/// How one call may use the machine.
#[derive(Clone, Copy)]
pub struct Executor<'a> {
    pub threads: usize,
    pub level: Level,
    /// Asked on the calling thread after every task, so it must be cheap. `true` stops the call.
    pub interrupted: &'a dyn Fn() -> bool,
}

impl Executor<'_> {
    /// An executor that is never interrupted.
    pub fn new(threads: usize, level: Level) -> Self {
        Self { threads, level, interrupted: &|| false }
    }

    /// Fails if the caller has asked to stop. Only long loops outside [`Self::run`] need it.
    pub fn check(&self) -> Result<()> {
        if (self.interrupted)() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Runs `work` on every task, with one `scratch` value per thread.
    ///
    /// The first task is timed alone, and threads start only if the rest would repay them.
    /// Tasks should therefore be many, and short enough for an interruption to be prompt.
    pub fn run<T, S>(
        &self,
        mut tasks: impl ExactSizeIterator<Item = T> + Send,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) + Sync,
    ) -> Result<()> {
        let Some(first) = tasks.next() else { return Ok(()) };
        let mut own = scratch();
        let started = Instant::now();
        work(&mut own, first);
        self.check()?;
        let remaining = started.elapsed().as_nanos() * tasks.len() as u128;
        let repaid = (remaining / WORTH_A_THREAD.as_nanos()).min(tasks.len() as u128) as usize;
        self.share(repaid, own, tasks, scratch, work)
    }

    /// Like [`Self::run`] for a few tasks that are known to be long: threads start at once.
    pub fn run_long<T>(
        &self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) -> Result<()> {
        self.run_at_once(tasks, || (), |_, task| work(task))
    }

    /// [`Self::run_long`], with one `scratch` value per thread.
    pub fn run_at_once<T, S>(
        &self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) + Sync,
    ) -> Result<()> {
        self.share(tasks.len(), scratch(), tasks, scratch, work)
    }

    /// The size of the fewest tasks, of at most `most` items, that keep every thread equally busy.
    pub fn even_share(&self, n_items: usize, most: usize) -> usize {
        let threads = self.threads.min(n_items.isqrt()).max(1);
        n_items.div_ceil(n_items.div_ceil(most).max(1).next_multiple_of(threads)).max(1)
    }

    fn share<T, S>(
        &self,
        useful_threads: usize,
        mut own: S,
        tasks: impl Iterator<Item = T> + Send,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) + Sync,
    ) -> Result<()> {
        let stopped = AtomicBool::new(false);
        let queue = Mutex::new(tasks);
        let next = || (!stopped.load(Ordering::Relaxed)).then(|| queue.lock().ok()?.next())?;
        thread::scope(|scope| {
            for _ in 1..self.threads.min(useful_threads) {
                // If the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || {
                    let mut own = scratch();
                    while let Some(task) = next() {
                        work(&mut own, task);
                    }
                });
            }
            while let Some(task) = next() {
                work(&mut own, task);
                stopped.store((self.interrupted)(), Ordering::Relaxed);
            }
        });
        if stopped.into_inner() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::atomic::AtomicUsize;

    use super::*;

    fn pause() {
        thread::sleep(Duration::from_millis(2));
    }

    #[test]
    fn slow_tasks_are_shared_and_each_runs_once() {
        let mut runners = vec![Vec::new(); 100];
        let work = |_: &mut (), runners: &mut Vec<_>| {
            pause();
            runners.push(thread::current().id());
        };
        Executor::new(2, Level::new()).run(runners.iter_mut(), || (), work).unwrap();
        assert!(runners.iter().all(|runners| runners.len() == 1));
        assert_eq!(runners.concat().into_iter().collect::<HashSet<_>>().len(), 2);
    }

    #[test]
    fn an_interruption_leaves_the_remaining_tasks_undone() {
        let done = AtomicUsize::new(0);
        let interrupted = &|| done.load(Ordering::Relaxed) > 10;
        let executor = Executor { interrupted, ..Executor::new(2, Level::new()) };
        let result = executor.run(
            0..10_000,
            || (),
            |_, _| {
                pause();
                done.fetch_add(1, Ordering::Relaxed);
            },
        );
        assert_eq!(result, Err(Error::Interrupted));
        assert!(done.load(Ordering::Relaxed) < 10_000);
    }
}
