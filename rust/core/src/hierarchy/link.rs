//! From rows or distances to a tree, by the route that is chosen for them.

use super::centers::{merge_centers, merge_ward};
use super::centroid::merge_centroids;
use super::diana::divide;
use super::forest::Forest;
use super::groups::merge_in_groups;
use super::matrix::Matrix;
use super::nearest::index_of;
use super::pooling::with_matrix;
use super::route::{Geometry, Shape};
use super::single::{merge_narrow, merge_single};
use super::{Dendrogram, Method, Route};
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
    /// An algorithm to use in place of the quickest.
    pub route: Option<Route>,
}

/// Clusters the rows of a table.
pub fn link_rows<T: Number>(
    context: &Context,
    rows: Rows<T>,
    measure: &Measure,
    linkage: Linkage,
) -> Result<Dendrogram> {
    let Linkage { method, weights, seed, squared, spss_ties, .. } = linkage;
    let mut distinct = match spss_ties {
        true => Distinct::in_order(rows, weights)?,
        false => Distinct::new(context, rows, weights, seed)?,
    };
    let is_euclidean = match measure.metric {
        Metric::Euclidean => !squared,
        Metric::SquaredEuclidean => squared,
        _ => false,
    };
    let shape = |points, geometry| Shape { points, columns: Some(rows.columns()), geometry };
    if is_euclidean
        && let route = Route::choose(shape(distinct.count(), Geometry::Euclidean), linkage)?
        && route.takes_coordinates()
    {
        if measure.column_weights.is_some() {
            let weights = measure.weights(rows.columns())?;
            distinct.scale_columns(&weights.iter().map(|weight| weight.sqrt()).collect::<Vec<_>>());
        }
        let tree = link_centers(context, route, &distinct, method)?;
        return Ok(Dendrogram { route: Some(route), ..tree });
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
    let geometry = if pairs.is_squared_euclidean() { Geometry::Squares } else { Geometry::Other };
    let route = Route::choose(shape(distinct.count(), geometry), linkage)?;
    let source = Source::computed(context.level(), pairs);
    let tree = link_source(context, route, source, &distinct, &order, linkage);
    let tree =
        tree.map_err(|error| error.renumbered(|point| distinct.members(point)[0] as usize))?;
    let distinct_rows =
        if spss_ties { Distinct::new(context, rows, None, 0)?.count() } else { distinct_rows };
    Ok(Dendrogram { distinct_rows, route: Some(route), ..tree })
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
    let shape = Shape { points: order.len(), columns: None, geometry: Geometry::Other };
    let route = Route::choose(shape, linkage)?;
    let tree = link_source(context, route, source, &distinct, &order, linkage)?;
    Ok(Dendrogram { route: Some(route), ..tree })
}

fn link_centers(
    context: &Context,
    route: Route,
    distinct: &Distinct,
    method: Method,
) -> Result<Dendrogram> {
    if route == Route::WardCenters {
        let (weights, lightest) = relative_weights(distinct)?;
        let (merges, unit) = merge_ward(context, distinct.points(), &weights)?;
        return Dendrogram::sorted(context, distinct, merges, |cost| {
            cost.sqrt() * lightest.sqrt() * unit
        });
    }
    let (merges, unit) = match route {
        Route::Boxes => merge_narrow(context, distinct.points())?,
        _ => merge_centroids(context, distinct, method)?,
    };
    Dendrogram::in_merge_order(context, distinct, merges, |cost| cost.sqrt() * unit)
}

/// `order[point]` is where each distinct point is in the source.
fn link_source(
    context: &Context,
    route: Route,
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

    // There is no index where a distance is undefined, and the stages then name the pair.
    if let (Route::MeanSquares, Some(pairs)) = (route, source.pairs())
        && let Some((index, points)) = index_of(context, &source, true)?
    {
        let unit = index.unit();
        let merges = merge_centers(context, method, index, points, by_point)?;
        let height = |cost: f64| pairs.at_squared_distance(cost * unit * unit);
        return Dendrogram::sorted(context, distinct, merges, height);
    }
    let merges = match route {
        Route::Diana => {
            // Any other matrix is checked as it is copied.
            if source.is_given() && order.is_sorted() {
                source.check(context)?;
            }
            with_matrix(context, &source, order, |matrix| divide(context, matrix, by_point))?
        }
        Route::Prim | Route::StoredLists | Route::Lists => {
            let merges = merge_single(context, route, &source, &points)?;
            return Dendrogram::in_merge_order(context, distinct, merges, height);
        }
        Route::Stages | Route::MeanSquares => {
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
