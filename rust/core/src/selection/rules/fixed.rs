//! Rules whose competences are settled when the selector is fitted.

use serde::Deserialize;

use super::rule::{Material, Rule};
use crate::memory::refill;
use crate::selection::case::{Case, Decision};
use crate::selection::choice::Pick;
use crate::state::{Vector, indices};
use crate::{Error, Matrix, Result, ensure};

/// The same scores for every row.
pub fn everywhere(scores: &[f64], material: &Material) -> Result<impl Rule + use<>> {
    check_scores(Matrix::of_row(scores), material)?;
    let scores = scores.to_vec();
    Ok(move |_: &Case, decision: &mut Decision| decision.competence.copy_from_slice(&scores))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clusters<'a> {
    #[serde(borrow)]
    centres: Matrix<'a>,
    /// The cluster of each row of the selection set.
    assignments: Vector<'a, i64>,
    /// Each member's score in each cluster.
    scores: Matrix<'a>,
    pick: Pick,
}

/// DES-Clustering: 1 for the members chosen for the cluster with the nearest centre.
pub fn by_cluster(clusters: &Clusters, material: &Material) -> Result<impl Rule + use<>> {
    let Clusters { centres, assignments, scores, pick } = *clusters;
    let Pick::Diverse(pick) = pick else {
        return Err(Error::Invalid("clusters pick their members by diversity".into()));
    };
    let (set, space) = (material.set, material.rows()?.0.clone());
    let n_members = set.shape.n_members;
    check_scores(scores, material)?;
    centres.check_features(space.n_features())?;
    ensure!(
        centres.n_rows() == scores.n_rows() && assignments.len() == set.n_rows(),
        "each cluster needs a centre and scores, and each row a cluster"
    );
    let mut rows_of = vec![Vec::new(); centres.n_rows()];
    for (row, cluster) in indices(&assignments, rows_of.len(), "a cluster")?.into_iter().enumerate()
    {
        rows_of[cluster].push(row);
    }

    let ensembles: Vec<(Vec<f64>, Vec<usize>)> = (centres.rows().zip(scores.rows()).zip(rows_of))
        .map(|((centre, scores), rows)| {
            let (mut point, mut members) = (vec![0.0; space.point_len()], (0..n_members).collect());
            space.embed(centre, &mut point);
            pick.choose(set, rows.into_iter(), scores, &mut members);
            (point, members)
        })
        .collect();
    Ok(move |case: &Case, decision: &mut Decision| {
        let query = refill(&mut decision.numbers, space.point_len(), 0.0);
        space.embed(case.row, query);
        let gaps = ensembles.iter().map(|(centre, members)| (space.gap(query, centre), members));
        if let Some((_, members)) = gaps.min_by(|a, b| a.0.total_cmp(&b.0)) {
            members.iter().for_each(|&member| decision.competence[member] = 1.0);
        }
    })
}

fn check_scores(scores: Matrix, material: &Material) -> Result<()> {
    ensure!(
        scores.n_cols() == material.set.shape.n_members
            && scores.values().iter().all(|score| score.is_finite()),
        "each member needs a finite score"
    );
    Ok(())
}
