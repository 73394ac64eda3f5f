//! A spanning tree grown from one point (Prim 1957), over a matrix that fits the cache.

use fearless_simd::dispatch;

use super::Edge;
use crate::Result;
use crate::distance::Source;
use crate::runtime::Context;

/// Half of the reads go down a column, which is only quick in the cache.
pub const MAX_POINTS: usize = 700;

pub(super) fn span(context: &Context, matrix: &Source, points: &[u32]) -> Result<Vec<Edge>> {
    matrix.check(context)?;
    let mut outside = Vec::from_iter(0..points.len() as u32);
    // For each point outside the tree: the least cost's bits, and the point inside that it is to.
    let (mut costs, mut partners) = (vec![u64::MAX; points.len()], vec![0; points.len()]);
    let (mut distances, mut edges) = (vec![0.0; points.len()], Vec::with_capacity(points.len()));
    let mut next = points.iter().position(|&point| point == 0).unwrap_or(0);
    dispatch!(context.level(), _ => while outside.len() > 1 {
        let newest = outside.remove(next);
        costs.remove(next);
        partners.remove(next);
        matrix.gather(newest as usize, &outside, &mut distances[..outside.len()]);
        let mut least = u64::MAX;
        for ((cost, partner), distance) in costs.iter_mut().zip(&mut partners).zip(&distances) {
            *partner = std::hint::select_unpredictable(distance.to_bits() < *cost, newest, *partner);
            *cost = distance.to_bits().min(*cost);
            least = least.min(*cost);
        }
        next = costs.iter().position(|&cost| cost == least).unwrap_or(0);
        let [a, b] = [outside[next], partners[next]].map(|place| points[place as usize]);
        edges.push(Edge::new(f64::from_bits(least), a, b));
    });
    Ok(edges)
}
