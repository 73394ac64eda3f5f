//! What k-means and k-medians make small.

use fearless_simd::{Simd, dispatch};

use super::descent::{Limits, Optimum, Steps, alternate, descend};
use super::medians::Medians;
use super::points::{Centers, Points, Space};
use crate::Result;
use crate::runtime::Context;

/// What a cluster's center is, and what is summed as the loss.
#[derive(Clone, Copy, PartialEq)]
pub enum Criterion {
    /// Means, and squared Euclidean distances.
    Means,
    /// Medians, and city-block distances.
    Medians,
    /// Medians, and Euclidean distances, as in Stata.
    EuclideanMedians,
}

impl Criterion {
    pub(super) fn descend(
        self,
        context: &Context,
        points: Points,
        start: Centers,
        limits: Limits,
    ) -> Result<Optimum> {
        if self == Self::Means {
            return descend(context, points, start, limits);
        }
        let mut steps = Medians::new(points, &start, self == Self::Medians);
        let end = alternate(context, points, &mut steps, start, limits)?;
        Ok(Optimum { labels: steps.labels(), ..end })
    }

    /// A descent's loss and end.
    pub(super) fn run(
        self,
        context: &Context,
        points: Points,
        start: Centers,
        limits: Limits,
    ) -> Result<(f64, Optimum)> {
        let end = self.descend(context, points, start, limits)?;
        Ok((self.totals(context, points, &end)?.iter().map(|[_, loss]| loss).sum(), end))
    }

    #[inline(always)]
    pub(super) fn loss<S: Simd>(
        self,
        simd: S,
        points: Points,
        point: usize,
        centers: &Centers,
        label: u32,
    ) -> f64 {
        let center = centers.vectors(label as usize);
        match self {
            Self::Means => points.square(simd, point, center),
            Self::Medians => points.blocks(simd, point, center),
            Self::EuclideanMedians => points.square(simd, point, center).sqrt(),
        }
    }

    pub(super) fn in_units(self, space: &Space, loss: f64) -> f64 {
        if self == Self::Means { space.squares(loss) } else { space.length(space.weight(loss)) }
    }

    /// Each cluster's weight and loss.
    pub(super) fn totals(
        self,
        context: &Context,
        points: Points,
        end: &Optimum,
    ) -> Result<Vec<[f64; 2]>> {
        let (k, grain) = (end.centers.count(), points.grain().max(end.centers.count()));
        let parts = context.map(points.count.div_ceil(grain), 1, |part| {
            let mut totals = vec![[0.0; 2]; k];
            dispatch!(context.level(), simd => for point in part * grain..points.count.min((part + 1) * grain) {
                let (label, weight) = (end.labels[point], points.weight(point));
                let [size, loss] = &mut totals[label as usize];
                *size += weight;
                *loss += weight * self.loss(simd, points, point, &end.centers, label);
            });
            totals
        })?;
        let total =
            |cluster: usize| [0, 1].map(|at| parts.iter().map(|part| part[cluster][at]).sum());
        Ok((0..k).map(total).collect())
    }
}
