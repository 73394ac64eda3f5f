//! The order of a tree's leaves with the least sum of distances between neighbors (Bar-Joseph,
//! Gifford and Jaakkola 2001). Time is cubic, and memory quadratic.
//!
//! For two leaves, `best` is the least sum over the orders of their common cluster that begin with
//! one and end with the other.

use std::ops::Range;

use fearless_simd::dispatch;

use super::Layout;
use crate::distance::Source;
use crate::runtime::{Context, Doubles};
use crate::{Error, Result};

/// Past this, the search would take many minutes.
pub const MAX_LEAVES: usize = 20_000;

/// How many rows share each pass over the matrices.
const ROWS_PER_TASK: usize = 8;

/// Whether to swap each step's branches.
pub fn optimal_flips(
    context: &Context,
    source: &Source,
    children: &[[u32; 2]],
) -> Result<Vec<bool>> {
    let (layout, count) = (Layout::of(children)?, children.len() + 1);
    if source.count() != count {
        return Err(Error::Input("The tree is not of these rows.".into()));
    }
    if count > MAX_LEAVES {
        return Err(Error::TooLarge(format!(
            "Leaves can be ordered for {MAX_LEAVES} rows at most."
        )));
    }
    // Both matrices are square, with leaves numbered by their place.
    let mut both = Doubles::zeros(2 * count * count, "Ordering the leaves")?;
    let (distances, best) = both.split_at_mut(count * count);
    context.for_chunks(distances, count, |start, line| {
        let own = layout.order[start / count] as usize;
        for (cell, &other) in
            line.iter_mut().zip(&layout.order).filter(|(_, leaf)| **leaf as usize != own)
        {
            *cell = source.distance(own, other as usize);
        }
    })?;
    let tree = Tree { layout: &layout, children, count };
    let work =
        |pair: &[u32; 2]| pair.map(|node| layout.span(node).len()).into_iter().product::<usize>();
    let progress = context.counter(children.iter().map(work).sum());
    for pair in children {
        tree.solve(context, distances, best, *pair)?;
        progress.add(work(pair));
    }
    Ok(tree.trace(distances, best))
}

struct Tree<'a> {
    layout: &'a Layout,
    children: &'a [[u32; 2]],
    count: usize,
}

impl Tree<'_> {
    /// The places of a node's two branches. A leaf is both.
    fn branches(&self, node: u32) -> [Range<usize>; 2] {
        let pair =
            (node as usize).checked_sub(self.count).map_or([node; 2], |step| self.children[step]);
        pair.map(|node| self.layout.span(node))
    }

    /// Where the node's order can end if it begins at `place`.
    fn far_side(&self, node: u32, place: usize) -> Range<usize> {
        let [left, right] = self.branches(node);
        if left.contains(&place) { right } else { left }
    }

    /// Fills `best` for every leaf of `left` with every leaf of `right`.
    fn solve(
        &self,
        context: &Context,
        distances: &[f64],
        best: &mut [f64],
        [left, right]: [u32; 2],
    ) -> Result<()> {
        let (rows, columns, count) = (self.layout.span(left), self.layout.span(right), self.count);
        let (above, below) = best.split_at_mut(columns.start * count);
        let per_task =
            ROWS_PER_TASK.max((1 << 16) / (columns.len() * (rows.len() + columns.len())));
        context.try_chunks(&mut above[rows.start * count..], per_task * count, |start, lines| {
            let first = rows.start + start / count;
            // The least sum from each row's leaf, through `left`, to each leaf of `right`.
            let mut entering = vec![f64::INFINITY; lines.len() / count * columns.len()];
            dispatch!(context.level(), _ => {
                for exit in rows.clone() {
                    let steps = &distances[exit * count..][columns.clone()];
                    for (at, entering) in entering.chunks_exact_mut(columns.len()).enumerate() {
                        if self.far_side(left, first + at).contains(&exit) {
                            relax(entering, lines[at * count + exit], steps);
                        }
                    }
                }
                lines.chunks_exact_mut(count).for_each(|line| line[columns.clone()].fill(f64::INFINITY));
                for (at, entry) in columns.clone().enumerate() {
                    let ends = self.far_side(right, entry);
                    let onward = &below[at * count..][ends.clone()];
                    for (line, entering) in lines.chunks_exact_mut(count).zip(entering.chunks_exact(columns.len())) {
                        relax(&mut line[ends.clone()], entering[at], onward);
                    }
                }
            });
            context.check()
        })?;
        for (at, column) in columns.enumerate() {
            rows.clone().for_each(|row| below[at * count + row] = above[row * count + column]);
        }
        Ok(())
    }

    /// Follows the best choices down from the root.
    fn trace(&self, distances: &[f64], best: &[f64]) -> Vec<bool> {
        let count = self.count;
        let cheapest =
            |firsts: Range<usize>, seconds: Range<usize>, sum: &dyn Fn(usize, usize) -> f64| {
                let pairs = firsts.flat_map(|a| seconds.clone().map(move |b| (sum(a, b), a, b)));
                pairs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or((0, 0), |(_, a, b)| (a, b))
            };
        let root = 2 * count as u32 - 2;
        let [left, right] = self.branches(root);
        let mut pending = vec![(root, cheapest(left, right, &|a, b| best[a * count + b]))];
        let mut flips = vec![false; count - 1];
        while let Some((node, (begin, end))) = pending.pop() {
            let Some(step) = (node as usize).checked_sub(count) else { continue };
            let [mut first, mut second] = self.children[step];
            if begin > end {
                (flips[step], first, second) = (true, second, first);
            }
            let sum = |a: usize, b: usize| {
                best[begin * count + a] + distances[a * count + b] + best[end * count + b]
            };
            let (exit, entry) =
                cheapest(self.far_side(first, begin), self.far_side(second, end), &sum);
            pending.extend([(first, (begin, exit)), (second, (entry, end))]);
        }
        flips
    }
}

#[inline(always)]
fn relax(least: &mut [f64], so_far: f64, steps: &[f64]) {
    for (least, step) in least.iter_mut().zip(steps) {
        *least = if so_far + step < *least { so_far + step } else { *least };
    }
}
