//! The linkages, and how each updates a cost after a merge (Lance and Williams 1967).

use crate::{Error, Result};

/// How the distance between two clusters is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// The nearest pair.
    Single,
    /// The farthest pair.
    Complete,
    /// The mean over all pairs (UPGMA).
    Average,
    /// The plain mean of the two merged branches' distances (WPGMA).
    Weighted,
    /// The distance between the centers of mass.
    Centroid,
    /// The distance between centers, each halfway between its branches'.
    Median,
    /// The rise in the within-cluster sum of squares.
    Ward,
    /// The mean over all pairs inside the union.
    Within,
    /// Flexible beta: below zero it spreads clusters apart, and above zero it chains them.
    Flexible(f64),
    /// Divisive analysis (Kaufman and Rousseeuw 1990).
    Diana,
}

/// What the update needs to know of a cluster.
#[derive(Clone, Copy)]
pub(super) struct Cluster {
    pub weight: f64,
    /// The cost of the merge that made it.
    pub cost: f64,
}

impl Method {
    /// The method of this name. `beta` is for "flexible".
    pub fn named(name: &str, beta: f64) -> Result<Self> {
        Ok(match name {
            "single" => Self::Single,
            "complete" => Self::Complete,
            "average" => Self::Average,
            "weighted" => Self::Weighted,
            "centroid" => Self::Centroid,
            "median" => Self::Median,
            "ward" => Self::Ward,
            "within" => Self::Within,
            "flexible" if (-1.0..1.0).contains(&beta) => Self::Flexible(beta),
            "flexible" => {
                return Err(Error::Input(format!("beta must be from -1 to below 1, not {beta}.")));
            }
            "diana" => Self::Diana,
            _ => return Err(Error::Input(format!("There is no method '{name}'."))),
        })
    }

    /// Whether its costs are squared distances.
    pub(super) fn works_on_squares(self) -> bool {
        matches!(self, Self::Centroid | Self::Median | Self::Ward)
    }

    /// How much of a merged cluster's center, or of its mean distance, is due to the second part.
    #[inline(always)]
    pub(super) fn share(self, first_weight: f64, second_weight: f64) -> f64 {
        match self {
            Self::Weighted | Self::Median | Self::Flexible(_) => 0.5,
            _ => second_weight / (first_weight + second_weight),
        }
    }

    /// The cost from `other` to the union of `a` and `b`, given its costs `to_a` and `to_b` and
    /// their cost `between` them.
    #[inline(always)]
    pub(super) fn update(
        self,
        [a, b, other]: [Cluster; 3],
        [to_a, to_b]: [f64; 2],
        between: f64,
    ) -> f64 {
        let share = self.share(a.weight, b.weight);
        // Written so that equal costs give that cost exactly.
        let mean = to_a + share * (to_b - to_a);
        let cost = match self {
            Self::Single => to_a.min(to_b),
            Self::Complete | Self::Diana => to_a.max(to_b),
            Self::Average | Self::Weighted => mean,
            Self::Centroid | Self::Median => mean - share * (1.0 - share) * between,
            Self::Flexible(beta) => mean + beta * (between - mean),
            Self::Ward => {
                let excess = (a.weight + other.weight) * (to_a - between)
                    + (b.weight + other.weight) * (to_b - between);
                between + excess / (a.weight + b.weight + other.weight)
            }
            // Each cost is a mean over pairs, so the totals add up by inclusion and exclusion.
            Self::Within => {
                let excess = |cost: f64, weight: f64| (cost - between) * pairs(weight);
                let unions =
                    excess(to_a, a.weight + other.weight) + excess(to_b, b.weight + other.weight);
                let inside = excess(a.cost, a.weight)
                    + excess(b.cost, b.weight)
                    + excess(other.cost, other.weight);
                between + (unions - inside) / pairs(a.weight + b.weight + other.weight)
            }
        };
        if cost < 0.0 { 0.0 } else { cost }
    }

    /// For a reducible linkage: the least cost from the union of two clusters of these weights to
    /// one that costs at least `floors` from them. For Ward, no weight may be below 1.
    #[inline]
    pub(super) fn merged_floor(self, [a, b]: [f64; 2], floors: [f64; 2], between: f64) -> f64 {
        if floors.contains(&f64::INFINITY) {
            return floors[0].min(floors[1]);
        }
        // Each update rises with both costs, and Ward's is least for the lightest third cluster.
        self.update([a, b, 1.0].map(|weight| Cluster { weight, cost: 0.0 }), floors, between)
    }

    /// Replaces each of `to_a` as [`Self::update`] does. `other` gives each one's cluster.
    #[inline(always)]
    pub(super) fn update_all(
        self,
        [a, b]: [Cluster; 2],
        other: impl Fn(usize) -> Cluster,
        to_a: &mut [f64],
        to_b: &[f64],
        between: f64,
    ) {
        // A loop for each method, so that the compiler can turn it into vector instructions.
        macro_rules! each {
            ($($pattern:pat),*) => {
                match self {
                    $($pattern => for (at, (to_a, &to_b)) in to_a.iter_mut().zip(to_b).enumerate() {
                        let other = if matches!(self, Self::Ward | Self::Within) { other(at) } else { a };
                        *to_a = self.update([a, b, other], [*to_a, to_b], between);
                    }),*
                }
            };
        }
        each!(
            Self::Complete,
            Self::Average,
            Self::Weighted,
            Self::Centroid,
            Self::Median,
            Self::Flexible(_),
            Self::Ward,
            _
        );
    }

    /// The size of a point of each weight, if sizes change the costs between points.
    pub(super) fn point_sizes(self, weights: &[f64]) -> Option<Vec<f64>> {
        let weighs_points = matches!(self, Self::Ward | Self::Within | Self::Flexible(_));
        (weighs_points && weights.iter().any(|&weight| weight != 1.0))
            .then(|| weights.iter().map(|&weight| self.point_size(weight)).collect())
    }

    /// Turns the distances from `point` to `others` into costs.
    #[inline(always)]
    pub(super) fn weigh(
        self,
        sizes: Option<&[f64]>,
        point: usize,
        others: impl IntoIterator<Item = usize>,
        distances: &mut [f64],
    ) {
        let Some(sizes) = sizes else { return };
        for (distance, other) in distances.iter_mut().zip(others) {
            *distance *= self.first_factor(sizes[point], sizes[other]);
        }
    }

    /// What a point's weight comes to in [`Self::first_factor`].
    fn point_size(self, weight: f64) -> f64 {
        let Self::Flexible(beta) = self else { return weight };
        // Each copy that joins a point takes its distances from f to (f + 1) times alpha.
        let (alpha, copies) = ((1.0 - beta) / 2.0, (weight - 1.0).max(0.0));
        if alpha == 1.0 {
            return copies + 1.0;
        }
        let limit = alpha / (1.0 - alpha);
        1.0 + (limit - 1.0) * (1.0 - alpha.powf(copies))
    }

    /// What the distance between points of these sizes is multiplied by to give their cost: the
    /// effect of first joining each one's identical rows.
    #[inline(always)]
    pub(super) fn first_factor(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Ward => 2.0 * (a * b) / (a + b),
            Self::Within => a * b / pairs(a + b),
            Self::Flexible(_) => a * b,
            _ => 1.0,
        }
    }
}

#[inline(always)]
fn pairs(weight: f64) -> f64 {
    weight * (weight - 1.0) / 2.0
}
