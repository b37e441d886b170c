//! Searching for any number of queries, on several threads.

use super::boxes::PACKET;
use super::index::Index;
use super::searcher::Searcher;
use crate::{Executor, Matrix, Result, ensure};

impl Index {
    /// Writes the `k` nearest rows of each query, and their distances.
    pub fn query(
        &self,
        queries: Matrix,
        rows: &mut [i64],
        distances: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        queries.check_features(self.space().n_features())?;
        let size = queries.n_rows().checked_mul(self.k);
        ensure!(
            size == Some(rows.len()) && size == Some(distances.len()),
            "the outputs have the wrong size"
        );
        let level = executor.level;
        let packets = rows.chunks_mut(PACKET * self.k).zip(distances.chunks_mut(PACKET * self.k));
        executor.run(
            packets.enumerate(),
            || Searcher::new(self, level),
            |searcher, (packet, (rows, distances))| {
                let packet = queries.slice(packet * PACKET..packet * PACKET + rows.len() / self.k);
                searcher.search(packet.rows());
                let outputs = rows.chunks_mut(self.k).zip(distances.chunks_mut(self.k));
                for (query, (rows, distances)) in outputs.enumerate() {
                    for ((row, distance), found) in
                        rows.iter_mut().zip(distances).zip(searcher.found(query))
                    {
                        (*row, *distance) = (found.row.into(), self.space().distance(found.gap));
                    }
                }
            },
        )
    }
}
