//! The Python binding: it borrows arrays, releases the interpreter and calls the core.

mod arff;
mod boosting;
mod columns;
mod committee;
mod convert;
mod fuzzy;
mod geometry;
mod neighbours;
mod runtime;
mod selector;
mod tree;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::arff::{parse_arff_rows, split_arff_list};
    #[pymodule_export]
    use super::boosting::boost;
    #[pymodule_export]
    use super::columns::{
        CellProblem, Encoder, factorize, learn_column, number_marks, plain_numbers, read_numbers,
        spelling_keys,
    };
    #[pymodule_export]
    use super::committee::{Committees, PyRegion, derive_features, weighted_sums};
    #[pymodule_export]
    use super::fuzzy::{Contests, FuzzyClassifier};
    #[pymodule_export]
    use super::geometry::column_moments;
    #[pymodule_export]
    use super::neighbours::NeighbourIndex;
    #[pymodule_export]
    use super::runtime::{simd_level, simd_levels, usable_cores, use_simd_level};
    #[pymodule_export]
    use super::selector::{Pool, Selector, apply_ramps};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
