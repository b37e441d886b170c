//! The recommended model, built from the state that `rarekin.recommended` fits.

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rarekin_core::committee::{
    BoostedTrees, Committee, CommitteeParts, FeatureArrays, Features, KernelMember, Model, Region,
    RegionArrays, TreeArrays, WeightedSum,
};

use crate::convert::{OrRaise, matrix, slice, zeros};
use crate::runtime::run;

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Integers<'py> = PyReadonlyArray1<'py, i64>;
type Flat<'py, T = f64> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FeatureState<'py> {
    scaled_columns: Integers<'py>,
    centres: Floats<'py>,
    factors: Floats<'py>,
    lookup_columns: Integers<'py>,
    table_offsets: Integers<'py>,
    tables: Floats<'py>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct LinearState<'py> {
    coefficients: Floats<'py>,
    intercept: f64,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct TreeState<'py> {
    node_offsets: Integers<'py>,
    left: Integers<'py>,
    right: Integers<'py>,
    feature: Integers<'py>,
    threshold: Floats<'py>,
    value: Floats<'py>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct KernelState<'py> {
    landmarks: PyReadonlyArray2<'py, f64>,
    coefficients: Floats<'py>,
    intercept: f64,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct RegionState<'py> {
    points: PyReadonlyArray2<'py, f64>,
    n_outside: usize,
    losses: PyReadonlyArray2<'py, f64>,
    owa_weights: Floats<'py>,
    floor: f64,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct CommitteeState<'py> {
    features: FeatureState<'py>,
    linear: LinearState<'py>,
    boosted: Vec<TreeState<'py>>,
    metric_features: Integers<'py>,
    projection: PyReadonlyArray2<'py, f64>,
    kernel: KernelState<'py>,
    region: RegionState<'py>,
    contested: [f64; 2],
    fuzzy_line: [f64; 2],
    base_weights: Floats<'py>,
    sharpness: f64,
    final_line: [f64; 2],
}

impl FeatureState<'_> {
    fn build(&self, n_columns: usize) -> PyResult<Features> {
        let arrays = FeatureArrays {
            scaled_columns: slice(&self.scaled_columns)?,
            centres: slice(&self.centres)?,
            factors: slice(&self.factors)?,
            lookup_columns: slice(&self.lookup_columns)?,
            table_offsets: slice(&self.table_offsets)?,
            tables: slice(&self.tables)?,
        };
        Features::new(&arrays, n_columns).or_raise()
    }
}

impl TreeState<'_> {
    fn build(&self, n_features: usize) -> PyResult<BoostedTrees> {
        let arrays = TreeArrays {
            node_offsets: slice(&self.node_offsets)?,
            left: slice(&self.left)?,
            right: slice(&self.right)?,
            feature: slice(&self.feature)?,
            threshold: slice(&self.threshold)?,
            value: slice(&self.value)?,
        };
        BoostedTrees::new(&arrays, n_features).or_raise()
    }
}

impl CommitteeState<'_> {
    fn build(&self, py: Python, n_columns: usize) -> PyResult<Committee> {
        let Self { linear, kernel, region, .. } = self;
        let features = self.features.build(n_columns)?;
        let n_features = features.n_features();
        let every_feature: Vec<i64> = (0..n_features as i64).collect();
        let metric_features = slice(&self.metric_features)?;
        let axis = |coefficients| WeightedSum::new(metric_features, coefficients, 0.0, n_features);
        let region = RegionArrays {
            points: matrix(&region.points)?,
            n_outside: region.n_outside,
            losses: matrix(&region.losses)?,
            owa_weights: slice(&region.owa_weights)?,
            floor: region.floor,
        };
        Committee::new(CommitteeParts {
            features,
            linear: WeightedSum::new(
                &every_feature,
                slice(&linear.coefficients)?,
                linear.intercept,
                n_features,
            )
            .or_raise()?,
            boosted: self
                .boosted
                .iter()
                .map(|trees| trees.build(n_features + 1))
                .collect::<PyResult<_>>()?,
            axes: matrix(&self.projection)?
                .rows()
                .map(axis)
                .collect::<Result<_, _>>()
                .or_raise()?,
            kernel: KernelMember::new(
                matrix(&kernel.landmarks)?,
                slice(&kernel.coefficients)?,
                kernel.intercept,
            )
            .or_raise()?,
            region: run(py, 1, |executor| Region::new(&region, executor))?,
            contested: self.contested[0]..=self.contested[1],
            fuzzy_line: self.fuzzy_line,
            base_weights: slice(&self.base_weights)?.into(),
            sharpness: self.sharpness,
            final_line: self.final_line,
        })
        .or_raise()
    }
}

/// The features on which a committee's members are trained.
#[pyfunction]
pub fn derive_features<'py>(
    py: Python<'py>,
    state: FeatureState,
    rows: PyReadonlyArray2<f64>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let rows = matrix(&rows)?;
    let features = state.build(rows.n_cols())?;
    let array = zeros(py, [rows.n_rows(), features.n_features()])?;
    let mut output = array.readwrite();
    let output = output.as_slice_mut()?;
    run(py, 1, |executor| features.transform(rows, output, executor))?;
    Ok(array)
}

#[pyclass(frozen, module = "rarekin._core")]
pub struct Committees(Model);

#[pymethods]
impl Committees {
    #[new]
    fn new(
        py: Python,
        states: Vec<CommitteeState>,
        n_columns: usize,
        target: usize,
        log_weights: Floats,
    ) -> PyResult<Self> {
        let committees = states.iter().map(|state| state.build(py, n_columns));
        Model::new(committees.collect::<PyResult<_>>()?, target, slice(&log_weights)?)
            .or_raise()
            .map(Self)
    }

    fn predict_proba<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let rows = matrix(&rows)?;
        let array = zeros(py, [rows.n_rows(), self.0.n_classes()])?;
        let mut output = array.readwrite();
        let output = output.as_slice_mut()?;
        run(py, threads, |executor| self.0.predict_proba(rows, output, executor))?;
        Ok(array)
    }

    /// One committee's member scores and weights, neighbours and distances, row after row.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        committee: usize,
        rows: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> PyResult<(Flat<'py>, Flat<'py>, Flat<'py, i64>, Flat<'py>)> {
        let rows = matrix(&rows)?;
        let committee = self
            .0
            .committees()
            .get(committee)
            .ok_or_else(|| PyValueError::new_err("no such committee"))?;
        let found = run(py, threads, |executor| committee.explain(rows, executor))?;
        Ok((
            PyArray1::from_vec(py, found.scores),
            PyArray1::from_vec(py, found.weights),
            PyArray1::from_vec(py, found.neighbours),
            PyArray1::from_vec(py, found.distances),
        ))
    }
}
