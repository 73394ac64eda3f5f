//! The search for one query, whose limit falls with each point that it is offered. The bounds are
//! those of [`super::candidates`].

use fearless_simd::{dispatch, prelude::*};

use super::Index;
use super::index::SCALE;
use super::node::{NONE, Node, PANEL, blur, slack};
use super::partition::dot;
use crate::runtime::Context;

impl Index {
    /// Calls `offer(other)` for every other slot within a squared distance of `slot`, and for a few
    /// more. There is no limit at first, and each call returns the new one.
    pub fn search_alone(&self, context: &Context, slot: u32, mut offer: impl FnMut(u32) -> f64) {
        let position: Vec<f64> = self.position(slot).collect();
        let coarse: Vec<f32> = position.iter().map(|&value| value as f32).collect();
        let (slack, blur) = (slack(coarse.len()), blur(dot(&coarse, &coarse)));
        let mut offsets = coarse.clone();
        let (home, mut limit) = (self.leaf_of(slot), f32::MAX);
        let mut stack = Vec::with_capacity(64);
        stack.push(0);
        dispatch!(context.level(), simd => while let Some(at) = stack.pop() {
            let node = &self.nodes[at as usize];
            if box_square(node, &coarse) > limit {
                continue;
            }
            let mut square = 0.0;
            if node.is_leaf() || node.bounds.is_empty() {
                for (offset, (value, &center)) in offsets.iter_mut().zip(position.iter().zip(&node.center)) {
                    *offset = (value - f64::from(center)) as f32;
                }
                square = dot(&offsets, &offsets);
                let gap = square.sqrt() * (1.0 - slack) - node.radius * (1.0 + slack);
                if gap.max(0.0) * gap > limit {
                    continue;
                }
            }
            if !node.is_leaf() {
                let (first, second) = (at + 1, node.second_child);
                stack.extend(if home < second { [second, first] } else { [first, second] });
                continue;
            }
            let panels = node.panels();
            for (at, (squares, slots)) in panels.squares.iter().zip(panels.slots).enumerate() {
                let mut sums = squares.load(simd);
                for (column, &offset) in panels.columns[at * offsets.len()..].iter().zip(&offsets) {
                    sums = column.load(simd).mul_add(offset, sums);
                }
                let squares = sums + square * (1.0 - slack);
                let mut near = squares.simd_le(limit).to_bitmask();
                while near != 0 {
                    let other = slots[near.trailing_zeros() as usize % PANEL];
                    if other != slot && other != NONE {
                        limit = ((offer(other) * SCALE * SCALE) as f32 * (1.0 + slack) + blur).min(f32::MAX);
                    }
                    near &= (near - 1) & squares.simd_le(limit).to_bitmask();
                }
            }
        });
    }
}

/// The squared distance to the node's box, or zero if it has none.
#[inline(always)]
fn box_square(node: &Node, point: &[f32]) -> f32 {
    let gap = |(&[low, high], &value): (&[f32; 2], &f32)| {
        let beyond = if low - value > value - high { low - value } else { value - high };
        if beyond > 0.0 { beyond } else { 0.0 }
    };
    node.bounds.iter().zip(point).map(gap).map(|gap| gap * gap).sum()
}
