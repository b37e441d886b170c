//! The instances by which a query bag and a training bag are most alike.

use fearless_simd::{Level, dispatch};

use super::ruler::Ruler;
use crate::geometry::{Dense, DenseScratch};
use crate::memory::room;
use crate::{Executor, Matrix, Result};

/// Pairs of instances that are named for each training bag.
const MATCHES: usize = 3;
/// Query instances that are measured at once.
const BLOCK: usize = 8;
/// Two bags with more differences than this are measured in pieces, so that no task is long.
const MOST_WORK: usize = 1 << 26;

/// An instance of the query, and the most similar instance of a training bag.
pub struct Match {
    pub query_instance: usize,
    pub training_instance: usize,
    pub similarity: f64,
}

/// A query bag, a training bag, and where their matches go.
pub type Couple<'a> = (Matrix<'a>, Matrix<'a>, &'a mut Vec<Match>);

/// A query instance's gap to its nearest partner, and that partner.
type Pair = (f64, usize);

#[derive(Default)]
struct Buffers {
    pulled: Vec<f64>,
    dense: DenseScratch,
    pairs: Vec<Pair>,
}

/// `origin` is that of the training instances.
pub fn find_matches(
    ruler: &Ruler,
    origin: &[f64],
    couples: Vec<Couple>,
    executor: &Executor,
) -> Result<()> {
    let level = executor.level;
    let pack = |bag: Matrix| Dense::about(origin, &ruler.space, bag, 0..bag.n_rows());
    let is_huge = |(query, bag, _): &Couple| query.n_rows() * bag.values().len() > MOST_WORK;
    let (huge, usual): (Vec<_>, Vec<_>) = couples.into_iter().partition(is_huge);
    executor.run(usual.into_iter(), Buffers::default, |own, (query, bag, out)| {
        let (dense, mut pairs) = (pack(bag), std::mem::take(&mut own.pairs));
        pairs.resize(query.n_rows(), Pair::default());
        for (block, pairs) in pairs.chunks_mut(BLOCK).enumerate() {
            pair_up(level, ruler, &dense, query, block * BLOCK, own, pairs);
        }
        *out = closest(ruler, &mut pairs);
        own.pairs = pairs;
    })?;
    for (query, bag, out) in huge {
        let (dense, mut pairs) = (pack(bag), vec![Pair::default(); query.n_rows()]);
        executor.run(
            pairs.chunks_mut(BLOCK).enumerate(),
            Buffers::default,
            |own, (block, pairs)| {
                pair_up(level, ruler, &dense, query, block * BLOCK, own, pairs);
            },
        )?;
        *out = closest(ruler, &mut pairs);
    }
    Ok(())
}

/// Finds the nearest partner of some instances of `query`, from `first` on.
fn pair_up(
    level: Level,
    ruler: &Ruler,
    bag: &Dense,
    query: Matrix,
    first: usize,
    own: &mut Buffers,
    pairs: &mut [Pair],
) {
    let pulled = room(&mut own.pulled, pairs.len() * query.n_cols());
    dispatch!(level, _ => for (row, pulled) in (first..).zip(pulled.chunks_exact_mut(query.n_cols())) {
        ruler.pull_in(query.row(row), pulled);
    });
    let Ok(pulled) = Matrix::new(pulled, pairs.len(), query.n_cols()) else { return };
    let all_gaps = bag.gaps_from(level, pulled, &mut own.dense);
    dispatch!(level, _ => for (pair, gaps) in pairs.iter_mut().zip(all_gaps) {
        let partner = first_least(gaps.iter().copied());
        *pair = (gaps[partner], partner);
    });
}

fn closest(ruler: &Ruler, pairs: &mut [Pair]) -> Vec<Match> {
    let count = MATCHES.min(pairs.len());
    let next = |_| {
        let query_instance = first_least(pairs.iter().map(|pair| pair.0));
        let (gap, training_instance) = pairs[query_instance];
        pairs[query_instance].0 = f64::INFINITY;
        Match {
            query_instance,
            training_instance,
            similarity: 1.0 - ruler.normaliser.distance(gap),
        }
    };
    (0..count).map(next).collect()
}

/// The position of the least gap. Those that differ by rounding alone are tied, and the first wins.
#[inline(always)]
fn first_least(mut gaps: impl Iterator<Item = f64> + Clone) -> usize {
    // Gaps are never negative, so their bits order as they do, and a minimum of those vectorises.
    let least = f64::from_bits(gaps.clone().map(f64::to_bits).min().unwrap_or(0));
    gaps.position(|gap| gap <= least * (1.0 + 1e-12)).unwrap_or(0)
}
