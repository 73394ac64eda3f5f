//! Measures for present/absent data, as one table of formulas over the four counts.
//!
//! `a` columns are present in both rows, `b` and `c` in one only, and `d` in neither; `p` is their
//! sum. Where a formula gives 0/0, Stata's documented value is used if Stata has the measure, and
//! otherwise the value for equal rows if the rows are equal, or else for unrelated ones.

use fearless_simd::{Level, dispatch};

use crate::{Error, Result};

/// SPSS's cap on the two similarities that have no upper limit.
const CAP: f64 = 9999.999;

/// Replaces each `a` by the distance, given the row's total, each partner's total, and `p`.
type Apply = fn(Level, &mut [f64], f64, &[f64], f64);

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct BinaryMeasure {
    name: &'static str,
    kind: Kind,
    apply: Apply,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Distance,
    /// A similarity with this upper limit.
    UpTo(f64),
    /// A similarity that counts columns.
    Count,
}

impl Kind {
    #[inline(always)]
    fn ceiling(self, p: f64) -> Option<f64> {
        match self {
            Self::Distance => None,
            Self::UpTo(limit) => Some(limit),
            Self::Count => Some(p),
        }
    }
}

macro_rules! table {
    (|$a:ident, $b:ident, $c:ident, $d:ident, $p:ident| $($name:literal: $kind:expr => $formula:expr,)*) => {
        &[$(BinaryMeasure {
            name: $name,
            kind: $kind,
            #[allow(unused_variables)]
            apply: |level, shared, total, totals, $p| {
                dispatch!(level, _ => apply($kind, shared, total, totals, $p, #[inline(always)] |$a, $b, $c, $d| $formula))
            },
        },)*]
    };
}

use Kind::{Count, Distance, UpTo};

const MEASURES: &[BinaryMeasure] = table! { |a, b, c, d, p|
    "matching": UpTo(1.0) => (a + d) / p,
    "jaccard": UpTo(1.0) => ratio(a, a + b + c, 1.0),
    "russellrao": UpTo(1.0) => a / p,
    "hamann": UpTo(1.0) => ((a + d) - (b + c)) / p,
    "dice": UpTo(1.0) => ratio(2.0 * a, 2.0 * a + (b + c), 1.0),
    "sokal_sneath_1": UpTo(1.0) => 2.0 * (a + d) / (2.0 * (a + d) + (b + c)),
    "sokalsneath": UpTo(1.0) => ratio(a, a + 2.0 * (b + c), 1.0),
    "sokal_sneath_3": UpTo(CAP) => ratio(a + d, b + c, CAP).min(CAP),
    "sokal_sneath_4": UpTo(1.0) => if margins(a, b, c, d) == 0.0 { equal(b, c) } else {
        ((a / (a + b) + a / (a + c)) + (d / (b + d) + d / (c + d))) / 4.0
    },
    "sokal_sneath_5": UpTo(1.0) => ratio(a * d, margins(a, b, c, d).sqrt(), equal(b, c)),
    "rogerstanimoto": UpTo(1.0) => (a + d) / ((a + d) + 2.0 * (b + c)),
    "ochiai": UpTo(1.0) => ratio(a, ((a + b) * (a + c)).sqrt(), equal(b, c)),
    "yule": Distance => ratio(2.0 * (b * c), a * d + b * c, 0.0),
    "yule_q": UpTo(1.0) => ratio(a * d - b * c, a * d + b * c, equal(b, c) - equal(a, d)),
    "yule_y": UpTo(1.0) => {
        let (agree, differ) = ((a * d).sqrt(), (b * c).sqrt());
        ratio(agree - differ, agree + differ, equal(b, c) - equal(a, d))
    },
    "kulczynski_1": UpTo(CAP) => ratio(a, b + c, CAP).min(CAP),
    "kulczynski_2": UpTo(1.0) => if (a + b) * (a + c) == 0.0 { equal(b, c) } else {
        (a / (a + b) + a / (a + c)) / 2.0
    },
    "phi": UpTo(1.0) => ratio(a * d - b * c, margins(a, b, c, d).sqrt(), equal(b, c) - equal(a, d)),
    "lambda": UpTo(1.0) => {
        let (informed, blind) = right_guesses(a, b, c, d);
        ratio(informed - blind, 2.0 * p - blind, equal(b, c))
    },
    "anderberg_d": UpTo(1.0) => {
        let (informed, blind) = right_guesses(a, b, c, d);
        (informed - blind) / (2.0 * p)
    },
    "dispersion": UpTo(1.0) => (a * d - b * c) / (p * p),
    "binary_euclidean": Distance => (b + c).sqrt(),
    "binary_sqeuclidean": Distance => b + c,
    "size_difference": Distance => (b - c) * (b - c) / (p * p),
    "pattern_difference": Distance => b * c / (p * p),
    "shape_difference": Distance => (p * (b + c) - (b - c) * (b - c)) / (p * p),
    "variance": Distance => (b + c) / (4.0 * p),
    "lance_williams": Distance => ratio(b + c, 2.0 * a + (b + c), 0.0),
    "shared_presences": Count => a,
    "shared_states": Count => a + d,
};

impl BinaryMeasure {
    /// Every measure's name.
    pub fn names() -> impl Iterator<Item = &'static str> {
        MEASURES.iter().map(|measure| measure.name)
    }

    /// The measure of this name.
    pub fn named(name: &str) -> Result<Self> {
        let found = MEASURES.iter().find(|measure| measure.name == name);
        found.copied().ok_or_else(|| Error::Input(format!("There is no measure '{name}'.")))
    }

    /// For a similarity over `p` columns, what it is subtracted from to give a distance.
    pub fn ceiling(&self, p: f64) -> Option<f64> {
        self.kind.ceiling(p)
    }

    /// Turns counts of shared presences into distances, given each row's count of presences.
    pub(super) fn apply(
        &self,
        level: Level,
        shared: &mut [f64],
        total: f64,
        totals: &[f64],
        p: f64,
    ) {
        (self.apply)(level, shared, total, totals, p);
    }
}

#[inline(always)]
fn apply(
    kind: Kind,
    shared: &mut [f64],
    total: f64,
    totals: &[f64],
    p: f64,
    formula: impl Fn(f64, f64, f64, f64) -> f64,
) {
    // With fractional column weights, a count that should be 0 can be left with rounding error.
    let count = |value: f64| if value < 1e-13 * p { 0.0 } else { value };
    for (cell, &other) in shared.iter_mut().zip(totals) {
        let a = *cell;
        let value = formula(a, count(total - a), count(other - a), count(p + a - (total + other)));
        *cell = count_down(kind.ceiling(p), value);
    }
}

#[inline(always)]
fn count_down(ceiling: Option<f64>, value: f64) -> f64 {
    let distance = ceiling.map_or(value, |ceiling| ceiling - value);
    if distance < 0.0 { 0.0 } else { distance }
}

#[inline(always)]
fn ratio(top: f64, bottom: f64, if_undefined: f64) -> f64 {
    if bottom == 0.0 { if_undefined } else { top / bottom }
}

/// 1 if both counts are zero, and otherwise 0.
#[inline(always)]
fn equal(first: f64, second: f64) -> f64 {
    if first + second == 0.0 { 1.0 } else { 0.0 }
}

#[inline(always)]
fn margins(a: f64, b: f64, c: f64, d: f64) -> f64 {
    ((a + b) * (c + d)) * ((a + c) * (b + d))
}

/// How often each row's state is guessed right, knowing the other's state and not knowing it.
#[inline(always)]
fn right_guesses(a: f64, b: f64, c: f64, d: f64) -> (f64, f64) {
    let informed = (a.max(b) + c.max(d)) + (a.max(c) + b.max(d));
    (informed, (a + c).max(b + d) + (a + b).max(c + d))
}
