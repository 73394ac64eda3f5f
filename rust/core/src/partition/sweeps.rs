//! The swaps of many starts at once (FasterPAM; Schubert and Rousseeuw 2021).
//!
//! One pass over the points prices swapping a candidate for each of the k medoids. Here a batch of
//! candidates fills the SIMD lanes, and all starts, for every k, share the batch's distances, so no
//! matrix is needed. The end is a local optimum of PAM: no swap for a candidate lowers the loss.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::measured::Measured;
use super::points::normalizer;
use super::swaps::{BATCH, Line, Run, Weighted};
use crate::Result;
use crate::runtime::{Context, Doubles, check_memory};

/// How many points a thread takes at a time.
const STRIP: usize = 1024;

/// A batch's distances to so many points stay in the first-level cache.
const LINES_AT_ONCE: usize = 64;

/// The most bytes of distances that are kept from one sweep to the next.
const KEPT_BYTES: usize = 1 << 29;

/// The points of a search, with the candidates first.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub measured: &'a Measured<'a>,
    pub order: &'a [u32],
    pub weights: &'a [f64],
    pub candidates: usize,
}

/// Where a start's swaps ended.
#[derive(Clone)]
pub struct End {
    /// In the order of their content.
    pub medoids: Vec<u32>,
    /// On the points that it searched.
    pub loss: f64,
    pub sweeps: usize,
    pub is_settled: bool,
}

/// A run, and how far it has come.
#[derive(Default)]
struct Start {
    run: Run,
    /// How many batches have been priced since the last swap.
    quiet: usize,
    sweeps: usize,
    is_settled: bool,
    /// Another start for this k whose medoids it came to, and whose end it therefore shares.
    leader: Option<usize>,
}

/// Runs so many groups of so many starts to their ends. `begin` takes the number of each.
pub fn search(
    context: &Context,
    Field { measured, order, weights, candidates }: Field,
    [groups, starts]: [usize; 2],
    sweeps: usize,
    begin: impl Fn(Weighted, usize, usize) -> Result<Run> + Sync,
) -> Result<Vec<End>> {
    let points = &measured.arranged(order);
    let mut weighted = Weighted { context, points, weights, factor: 1.0 };
    let mut all: Vec<Start> =
        std::iter::repeat_with(Start::default).take(groups * starts).collect();
    context.try_chunks(&mut all, 1, |index, start| {
        begin(weighted, index / starts, index % starts).map(|run| start[0].run = run)
    })?;
    weighted.factor = normalizer(all.iter().map(|start| start.run.loss).fold(0.0, f64::max));

    let (count, batches) = (points.count(), candidates.div_ceil(BATCH));
    let is_worth_keeping = points.is_costly() || candidates <= 3 * STRIP;
    let fits = |bytes: usize| bytes <= KEPT_BYTES && check_memory(2.0 * bytes as f64, "").is_ok();
    let bytes = count * size_of::<Line>();
    let slots = if is_worth_keeping && fits(batches * bytes) { batches } else { 1 };
    let mut store = Doubles::zeros(slots * bytes / size_of::<f64>(), "k-medoids")?;
    let store: &mut [Line] = bytemuck::cast_slice_mut(&mut store);
    let is_going = |start: &Start| !start.is_settled && start.leader.is_none();
    let mut step = 0;
    while step / batches < sweeps && all.iter().any(is_going) {
        let first = step % batches * BATCH;
        let candidates = first..candidates.min(first + BATCH);
        let block = &mut store[step % slots * count..][..count];
        if slots < batches || step < batches {
            measure(weighted, candidates.clone(), block)?;
        }
        // Starts that met the candidates in one order would mostly end alike, so they set off in
        // turn. With one medoid they all do, and a candidate that has lost once cannot win later.
        let turn = (step + 1).saturating_mul(starts).div_ceil(batches);
        let is_lone = |start: &Start| start.run.medoids.len() == 1;
        let mut active: Vec<&mut Start> = (all.chunks_mut(starts))
            .flat_map(|group| group.iter_mut().enumerate())
            .filter(|(at, start)| (*at < turn || is_lone(start)) && is_going(start))
            .map(|(_, start)| start)
            .collect();
        context.try_chunks(&mut active, (8 * STRIP).div_ceil(count), |_, starts| {
            for start in starts {
                (start.quiet, start.sweeps) = (start.quiet + 1, step / batches + 1);
                loop {
                    let worthwhile = start.run.swap_best(weighted, block, candidates.clone())?;
                    if worthwhile > 0 && !is_lone(start) {
                        start.quiet = 0;
                    }
                    if worthwhile < 2 {
                        break;
                    }
                }
                start.is_settled = start.quiet >= batches;
            }
            Ok(())
        })?;
        all.chunks_mut(starts).for_each(|group| join(group, turn));
        step += 1;
        // Most searches end within three sweeps.
        context.set_progress(1.0 - 0.5f64.powf(step as f64 / batches as f64));
    }
    let end = |group: &[Start], mut at: usize| {
        let sweeps = group[at].sweeps;
        while let Some(leader) = group[at].leader {
            at = leader;
        }
        let Start { run, is_settled, .. } = &group[at];
        let mut medoids: Vec<u32> = run.medoids.iter().map(|&at| order[at]).collect();
        medoids.sort_by(|&a, &b| measured.distinct.compare(a as usize, b as usize));
        End { medoids, loss: run.loss, sweeps, is_settled: *is_settled }
    };
    Ok(all.chunks(starts).flat_map(|group| (0..starts).map(move |at| end(group, at))).collect())
}

/// Makes each start that has just swapped follow any of the first `begun` that has its medoids.
fn join(starts: &mut [Start], begun: usize) {
    for at in 0..starts.len() {
        let own = &starts[at];
        if own.leader.is_none() && (own.quiet == 0 || own.run.medoids.len() == 1) && own.sweeps > 0
        {
            let leads = |&other: &usize| {
                other != at && starts[other].leader.is_none() && starts[other].run.equals(&own.run)
            };
            starts[at].leader = (0..begun.min(starts.len())).find(leads);
        }
    }
}

/// Writes each point's line: its rough shares of the loss if each candidate were its medoid.
fn measure(weighted: Weighted, candidates: Range<usize>, block: &mut [Line]) -> Result<()> {
    let Weighted { context, points, .. } = weighted;
    context.try_chunks(block, STRIP, |start, block| {
        let mut buffer = Vec::new();
        for (block, first) in block.chunks_mut(LINES_AT_ONCE).zip((start..).step_by(LINES_AT_ONCE)) {
            let lines = points.lines(first..first + block.len(), candidates.clone(), &mut buffer)?;
            dispatch!(context.level(), simd => for ((distances, line), point) in lines.zip(block).zip(first..) {
                let (weight, factor) = (weighted.weights[point], weighted.factor);
                let Some(whole) = distances.first_chunk::<BATCH>() else {
                    line.iter_mut().zip(distances).for_each(|(to, from)| *to = weighted.rough(weight, *from));
                    continue;
                };
                for at in (0..BATCH).step_by(16) {
                    let low = f64x8::from_slice(simd, &whole[at..][..8]) * weight * factor;
                    let high = f64x8::from_slice(simd, &whole[at + 8..][..8]) * weight * factor;
                    low.narrow(high).store_slice(&mut line[at..][..16]);
                }
            });
        }
        Ok(())
    })?;
    candidates.enumerate().for_each(|(lane, point)| block[point][lane] = 0.0);
    Ok(())
}
