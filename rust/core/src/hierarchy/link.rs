//! From rows or distances to a tree: the choice of algorithm.

use super::centers::{merge_centers, merge_ward};
use super::centroid::merge_centroids;
use super::diana::divide;
use super::forest::Forest;
use super::groups::{DIRECT_POINTS, merge_in_groups};
use super::matrix::Matrix;
use super::nearest::{index_of, index_pays};
use super::pooling::with_matrix;
use super::single::{self, merge_narrow, merge_single};
use super::{Dendrogram, Method};
use crate::distance::{Distinct, Measure, Metric, Number, Pairs, Rows, Source};
use crate::runtime::Context;
use crate::{Error, Result};

/// The searches' single-precision costs would overflow past this.
const MAX_WEIGHT_RATIO: f64 = 1e18;

/// How to build a tree.
#[derive(Clone, Copy)]
pub struct Linkage<'a> {
    /// The distance between clusters.
    pub method: Method,
    /// How many times each row counts.
    pub weights: Option<&'a [f64]>,
    /// Settles ties.
    pub seed: u64,
    /// Whether the distances are already the squares that Ward, centroid and median work on.
    pub squared: bool,
    /// Settle ties as SPSS does, by the order of the rows, instead of by the seed.
    pub spss_ties: bool,
}

/// Clusters the rows of a table.
pub fn link_rows<T: Number>(
    context: &Context,
    rows: Rows<T>,
    measure: &Measure,
    linkage: Linkage,
) -> Result<Dendrogram> {
    let Linkage { method, weights, seed, squared, spss_ties } = linkage;
    let mut distinct = match spss_ties {
        true => Distinct::in_order(rows, weights)?,
        false => Distinct::new(context, rows, weights, seed)?,
    };
    let is_euclidean = match measure.metric {
        Metric::Euclidean => !squared,
        Metric::SquaredEuclidean => squared,
        _ => false,
    };
    let is_long = index_pays(distinct.count(), rows.columns());
    let is_narrow = method == Method::Single && rows.columns() <= single::MAX_COLUMNS;
    if (method.works_on_squares() || is_narrow) && is_euclidean && is_long && !spss_ties {
        if measure.column_weights.is_some() {
            let weights = measure.weights(rows.columns())?;
            distinct.scale_columns(&weights.iter().map(|weight| weight.sqrt()).collect::<Vec<_>>());
        }
        return link_centers(context, &distinct, method);
    }

    let mut pairs = Pairs::new(context.level(), distinct.points(), measure)?;
    // Identical rows only merge first if nothing is nearer than they are to each other.
    let is_apart =
        |point: usize| distinct.members(point).len() > 1 && pairs.distance(point, point) != 0.0;
    let distinct_rows = distinct.count();
    if (0..distinct_rows).any(is_apart) {
        distinct = distinct.into_rows(weights);
        pairs = Pairs::new(context.level(), distinct.points(), measure)?;
    }
    let order: Vec<u32> = (0..distinct.count() as u32).collect();
    let tree =
        link_source(context, Source::computed(context.level(), pairs), &distinct, &order, linkage);
    let tree =
        tree.map_err(|error| error.renumbered(|point| distinct.members(point)[0] as usize))?;
    let distinct_rows =
        if spss_ties { Distinct::new(context, rows, None, 0)?.count() } else { distinct_rows };
    Ok(Dendrogram { distinct_rows, ..tree })
}

/// Clusters the points of a condensed matrix. With no content to hash, ties go by the seeded hash
/// of each point's number.
pub fn link_distances(
    context: &Context,
    distances: &[f64],
    linkage: Linkage,
) -> Result<Dendrogram> {
    let source = Source::given(context.level(), distances)?;
    let numbers: Vec<u32> = (0..source.count() as u32).collect();
    let rows = Rows::new(&numbers, 1)?;
    let distinct = match linkage.spss_ties {
        true => Distinct::in_order(rows, linkage.weights)?,
        false => Distinct::new(context, rows, linkage.weights, linkage.seed)?,
    };
    let order: Vec<u32> = (0..distinct.count()).map(|point| distinct.members(point)[0]).collect();
    link_source(context, source, &distinct, &order, linkage)
}

