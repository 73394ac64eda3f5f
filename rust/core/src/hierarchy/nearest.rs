//! Each point's nearest neighbors, for the linkages that start from a source of distances.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use fearless_simd::{Simd, dispatch};

use super::forest::Forest;
use super::shortlist::{self, SIFTED, Shortlists};
use crate::Result;
use crate::distance::{Rows, Source, condensed, scattered};
use crate::neighbors::{Bodies, Index};
use crate::runtime::Context;

const STRIPS_PER_EXCHANGE: usize = 16;

/// Whether an index beats looking at every pair. If not, a matrix is no larger than it would be.
pub fn index_pays(points: usize, dims: usize) -> bool {
    points > dims.saturating_mul(4).max(64)
}

/// An index of the source's points, if its distance is Euclidean in some space, and the point that
/// is in each of its slots. `is_spread` makes it keep the variances of those that merge.
pub fn index_of(
    context: &Context,
    source: &Source,
    is_spread: bool,
) -> Result<Option<(Index, Vec<u32>)>> {
    let Some(pairs) =
        source.euclidean_rows().filter(|pairs| index_pays(source.count(), pairs.dims()))
    else {
        return Ok(None);
    };
    let (centers, variances) = source.moments();
    // An undefined distance is left for the pass over all pairs to name.
    if !centers.iter().all(|value| value.is_finite()) {
        return Ok(None);
    }
    let bodies = if is_spread { Bodies::Spread(&variances) } else { Bodies::Points };
    Index::new(context, Rows::new(&centers, pairs.dims())?, bodies).map(Some)
}

/// Lists every point's nearest in one pass over all pairs. `adjust(row, first, distances)` can turn
/// distances into costs, or make them NaN to rule a pair out.
pub fn list_all_pairs(
    context: &Context,
    source: &Source,
    forest: &Forest,
    width: usize,
    adjust: impl Fn(usize, usize, &mut [f64]) + Sync,
) -> Result<Shortlists> {
    let count = source.count();
    let in_order: Vec<_> = source.strips().collect();
    let strips: Vec<_> = scattered(in_order.len()).map(|at| in_order[at].clone()).collect();
    let (next, progress) = (AtomicUsize::new(0), context.counter(condensed::len(count)));

    // A pair is offered to both its points, so each thread keeps lists of its own. What is
    // above one thread's floor cannot be in the final list, so the others need not list it either.
    let lowest_floors = Mutex::new(vec![f64::INFINITY; count]);
    let new_lists = || Shortlists::new(count, width, f64::INFINITY);
    let mut copies: Vec<_> =
        (0..context.threads().min(strips.len())).map(|_| new_lists()).collect();
    context.try_chunks(&mut copies, 1, |_, copy| {
        let mut lister = Lister { forest, lists: &mut copy[0], floors: vec![f64::INFINITY; count] };
        let mut buffer = Vec::new();
        let taken = std::iter::from_fn(|| strips.get(next.fetch_add(1, Relaxed)));
        for (done, strip) in taken.enumerate() {
            if done.is_power_of_two() || done.is_multiple_of(STRIPS_PER_EXCHANGE) {
                let mut shared = lowest_floors.lock().unwrap_or_else(PoisonError::into_inner);
                for (own, shared) in lister.floors.iter_mut().zip(&mut *shared) {
                    *own = own.min(*shared);
                    *shared = *own;
                }
            }
            source.visit_later(context, strip.clone(), &mut buffer, |row, first, costs| {
                dispatch!(context.level(), simd => {
                    adjust(row, first, costs);
                    lister.offer_row(simd, row, first, costs);
                });
            })?;
            progress.add(strip.clone().map(|row| count - row - 1).sum());
        }
        Ok(())
    })?;

    let mut lists = new_lists();
    context.for_chunks(&mut lists.entries, 1024 * width, |start, lists| {
        for (list, slot) in lists.chunks_exact_mut(width).zip((start / width) as u32..) {
            let floor = copies.iter().map(|copy| copy.floor(slot)).fold(f64::INFINITY, f64::min);
            list.fill(shortlist::Entry::floor(floor));
            for entry in copies.iter().flat_map(|copy| copy.listed(slot)) {
                shortlist::offer(list, forest, slot, entry.slot, entry.cost);
            }
        }
    })?;
    Ok(lists)
}

struct Lister<'a> {
    forest: &'a Forest,
    lists: &'a mut Shortlists,
    /// The lists' floors side by side, so that whole vectors of costs are ruled out at once.
    floors: Vec<f64>,
}

impl Lister<'_> {
    #[inline(always)]
    fn offer_row<S: Simd>(&mut self, simd: S, row: usize, first: usize, costs: &[f64]) {
        for (costs, first) in costs.chunks(SIFTED).zip((first..).step_by(SIFTED)) {
            for at in shortlist::sift(simd, costs, self.floors[row], Some(&self.floors[first..])) {
                self.offer(row, first + at, costs[at]);
                self.offer(first + at, row, costs[at]);
            }
        }
    }

    #[inline(always)]
    fn offer(&mut self, slot: usize, other: usize, cost: f64) {
        if cost <= self.floors[slot] {
            shortlist::offer(
                self.lists.of_mut(slot as u32),
                self.forest,
                slot as u32,
                other as u32,
                cost,
            );
            self.floors[slot] = self.lists.floor(slot as u32).min(self.floors[slot]);
        }
    }
}
