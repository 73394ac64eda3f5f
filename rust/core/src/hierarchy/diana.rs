//! Divisive analysis (Kaufman and Rousseeuw 1990, chapter 6).
//!
//! A cluster's most remote member starts a splinter group, which then takes, one at a time, the
//! member that prefers it most. A split's height is the diameter of the cluster. Identical rows
//! move together. Sums are carried from each cluster to its parts, so the time is quadratic.

use super::forest::Merge;
use crate::distance::Source;
use crate::runtime::Context;
use crate::{Error, Result};

/// A sum that subtraction has shrunk by this factor has lost digits, and is added up again.
const SHRINKAGE_LIMIT: f64 = 1e-3;

#[derive(Clone, Copy, Default)]
struct Member {
    slot: usize,
    weight: f64,
    /// The weighted sum of its distances within its cluster.
    sum: f64,
    /// What `sum` was when it was last added up.
    fresh_sum: f64,
    /// The part of `sum` that is to the splinter group.
    to_splinter: f64,
}

/// The splits as merges, children first.
pub fn divide(context: &Context, matrix: &Source, weights: &[f64]) -> Result<Vec<Merge>> {
    let count = weights.len();
    let new = |slot| Member { slot, weight: weights[slot], fresh_sum: 1.0, ..Member::default() };
    let mut members: Vec<Member> = (0..count).map(new).collect();
    let mut merges = vec![Merge { nodes: [0; 2], cost: 0.0, rival: None }; count - 1];

    // The first split made is the last merge, and so on down.
    let mut unused = count - 1;
    let mut pending = Vec::new();
    let mut node_for = |members: &[Member], start: usize, pending: &mut Vec<_>| {
        if let [only] = members {
            return only.slot as u32;
        }
        unused -= 1;
        pending.push((start..start + members.len(), unused));
        (count + unused) as u32
    };
    node_for(&members, 0, &mut pending);
    let progress = context.counter(count * (count - 1) / 2);
    while let Some((span, step)) = pending.pop() {
        let cluster = &mut members[span.clone()];
        renew_sums(context, matrix, cluster)?;
        let splinter_len = split(context, matrix, cluster)?;
        let (splinter, rest) = cluster.split_at(splinter_len);
        let farthest = context.map(splinter.len(), 4096usize.div_ceil(rest.len()), |at| {
            rest.iter()
                .map(|other| matrix.distance(splinter[at].slot, other.slot))
                .fold(0.0, f64::max)
        })?;
        // A part's own diameter can be larger still; sorting lifts each height to its children's.
        merges[step].cost = farthest.into_iter().fold(0.0, f64::max);
        merges[step].nodes = [
            node_for(splinter, span.start, &mut pending),
            node_for(rest, span.start + splinter_len, &mut pending),
        ];
        progress.add(splinter.len() * rest.len());
    }
    Ok(merges)
}

fn renew_sums(context: &Context, matrix: &Source, cluster: &mut [Member]) -> Result<()> {
    let is_worn = |member: &Member| member.sum < SHRINKAGE_LIMIT * member.fresh_sum;
    let worn: Vec<usize> = (0..cluster.len()).filter(|&at| is_worn(&cluster[at])).collect();
    let sums = context.map(worn.len(), 4096usize.div_ceil(cluster.len()), |at| {
        let slot = cluster[worn[at]].slot;
        let others = cluster.iter().filter(|other| other.slot != slot);
        others.map(|other| other.weight * matrix.distance(slot, other.slot)).sum::<f64>()
    })?;
    if sums.contains(&f64::INFINITY) {
        return Err(Error::sum_overflow());
    }
    for (at, sum) in worn.into_iter().zip(sums) {
        (cluster[at].sum, cluster[at].fresh_sum) = (sum, sum);
    }
    Ok(())
}

/// Moves the splinter group to the front and counts it. Each member's sum becomes its part's.
fn split(context: &Context, matrix: &Source, cluster: &mut [Member]) -> Result<usize> {
    cluster.iter_mut().for_each(|member| member.to_splinter = 0.0);
    let (mut moved, mut splinter_weight) = (0, 0.0);
    while moved + 1 < cluster.len() {
        context.check()?;
        let rest_weight: f64 = cluster[moved..].iter().map(|member| member.weight).sum();
        let preference = |member: &Member| {
            let to_rest =
                (member.sum - member.to_splinter) / (rest_weight - member.weight.min(1.0));
            if moved == 0 { to_rest } else { to_rest - member.to_splinter / splinter_weight }
        };
        let (mut strongest, mut chosen) = (f64::NEG_INFINITY, moved);
        for (at, member) in cluster.iter().enumerate().skip(moved) {
            if preference(member) > strongest {
                (strongest, chosen) = (preference(member), at);
            }
        }
        // A preference that is only rounding error is none.
        if moved > 0 && strongest <= 1e-12 * cluster[chosen].to_splinter / splinter_weight {
            break;
        }
        cluster[moved..=chosen].rotate_right(1);
        let Member { slot, weight, .. } = cluster[moved];
        for other in cluster.iter_mut().filter(|other| other.slot != slot) {
            other.to_splinter += weight * matrix.distance(slot, other.slot);
        }
        (moved, splinter_weight) = (moved + 1, splinter_weight + weight);
    }
    let (splinter, rest) = cluster.split_at_mut(moved);
    rest.iter_mut().for_each(|member| member.sum -= member.to_splinter);
    splinter.iter_mut().for_each(|member| {
        (member.sum, member.fresh_sum) = (member.to_splinter, member.to_splinter)
    });
    splinter.sort_unstable_by_key(|member| member.slot);
    Ok(moved)
}