fn link_centers(context: &Context, distinct: &Distinct, method: Method) -> Result<Dendrogram> {
    if method == Method::Ward {
        let (weights, lightest) = relative_weights(distinct)?;
        let (merges, unit) = merge_ward(context, distinct.points(), &weights)?;
        return Dendrogram::sorted(context, distinct, merges, |cost| {
            cost.sqrt() * lightest.sqrt() * unit
        });
    }
    let (merges, unit) = match method {
        Method::Single => merge_narrow(context, distinct.points())?,
        _ => merge_centroids(context, distinct, method)?,
    };
    Dendrogram::in_merge_order(context, distinct, merges, |cost| cost.sqrt() * unit)
}

/// `order[point]` is where each distinct point is in the source.
fn link_source(
    context: &Context,
    mut source: Source,
    distinct: &Distinct,
    order: &[u32],
    Linkage { method, squared, spss_ties, .. }: Linkage,
) -> Result<Dendrogram> {
    let (relative, lightest) = relative_weights(distinct)?;
    let (by_point, mut unit) = match method {
        Method::Ward => (&relative[..], lightest.sqrt()),
        _ => (distinct.weights(), 1.0),
    };
    if method == Method::Within && lightest < 1.0 {
        return Err(Error::Input("Within-groups linkage needs weights of at least 1.".into()));
    }
    if method.works_on_squares() && !squared {
        unit *= source.square();
    }
    let height = |cost: f64| if method.works_on_squares() { cost.sqrt() * unit } else { cost };

    let mut points = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&place, point)| points[place as usize] = point);
    let mut places: Vec<u32> = (0..order.len() as u32).collect();
    // SPSS prefers the last rows and names a cluster by its first. With the rows reversed, that is
    // to prefer the first slots and keep the later.
    if spss_ties {
        points.reverse();
        places.reverse();
    }
    let weights: Vec<f64> = points.iter().map(|&point| by_point[point as usize]).collect();

    let is_mean = matches!(method, Method::Average | Method::Weighted) && !spss_ties;
    if let Some(pairs) = source.pairs().filter(|pairs| is_mean && pairs.is_squared_euclidean())
        && pairs.count() > DIRECT_POINTS
        && let Some((index, points)) = index_of(context, &source)?
    {
        let unit = index.unit();
        let merges = merge_centers(context, method, index, points, by_point)?;
        let height = |cost: f64| pairs.at_squared_distance(cost * unit * unit);
        return Dendrogram::sorted(context, distinct, merges, height);
    }
    let merges = match method {
        Method::Diana => {
            // Any other matrix is checked as it is copied.
            if source.is_given() && order.is_sorted() {
                source.check(context)?;
            }
            with_matrix(context, &source, order, |matrix| divide(context, matrix, by_point))?
        }
        Method::Single if !spss_ties => {
            let merges = merge_single(context, &source, &points)?;
            return Dendrogram::in_merge_order(context, distinct, merges, height);
        }
        Method::Average | Method::Complete | Method::Weighted | Method::Ward if !spss_ties => {
            let mut forest = Forest::new(points);
            merge_in_groups(context, &source, method, &weights, &mut forest)?;
            forest.merges
        }
        _ => {
            let mut forest = Forest::new(points);
            forest.ties_by_slot = spss_ties;
            with_matrix(context, &source, &places, |source| {
                Matrix::new(context, source, method, &weights)?.merge_stepwise(&mut forest)
            })?;
            forest.merges
        }
    };
    match method {
        Method::Centroid | Method::Median => {
            Dendrogram::in_merge_order(context, distinct, merges, height)
        }
        _ => Dendrogram::sorted(context, distinct, merges, height),
    }
}

/// The weights in units of the lightest, and that unit.
fn relative_weights(distinct: &Distinct) -> Result<(Vec<f64>, f64)> {
    let lightest = distinct.weights().iter().copied().fold(f64::INFINITY, f64::min);
    let weights: Vec<f64> = distinct.weights().iter().map(|weight| weight / lightest).collect();
    if weights.iter().sum::<f64>() > MAX_WEIGHT_RATIO {
        return Err(Error::Input(format!(
            "The weights add up to over {MAX_WEIGHT_RATIO:e} times the smallest of them."
        )));
    }
    Ok((weights, lightest))
}
