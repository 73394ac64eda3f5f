//! `cohortree._core`: converts arguments, releases the GIL and maps errors. No arithmetic.

mod distance;
mod hierarchy;
mod job;
mod mixture;
mod partition;
mod resample;
mod survival;
mod table;
mod trend;
mod trend_groups;
mod trend_input;
mod validity;

#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::distance::{
        Measure, binary_measures, check_memory, cross_distances, distances, similarity_ceiling,
    };
    #[pymodule_export]
    use crate::hierarchy::{
        cophenetic, cophenetic_correlation, cut, lay_out, link, optimal_flips, parts_for,
    };
    #[pymodule_export]
    use crate::job::{Job, UndefinedDistanceError, simd_levels};
    #[pymodule_export]
    use crate::mixture::Patterns;
    #[pymodule_export]
    use crate::partition::{
        divide, divide_fully, likeliest_clusters, medoids, nearest_centers, nearest_with_gaps,
        partition_rows, two_step,
    };
    #[pymodule_export]
    use crate::resample::{
        cross_tabulate, nearest_unimodal, rand_indexes, rao_scott, replicate, tabulate,
    };
    #[pymodule_export]
    use crate::survival::cox;
    #[pymodule_export]
    use crate::table::{checksum, summarize_columns};
    #[pymodule_export]
    use crate::trend::{check_search, examine_trends, fit_trends};
    #[pymodule_export]
    use crate::trend_groups::{cluster_groups, compare_trends, compress_groups};
    #[pymodule_export]
    use crate::validity::{sample_rows, silhouette, spread};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("MAX_JOINPOINTS", cohortree_core::trend::MAX_JOINPOINTS)?;
        module.add("MAX_ORDERED_LEAVES", cohortree_core::hierarchy::MAX_LEAVES)?;
        module.add("MAX_TREND_GROUPS", cohortree_core::trend::MAX_GROUPS)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
