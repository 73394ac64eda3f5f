//! Whether two series are parallel, or coincide (Kim, Fay, Yu, Barrett and Feuer 2004).
//!
//! The models have as many joinpoints as either series or the pair calls for. A bend that one
//! series shows by chance then favors the separate models, so every shuffle repeats that choice.
//! Holding the number fixed would reject a true hypothesis nearly twice as often as it should.

use super::design::{Design, Panel};
use super::resample::Resampler;
use super::selection::select;
use super::settings::{Criterion, Settings};
use crate::Result;
use crate::runtime::Context;

/// One common model against two separate ones.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// The number of joinpoints in every model: the most chosen for either series or the pair.
    pub joinpoints: usize,
    /// The sum of squares of the common model.
    pub common_sse: f64,
    /// The sum of squares of the separate models together.
    pub separate_sse: f64,
    /// The degrees of freedom of the difference, and of the separate models.
    pub df: [usize; 2],
    /// From shuffling the common model's residuals over both series.
    pub p: f64,
}

impl Comparison {
    fn f_ratio(&self) -> f64 {
        (self.common_sse / self.separate_sse - 1.0) * self.df[1] as f64 / self.df[0] as f64
    }
}

/// Compares a panel's two series, or gives `None` if they are too short or do not overlap.
pub fn compare(context: &Context, pair: Panel, settings: &Settings) -> Result<Option<Comparison>> {
    let Some((found, common, residuals)) = contrast(context, pair, settings)? else {
        return Ok(None);
    };
    if found.common_sse == 0.0 {
        return Ok(Some(found));
    }
    // Permutation tests within each shuffle would take hours, and WBIC is made to agree with them.
    let is_slow = settings.criterion == Criterion::Permutation;
    let criterion = if is_slow { Criterion::WeightedBic } else { settings.criterion };
    let quick = Settings { criterion, ..settings.clone() };
    let is_extreme = |values: &[f64]| {
        let shuffled = Panel { values: values.to_vec(), ..common.panel.clone() };
        let other = contrast(context, shuffled, &quick)?;
        Ok(other.is_none_or(|(other, ..)| other.f_ratio() >= found.f_ratio()))
    };
    let p = Resampler::new(&common, &residuals).p_value(context, settings, || is_extreme)?;
    Ok(Some(Comparison { p, ..found }))
}

/// The comparison with a p-value of 1, and the common model's design and residuals.
fn contrast(
    context: &Context,
    pair: Panel,
    settings: &Settings,
) -> Result<Option<(Comparison, Design, Vec<f64>)>> {
    if pair.series() < 2 {
        return Ok(None);
    }
    let panels = [pair.part(0..1), pair.part(1..2), pair];
    let limits = panels.iter().map(|panel| settings.most_joinpoints(panel.x.len(), 0));
    let Some(most) = limits.min().flatten() else { return Ok(None) };
    let designs = panels.map(|panel| Design::parallel(panel, settings.spacing));
    let [Some(first), Some(second), Some(common)] = designs else { return Ok(None) };
    let selections = [&first, &second, &common]
        .into_iter()
        .map(|design| Ok(select(context, design, settings, most)?.0))
        .collect::<Result<Vec<_>>>()?;
    let joinpoints = selections.iter().map(|selection| selection.joinpoints).max().unwrap_or(0);
    let [first, second, null] = [0, 1, 2].map(|at| selections[at].model(joinpoints));
    let (pair, each) = (&common.panel, 2 * joinpoints + 2);
    let comparison = Comparison {
        joinpoints,
        common_sse: null.sse,
        separate_sse: first.sse + second.sse,
        df: [each - usize::from(!pair.coincident), pair.observations() - 2 * each],
        p: 1.0,
    };
    let residuals = common.residuals(&null.curve).0;
    Ok(Some((comparison, common, residuals)))
}
