//! A cluster of mixed data as independent normal and multinomial columns.

use crate::distance::{Distinct, Rows};
use crate::runtime::Context;
use crate::{Error, Result};

/// Merging two rows that differ in a category loses 2 ln 2, as does a gap of √12 standard
/// deviations. Indicators of this size, √6, put them that far apart.
const INDICATOR: f64 = 2.449_489_742_783_178;

/// How a column enters the model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    /// A quantity, which is standardized.
    Quantity {
        /// Its mean over all rows.
        mean: f64,
        /// Its standard deviation over all rows.
        sd: f64,
    },
    /// Codes from 0 to below this many. Any other is a category that no cluster holds.
    Category(usize),
}

impl Variable {
    /// How many numbers of a cluster's summary it takes: a mean and a sum of squares, or counts.
    fn width(self) -> usize {
        if let Self::Category(levels) = self { levels } else { 2 }
    }
}

fn score(value: f64, mean: f64, sd: f64) -> f64 {
    if sd > 0.0 { (value - mean) / sd } else { 0.0 }
}

fn x_ln_x(x: f64) -> f64 {
    if x > 0.0 { x * x.ln() } else { 0.0 }
}

/// The columns of a mixed table. A cluster's summary is its weight and then each column's numbers.
pub struct Variables(pub Vec<Variable>);

impl Variables {
    /// The length of a summary.
    pub fn width(&self) -> usize {
        1 + self.0.iter().map(|variable| variable.width()).sum::<usize>()
    }

    /// Each column, with where its numbers begin in a summary.
    fn places(&self) -> impl Iterator<Item = (Variable, usize)> {
        self.0.iter().scan(1, |next, &variable| {
            Some((variable, std::mem::replace(next, *next + variable.width())))
        })
    }

    pub(super) fn add_row(&self, summary: &mut [f64], row: &[f64], weight: f64) {
        summary[0] += weight;
        let share = weight / summary[0];
        for ((variable, at), &value) in self.places().zip(row) {
            match variable {
                Variable::Quantity { mean, sd } => {
                    let gap = score(value, mean, sd) - summary[at];
                    summary[at] += gap * share;
                    summary[at + 1] += weight * gap * gap * (1.0 - share);
                }
                Variable::Category(_) => summary[at + value as usize] += weight,
            }
        }
    }

