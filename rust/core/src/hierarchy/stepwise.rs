//! Merging the cheapest pair of a matrix, step by step, for any linkage (Müllner 2011).
//!
//! Each slot has a lower bound on its cost to any later slot, and is searched again only when that
//! bound is the lowest of all. Of equal pairs, the one with the lowest first slot wins, and then the
//! lowest second slot. The merged cluster takes the later slot. Time is quadratic in practice.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::TIE_TOLERANCE;
use super::forest::Forest;
use super::matrix::Matrix;
use super::rounds::Reducible;
use crate::runtime::Context;
use crate::{Error, Result};

#[derive(Clone, Copy, Default)]
struct Nearest {
    /// A lower bound, which is exact while `slot` is live and still has this cost.
    cost: f64,
    slot: u32,
}

/// Merges all the clusters, in order.
pub fn merge_stepwise(context: &Context, matrix: &mut Matrix, forest: &mut Forest) -> Result<()> {
    let count = forest.slots();
    // Infinite for a slot that has gone, so that adding it hides the slot from a search.
    let mut penalties = vec![0.0; count];
    let search = |matrix: &Matrix, penalties: &[f64], slot: u32| {
        let (cost, at) = first_least(context, matrix.later(slot), &penalties[slot as usize + 1..]);
        Nearest { cost, slot: slot + 1 + at as u32 }
    };
    let mut nearest = context.map(count - 1, 16, |slot| search(matrix, &penalties, slot as u32))?;
    let key = |slot: u32, nearest: &Nearest| Reverse((nearest.cost.to_bits(), slot));
    let mut queue: BinaryHeap<_> = nearest.iter().zip(0..).map(|(n, slot)| key(slot, n)).collect();

    while forest.clusters() > 1 {
        context.check()?;
        let entry = queue.pop().expect("a bound for each slot but the last");
        let Reverse((_, slot)) = entry;
        let Nearest { cost, slot: kept } = nearest[slot as usize];
        if !forest.is_live(slot) || entry != key(slot, &nearest[slot as usize]) {
            continue;
        }
        if !cost.is_finite() {
            return Err(Error::overflow());
        }
        let mut changed = slot;
        if forest.is_live(kept) && matrix.cost(slot, kept) == cost {
            let rival = rival(matrix, forest, &nearest, [slot, kept], cost);
            forest.merge(kept, slot, cost, rival);
            matrix.merge(kept, slot, cost)?;
            penalties[slot as usize] = f64::INFINITY;
            for (other, cost) in matrix.updated().take_while(|&(other, _)| other < kept) {
                let known = &mut nearest[other as usize];
                if cost < known.cost {
                    *known = Nearest { cost, slot: kept };
                    queue.push(key(other, known));
                } else if cost == known.cost && kept < known.slot && forest.is_live(known.slot) {
                    known.slot = kept;
                }
            }
            if queue.len() > 4 * count {
                let live = (0..count as u32 - 1).filter(|&slot| forest.is_live(slot));
                queue = live.map(|slot| key(slot, &nearest[slot as usize])).collect();
            }
            context.set_progress(1.0 - (forest.clusters() as f64 / count as f64).powi(2));
            changed = kept;
        }
        if let Some(known) = nearest.get_mut(changed as usize) {
            *known = search(matrix, &penalties, changed);
            queue.push(key(changed, known));
        }
    }
    Ok(())
}

/// A third node that either of the pair could join at the same cost. Only a slot whose own bound is
/// that low can be one.
fn rival(
    matrix: &Matrix,
    forest: &Forest,
    nearest: &[Nearest],
    pair: [u32; 2],
    cost: f64,
) -> Option<u32> {
    let limit = cost * (1.0 + TIE_TOLERANCE);
    let is_rival = |own: u32, other: u32| {
        !pair.contains(&other) && forest.is_live(other) && matrix.cost(own, other) <= limit
    };
    let found = pair.into_iter().find_map(|own| {
        let earlier = (0..own).filter(|&other| nearest[other as usize].cost <= limit);
        let later = matrix.later(own).iter().zip(own + 1..).filter(|(cost, _)| **cost <= limit);
        earlier.chain(later.map(|(_, other)| other)).find(|&other| is_rival(own, other))
    });
    found.map(|slot| forest.node(slot))
}

/// The least of the costs plus their penalties, and the first place where it is.
fn first_least(context: &Context, costs: &[f64], penalties: &[f64]) -> (f64, usize) {
    const BLOCK: usize = 256;
    let (mut least, mut start) = (f64::INFINITY, 0);
    dispatch!(context.level(), simd => {
        for (at, (costs, penalties)) in costs.chunks(BLOCK).zip(penalties.chunks(BLOCK)).enumerate() {
            let (costs, penalties) = (costs.as_chunks::<8>(), penalties.as_chunks::<8>());
            let mut lanes = f64x8::splat(simd, f64::INFINITY);
            for (&costs, &penalties) in costs.0.iter().zip(penalties.0) {
                lanes = lanes.min(f64x8::load_array(simd, costs) + f64x8::load_array(simd, penalties));
            }
            let rest = costs.1.iter().zip(penalties.1).map(|(cost, penalty)| cost + penalty);
            let low = rest.fold(lanes.reduce_min(), f64::min);
            if low < least {
                (least, start) = (low, at * BLOCK);
            }
        }
    });
    (least, (start..costs.len()).find(|&at| costs[at] + penalties[at] == least).unwrap_or(0))
}
