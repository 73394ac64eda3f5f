//! Whether two series are parallel, or coincide (Kim, Fay, Yu, Barrett and Feuer 2004).

use super::design::{Curve, Design, Fitter, Panel};
use super::resample::Resampler;
use super::selection::select;
use super::settings::Settings;
use crate::Result;
use crate::runtime::Context;

/// A test of one common model against two separate ones.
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

/// Compares a panel's two series, or gives `None` if they are too short or do not overlap.
pub fn compare(context: &Context, pair: Panel, settings: &Settings) -> Result<Option<Comparison>> {
    if pair.series() < 2 {
        return Ok(None);
    }
    let panels = [pair.part(0..1), pair.part(1..2), pair];
    let limits = panels.iter().map(|panel| settings.most_joinpoints(panel.x.len(), 0));
    let Some(most) = limits.min().flatten() else { return Ok(None) };
    let designs = panels.map(|panel| Design::parallel(panel, settings.spacing));
    let [Some(first), Some(second), Some(common)] = &designs else { return Ok(None) };
    let selections = [first, second, common]
        .into_iter()
        .map(|design| Ok(select(context, design, settings, most)?.0))
        .collect::<Result<Vec<_>>>()?;
    let joinpoints = selections.iter().map(|selection| selection.joinpoints).max().unwrap_or(0);
    let [first_model, second_model, null] = [0, 1, 2].map(|at| selections[at].model(joinpoints));
    let (common_sse, separate_sse) = (null.sse, first_model.sse + second_model.sse);

    let pair = &common.panel;
    let resampler = Resampler::new(common, &common.residuals(&null.curve).0);
    let judge = || {
        let mut fitters = [first, second].map(|design| Fitter::new(context, design, joinpoints));
        let mut together = Fitter::new(context, common, joinpoints);
        let (mut curve, mut own) = (Curve::default(), Vec::new());
        move |values: &[f64]| {
            let mut apart = 0.0;
            let series = values.chunks(pair.x.len()).zip(pair.weights.chunks(pair.x.len()));
            for (fitter, (values, weights)) in fitters.iter_mut().zip(series) {
                own.clear();
                own.extend(values.iter().zip(weights).filter(|&(_, &w)| w > 0.0).map(|(y, _)| y));
                fitter.load(&own);
                apart += fitter.fit(joinpoints, &mut curve)?;
            }
            together.load(values);
            Ok(together.fit(joinpoints, &mut curve)? * separate_sse >= apart * common_sse)
        }
    };
    let p = if common_sse == 0.0 { 1.0 } else { resampler.p_value(context, settings, judge)? };
    let each = 2 * joinpoints + 2;
    let df = [each - usize::from(!pair.coincident), pair.observations() - 2 * each];
    Ok(Some(Comparison { joinpoints, common_sse, separate_sse, df, p }))
}
