//! Two-by-two tables of weighted totals, with their covariance under a survey design.
//!
//! The covariance is the sum over strata of n / (n - 1) times the scatter of the n units' totals.
//! A unit of one row adds only to the diagonal, so a design of weights alone costs no more than
//! one of a few large units.

use super::nested::{Nested, add};
use super::{Design, rao_scott};
use crate::distance::{Number, Rows};

/// Cells in the order: in the group with the trait, in it without, outside with, outside without.
#[derive(Clone, Copy, Default)]
pub struct Fourfold {
    /// The weighted total of each cell.
    pub totals: [f64; 4],
    covariance: [[f64; 4]; 4],
}

impl Fourfold {
    /// The linearized variance of a function of the totals that has this gradient.
    pub fn variance(&self, gradient: [f64; 4]) -> f64 {
        let terms = self.covariance.iter().zip(gradient).map(|(row, slope)| {
            slope * row.iter().zip(gradient).map(|(value, other)| value * other).sum::<f64>()
        });
        terms.sum::<f64>().max(0.0)
    }

    /// The variances of the prevalence in the group, and of the logarithms of the prevalence ratio
    /// and the odds ratio against the rest.
    pub fn variances(&self) -> [f64; 3] {
        let [a, b, c, d] = self.totals;
        let (inside, outside) = (a + b, c + d);
        [
            [b / inside.powi(2), -a / inside.powi(2), 0.0, 0.0],
            [b / (a * inside), -1.0 / inside, -d / (c * outside), 1.0 / outside],
            [1.0 / a, -1.0 / b, -1.0 / c, 1.0 / d],
        ]
        .map(|gradient| match gradient.iter().all(|slope| slope.is_finite()) {
            true => self.variance(gradient),
            false => f64::NAN,
        })
    }

    /// Rao and Scott's statistic, to be read as an F on 1 degree of freedom and the design's.
    pub fn rao_scott(&self) -> f64 {
        rao_scott(&self.totals, 2, self.covariance.as_flattened())[0]
    }

    fn add_products(&mut self, cells: [f64; 4], factor: f64) {
        for (row, cell) in self.covariance.iter_mut().zip(cells) {
            row.iter_mut().zip(cells).for_each(|(sum, other)| *sum += factor * cell * other);
        }
    }
}

/// The table of each group against each 0/1 column, cut by cut and group by group. Rows that are in
/// no group are outside the domain: they stay in the design and add to no cell.
pub fn cross_tabulate<T: Number>(design: &Design, rows: Rows<T>, cuts: &Nested) -> Vec<Fourfold> {
    let mut tables = vec![Fourfold::default(); cuts.all_groups() * rows.columns()];
    let [mut all, mut stratum, mut unit, mut squares] =
        std::array::from_fn(|_| Sums::new(cuts, rows.columns()));
    let weight = |row: u32| design.weights[row as usize];
    for units in &design.strata {
        let (scale, centering) = design.scales(units.len());
        for members in units.clone().map(|unit| design.members(unit)) {
            match *members {
                [] => {}
                [row] => {
                    stratum.add(rows, row, weight(row));
                    squares.add(rows, row, scale * weight(row).powi(2));
                }
                _ => {
                    members.iter().for_each(|&row| unit.add(rows, row, weight(row)));
                    add(&mut stratum.cells, &unit.cells);
                    unit.drain(&mut tables, |table, cells| table.add_products(cells, scale));
                }
            }
        }
        add(&mut all.cells, &stratum.cells);
        stratum.drain(&mut tables, |table, cells| table.add_products(cells, centering));
    }
    squares.drain(&mut tables, |table, cells| {
        (0..4).for_each(|cell| table.covariance[cell][cell] += cells[cell]);
    });
    all.drain(&mut tables, |table, cells| table.totals = cells);
    tables
}

/// For each group and column, the weight with the trait and the weight without it. Cells are only
/// ever added up, never found by subtraction, so that an empty one is exactly zero.
struct Sums<'a> {
    cuts: &'a Nested<'a>,
    columns: usize,
    cells: Vec<f64>,
}

impl<'a> Sums<'a> {
    fn new(cuts: &'a Nested, columns: usize) -> Self {
        Self { cuts, columns, cells: vec![0.0; cuts.groups * columns * 2] }
    }

    fn add<T: Number>(&mut self, rows: Rows<T>, row: u32, weight: f64) {
        let first = usize::from(self.cuts.labels[row as usize]) * self.columns;
        let Some(cells) = self.cells.as_chunks_mut().0.get_mut(first..) else { return };
        for (cell, &value) in cells.iter_mut().zip(rows.row(row as usize)) {
            let present = weight * value.into();
            *cell = plus(*cell, [present, weight - present]);
        }
    }

    /// Shows each table its four cells, and starts again from zero.
    fn drain(&mut self, tables: &mut [Fourfold], visit: impl Fn(&mut Fourfold, [f64; 4])) {
        let mut tables = tables.iter_mut();
        for cells in self.cuts.merged(&self.cells, 2 * self.columns) {
            let cells = cells.as_chunks().0;
            let mut later = vec![[0.0; 2]; cells.len()];
            for at in (self.columns..cells.len()).rev() {
                later[at - self.columns] = plus(later[at], cells[at]);
            }
            let mut earlier = vec![[0.0; 2]; self.columns];
            for (at, (&own, table)) in cells.iter().zip(&mut tables).enumerate() {
                let before = &mut earlier[at % self.columns];
                let rest = plus(*before, later[at]);
                visit(table, [own[0], own[1], rest[0], rest[1]]);
                *before = plus(*before, own);
            }
        }
        self.cells.fill(0.0);
    }
}

#[inline]
fn plus(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] + b[0], a[1] + b[1]]
}
