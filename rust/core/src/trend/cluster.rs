//! Cuts ordered groups into runs of neighbors whose trends are parallel.
//!
//! Each of the G(G + 1)/2 runs is fitted once. Their costs add, so a dynamic program finds the best
//! of the 2^(G - 1) partitions for every number of clusters in O(G³).

use std::ops::Range;

use super::design::{Design, Panel};
use super::selection::{Selection, bic, first_least, select};
use super::settings::{Settings, collect, each, unless_unfit};
use crate::Result;
use crate::runtime::Context;

/// The most groups to cluster. The work grows with the cube of their number.
pub const MAX_GROUPS: usize = 200;

/// The parallel fit of some neighboring groups.
#[derive(Debug, Clone)]
pub struct Run {
    /// The groups.
    pub groups: Range<usize>,
    /// The weighted sum of squares.
    pub sse: f64,
    /// The number of joinpoints that they share.
    pub joinpoints: usize,
}

/// The best way to make one number of clusters.
#[derive(Debug, Clone)]
pub struct Partition {
    /// The clusters, as indices of [`Clustering::runs`].
    pub runs: Vec<usize>,
    /// Their total sum of squares.
    pub sse: f64,
    /// The criterion for the number of clusters.
    pub bic: f64,
}

/// All that is needed to choose the clusters.
#[derive(Debug, Clone, Default)]
pub struct Clustering {
    /// Every run that could be fitted, by rising last group.
    pub runs: Vec<Run>,
    /// By rising number of clusters. A number that no runs can make is absent.
    pub partitions: Vec<Partition>,
}

/// The fits of a panel's groups alone and with their neighbors, and the best partition into each
/// number of clusters. Set `report_progress` if this is the whole job.
pub fn cluster(
    context: &Context,
    panel: &Panel,
    settings: &Settings,
    report_progress: bool,
) -> Result<Clustering> {
    let groups = panel.series();
    let ranges: Vec<Range<usize>> =
        (1..=groups).flat_map(|end| (0..end).map(move |start| start..end)).collect();
    let fit = |index: usize| -> Result<Option<Selection>> {
        let part = panel.part(ranges[index].clone());
        let Some(most) = settings.most_joinpoints(part.x.len(), 0) else { return Ok(None) };
        let Some(design) = Design::parallel(part, settings.spacing) else { return Ok(None) };
        unless_unfit(select(context, &design, settings, most).map(|(selection, _)| Some(selection)))
    };
    let fits = if report_progress {
        each(context, ranges.len(), fit)?
    } else {
        collect(context, ranges.len(), fit)?
    };
    let alone: Vec<usize> = (ranges.iter().zip(&fits))
        .filter(|(range, _)| range.len() == 1)
        .map(|(_, fit)| fit.as_ref().map_or(0, |selection| selection.joinpoints))
        .collect();
    let run = |(groups, fit): (Range<usize>, Option<Selection>)| {
        let selection = fit?;
        // A run may bend as often as any of its groups, or it would be split for lack of bends.
        let joinpoints = alone[groups.clone()].iter().fold(selection.joinpoints, |a, &b| a.max(b));
        let model = selection.model(joinpoints);
        Some(Run { groups, sse: model.sse, joinpoints: model.curve.knots.len() })
    };
    let runs: Vec<Run> = ranges.into_iter().zip(fits).filter_map(run).collect();
    let partitions = partitions(&runs, groups, panel.observations());
    Ok(Clustering { runs, partitions })
}

fn partitions(runs: &[Run], groups: usize, observations: usize) -> Vec<Partition> {
    // By number of groups covered: the least cost with the clusters so far, and their runs.
    let mut best = vec![(f64::INFINITY, Vec::new()); groups + 1];
    best[0].0 = 0.0;
    let mut partitions = Vec::new();
    for clusters in 1..=groups {
        let mut extended = vec![(f64::INFINITY, Vec::new()); groups + 1];
        let mut offset = 0;
        for ending in runs.chunk_by(|a, b| a.groups.end == b.groups.end) {
            let total = |run: &Run| best[run.groups.start].0 + run.sse;
            let choice = first_least(ending.iter().map(total));
            let run = &ending[choice];
            let members = [&best[run.groups.start].1[..], &[offset + choice]].concat();
            extended[run.groups.end] = (total(run), members);
            offset += ending.len();
        }
        best = extended;
        let (sse, members) = best[groups].clone();
        if sse.is_finite() {
            let bends: usize = members.iter().map(|&run| 2 * runs[run].joinpoints + 1).sum();
            let bic = bic(sse, observations, (groups + bends + clusters - 1) as f64);
            partitions.push(Partition { runs: members, sse, bic });
        }
    }
    partitions
}