    pub(super) fn pool(&self, a: &[f64], b: &[f64], pooled: &mut [f64]) {
        pooled.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum = a + b);
        for (variable, at) in self.places() {
            if let Variable::Quantity { .. } = variable {
                let (gap, share) = (b[at] - a[at], b[0] / pooled[0]);
                pooled[at] = a[at] + gap * share;
                pooled[at + 1] += gap * gap * a[0] * share;
            }
        }
    }

    /// Minus the log-likelihood. Each variance is raised by the overall one, which is 1.
    pub(super) fn cost(&self, summary: &[f64]) -> f64 {
        let (weight, mut logs, mut entropy) = (summary[0], LogSum::default(), 0.0);
        for (variable, at) in self.places() {
            match variable {
                Variable::Quantity { .. } => logs.add(1.0 + summary[at + 1] / weight),
                Variable::Category(levels) => {
                    let mixed = summary[at..at + levels].iter().filter(|&&count| count < weight);
                    entropy -= mixed.map(|count| x_ln_x(count / weight)).sum::<f64>();
                }
            }
        }
        weight * (logs.total() / 2.0 + entropy)
    }

    /// Each row's closest cluster, the first if several tie, and its distance. A row counts as one case.
    pub fn assign(
        &self,
        context: &Context,
        rows: Rows<f64>,
        summaries: &[f64],
    ) -> Result<Vec<(u32, f64)>> {
        let width = self.width();
        if rows.columns() != self.0.len()
            || summaries.is_empty()
            || !summaries.len().is_multiple_of(width)
        {
            return Err(Error::Input("The clusters do not fit the table's columns.".into()));
        }
        // In place of a summary's numbers: what any row costs, and what each of its values adds.
        let mut prices = summaries.to_vec();
        for (price, summary) in prices.chunks_exact_mut(width).zip(summaries.chunks_exact(width)) {
            let (weight, grown) = (summary[0], summary[0] + 1.0);
            price[0] = 0.0;
            for (variable, at) in self.places() {
                if let Variable::Category(levels) = variable {
                    price[0] += x_ln_x(grown) - x_ln_x(weight);
                    price[at..at + levels]
                        .iter_mut()
                        .for_each(|n| *n = x_ln_x(*n) - x_ln_x(*n + 1.0));
                } else {
                    let squares = summary[at + 1];
                    price[0] += (grown * (squares / grown).ln_1p()
                        - weight * (squares / weight).ln_1p())
                        / 2.0;
                    price[at + 1] = weight / (grown * (grown + squares));
                }
            }
        }
        let places: Vec<_> = self.places().collect();
        let mut found = vec![(0, f64::INFINITY); rows.count()];
        context.for_chunks(&mut found, (1 << 18) / prices.len() + 1, |start, found| {
            let mut scores = Vec::new();
            for (best, row) in found.iter_mut().zip(start..) {
                scores.clear();
                scores.extend(self.0.iter().zip(rows.row(row)).map(|(variable, &value)| {
                    match *variable {
                        Variable::Quantity { mean, sd } => score(value, mean, sd),
                        Variable::Category(_) => value,
                    }
                }));
                for (cluster, price) in prices.chunks_exact(width).enumerate() {
                    let (mut cost, mut logs) = (price[0], LogSum::default());
                    for (&(variable, at), &value) in places.iter().zip(&scores) {
                        match variable {
                            Variable::Quantity { .. } => {
                                logs.add(1.0 + price[at + 1] * (value - price[at]).powi(2))
                            }
                            Variable::Category(levels) if (0.0..levels as f64).contains(&value) => {
                                cost += price[at + value as usize]
                            }
                            Variable::Category(_) => {}
                        }
                    }
                    cost += (summaries[cluster * width] + 1.0) / 2.0 * logs.total();
                    if cost < best.1 {
                        *best = (cluster as u32, cost);
                    }
                }
            }
        })?;
        Ok(found)
    }

    /// Each column's mean, or mean code, by which clusters are numbered.
    pub(super) fn sort_key(&self, summary: &[f64]) -> Vec<f64> {
        let mean = |(variable, at): (Variable, usize)| match variable {
            Variable::Quantity { .. } => summary[at],
            Variable::Category(levels) => {
                (0..levels).map(|level| level as f64 * summary[at + level]).sum::<f64>()
                    / summary[0]
            }
        };
        self.places().map(mean).collect()
    }

    /// The points as z-scores and indicators, whose Euclidean distances are like the model's.
    pub(super) fn embed(&self, points: Rows<f64>, chosen: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut values = Vec::new();
        for point in chosen {
            for (&variable, &value) in self.0.iter().zip(points.row(point)) {
                match variable {
                    Variable::Quantity { mean, sd } => values.push(score(value, mean, sd)),
                    Variable::Category(levels) => {
                        values.extend(
                            (0..levels).map(|level| INDICATOR * f64::from(level == value as usize)),
                        );
                    }
                }
            }
        }
        values
    }
}

/// A sum of logarithms of numbers from 1 up, for the price of one.
struct LogSum {
    product: f64,
    sum: f64,
}

impl Default for LogSum {
    fn default() -> Self {
        Self { product: 1.0, sum: 0.0 }
    }
}

impl LogSum {
    #[inline]
    fn add(&mut self, factor: f64) {
        self.product *= factor;
        if self.product > 1e100 {
            *self = Self { product: 1.0, sum: self.total() };
        }
    }

    #[inline]
    fn total(&self) -> f64 {
        self.sum + self.product.ln()
    }
}

/// Learns the quantities' means and standard deviations. `levels` has each column's number of
/// codes, or 0 for a quantity.
pub(super) fn describe(distinct: &Distinct, levels: &[usize]) -> Result<Variables> {
    let (points, weights) = (distinct.points(), distinct.weights());
    let is_usable = |(&value, &levels): (&f64, &usize)| match levels {
        0 => value.abs() < 1e100,
        _ => value >= 0.0 && value < levels as f64,
    };
    if levels.len() != points.columns()
        || !points.iter().all(|row| row.iter().zip(levels).all(is_usable))
    {
        return Err(Error::Input(
            "The table holds a value that is missing or out of range.".into(),
        ));
    }
    let raw = Variables(vec![Variable::Quantity { mean: 0.0, sd: 1.0 }; levels.len()]);
    let mut all = vec![0.0; raw.width()];
    points.iter().zip(weights).for_each(|(row, &weight)| raw.add_row(&mut all, row, weight));
    let freedom = if all[0] > 1.0 { all[0] - 1.0 } else { all[0] };
    let variable = |(&levels, (_, at)): (&usize, (Variable, usize))| match levels {
        0 => Variable::Quantity { mean: all[at], sd: (all[at + 1] / freedom).sqrt() },
        _ => Variable::Category(levels),
    };
    Ok(Variables(levels.iter().zip(raw.places()).map(variable).collect()))
}
