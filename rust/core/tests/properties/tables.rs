//! Tables to test with: tame ones, whose results are known, and wild ones.

use std::ops::Range;

use cohortree_core::distance::{Measure, Metric, Rows};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::{num, option};

#[derive(Clone, Debug)]
pub struct Table {
    pub values: Vec<f64>,
    pub columns: usize,
    pub weights: Option<Vec<f64>>,
    pub column_weights: Option<Vec<f64>>,
}

impl Table {
    pub fn rows(&self) -> Rows<'_, f64> {
        Rows::new(&self.values, self.columns).unwrap()
    }

    pub fn count(&self) -> usize {
        self.rows().count()
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub fn distinct_rows(&self) -> usize {
        let rows = self.rows();
        (0..self.count()).filter(|&a| (0..a).all(|b| rows.row(a) != rows.row(b))).count()
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self { values: self.values.iter().map(|&value| change(value)).collect(), ..self.clone() }
    }

    pub fn measure(&self, name: &str) -> Measure {
        let metric = Metric::named(name, 3.0, 3.0, vec![false; self.columns]).unwrap();
        Measure::new(metric, self.column_weights.clone()).unwrap()
    }

    /// A distance between two rows, straight from its formula.
    pub fn distance(&self, name: &str, a: usize, b: usize) -> f64 {
        let (x, y) = (self.rows().row(a), self.rows().row(b));
        let weight = |at: usize| self.column_weights.as_ref().map_or(1.0, |weights| weights[at]);
        let sum = |term: fn(f64, f64) -> f64| -> f64 {
            (0..self.columns).map(|at| weight(at) * term(x[at], y[at])).sum()
        };
        let gaps = sum(|x, y| (x - y).abs());
        match name {
            _ if gaps == 0.0 => 0.0,
            "euclidean" => sum(|x, y| (x - y).powi(2)).sqrt(),
            "sqeuclidean" => sum(|x, y| (x - y).powi(2)),
            "cityblock" => gaps,
            "chebyshev" => x.iter().zip(y).map(|(x, y)| (x - y).abs()).fold(0.0, f64::max),
            "power" => sum(|x, y| (x - y).abs().powi(3)).cbrt(),
            "canberra" => {
                sum(|x, y| if x == y { 0.0 } else { (x - y).abs() / (x.abs() + y.abs()) })
            }
            "braycurtis" => gaps / sum(|x, y| (x + y).abs()),
            "hamming" => sum(|x, y| f64::from(x != y)) / sum(|_, _| 1.0),
            _ => unreachable!("no formula for {name}"),
        }
    }
}

fn small() -> impl Strategy<Value = (usize, usize)> {
    (prop_oneof![1..5usize, 1..40usize], prop_oneof![1..4usize, 7..10usize, 63..67usize])
}

fn table(
    shape: impl Strategy<Value = (usize, usize)>,
    value: BoxedStrategy<f64>,
    weight: BoxedStrategy<f64>,
) -> impl Strategy<Value = Table> {
    shape.prop_flat_map(move |(rows, columns)| {
        let column_weights = option::of(vec(0.1..9.0, columns));
        (vec(value.clone(), rows * columns), option::of(vec(weight.clone(), rows)), column_weights)
            .prop_map(move |(values, weights, column_weights)| Table {
                values,
                columns,
                weights,
                column_weights,
            })
    })
}

/// Values below 4 in size and with few digits, so that [`unit`]s and offsets change none of them.
/// The coarser tables are full of ties and identical rows.
pub fn tame() -> impl Strategy<Value = Table> {
    select(vec![0..1, 0..2, -3..4, -4095..4096]).prop_flat_map(|steps| {
        let step = if steps.end > 4 { 1.0 / 1024.0 } else { 1.0 };
        let value = steps.prop_map(move |steps| f64::from(steps) * step);
        table(small(), value.boxed(), select(vec![1.0, 2.0, 7.5]).boxed())
    })
}

/// Tame tables that are long enough for an index. The coarser ones are full of ties.
pub fn long(rows: Range<usize>) -> impl Strategy<Value = Table> {
    select(vec![(12, 1.0), (4096, 1.0 / 1024.0)]).prop_flat_map(move |(steps, step)| {
        let value = (-steps..steps).prop_map(move |steps| f64::from(steps) * step);
        table((rows.clone(), 2..8usize), value.boxed(), select(vec![1.0, 2.0, 7.5]).boxed())
    })
}

/// Any values and weights, among ordinary ones.
pub fn wild() -> impl Strategy<Value = Table> {
    let extreme = select(vec![f64::MAX, f64::MIN, 5e-324, -0.0, 1e154, 1e-154]);
    let finite = prop_oneof![3 => -2.0..2.0, 1 => extreme, 1 => num::f64::NORMAL].boxed();
    let any = prop_oneof![9 => finite.clone(), 1 => num::f64::ANY].boxed();
    let weight = prop_oneof![30 => 0.1..9.0, 1 => any.clone()].boxed();
    prop_oneof![table(small(), finite, weight.clone()), table(small(), any, weight)]
}

/// A power of two to multiply a tame table by, up to the largest that leaves it finite.
pub fn unit() -> impl Strategy<Value = f64> {
    select(vec![0, 0, -900, -400, 400, 1016, 1019, 1022]).prop_map(|power| 2f64.powi(power))
}

/// Whether a job in this unit may be refused, because sums of such values overflow.
pub fn is_huge(unit: f64) -> bool {
    unit > 1e300
}

pub fn any_metric() -> impl Strategy<Value = &'static str> {
    let names = "euclidean sqeuclidean cityblock chebyshev power canberra braycurtis cosine \
                 correlation hamming chi_square phi_square gower jaccard yule kulczynski_1";
    select(names.split(' ').collect::<Vec<_>>())
}

/// The metrics whose distances are in the table's unit.
pub fn length_metric() -> impl Strategy<Value = &'static str> {
    select(vec!["euclidean", "cityblock", "chebyshev", "power"])
}
