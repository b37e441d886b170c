//! Running the core with the interpreter released.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rarekin_core::Executor;
use rarekin_core::simd::{Level, levels};

use crate::convert::OrRaise;

/// Looking for signals needs the interpreter, which other threads may be using.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

static LEVELS: LazyLock<Vec<(&str, Level)>> = LazyLock::new(levels);
static CHOSEN_LEVEL: AtomicUsize = AtomicUsize::new(0);

/// Runs `job` on up to `threads` threads. An exception from a signal handler stops it and is raised.
pub fn run<T: Send>(
    py: Python,
    threads: usize,
    job: impl FnOnce(&Executor) -> rarekin_core::Result<T> + Send,
) -> PyResult<T> {
    let level = LEVELS[CHOSEN_LEVEL.load(Ordering::Relaxed)].1;
    py.detach(|| {
        let (raised, polled) = (Cell::new(None), Cell::new(Instant::now()));
        let interrupted = || {
            if polled.get().elapsed() < POLL_INTERVAL {
                return false;
            }
            // Attaching fails while the interpreter shuts down, and then there is nobody to tell.
            let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) else {
                polled.set(Instant::now());
                return false;
            };
            raised.set(Some(error));
            true
        };
        let result = job(&Executor { threads, level, interrupted: &interrupted });
        raised.take().map_or_else(|| result.or_raise(), Err)
    })
}

/// The cores that this process may use, under its affinity and its container's quota.
#[pyfunction]
pub fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The instruction sets that this machine can run, the fastest first.
#[pyfunction]
pub fn simd_levels() -> Vec<&'static str> {
    LEVELS.iter().map(|level| level.0).collect()
}

/// The instruction set in use.
#[pyfunction]
pub fn simd_level() -> &'static str {
    LEVELS[CHOSEN_LEVEL.load(Ordering::Relaxed)].0
}

/// Switches the whole process to one of `simd_levels()`, for tests and benchmarks.
#[pyfunction]
pub fn use_simd_level(name: &str) -> PyResult<()> {
    let position = LEVELS.iter().position(|level| level.0 == name);
    let position = position
        .ok_or_else(|| PyValueError::new_err(format!("this machine cannot run {name:?}")))?;
    CHOSEN_LEVEL.store(position, Ordering::Relaxed);
    Ok(())
}
