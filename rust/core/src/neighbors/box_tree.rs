//! A tree of boxes over points that never move, in double precision and a column at a time.

use std::ops::Range;

use super::index::rough_points;
use super::node::NONE;
use super::partition::Partition;
use crate::Result;
use crate::distance::Rows;
use crate::distance::scaling::Scaling;
use crate::runtime::Context;

/// The most points in a leaf.
pub const LEAF: usize = 32;

pub struct BoxNode {
    pub start: u32,
    end: u32,
    pub parent: u32,
    /// Zero in a leaf. The first child comes right after its parent.
    pub second_child: u32,
}

impl BoxNode {
    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.second_child == 0
    }

    #[inline]
    pub fn slots(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub struct BoxTree {
    /// The point in each slot.
    pub points: Vec<u32>,
    /// Each column's value in each slot, and then [`LEAF`] infinities.
    pub columns: Vec<Vec<f64>>,
    /// What 1 in `columns` is in the input's units.
    pub unit: f64,
    pub nodes: Vec<BoxNode>,
    /// Each column's least and greatest value, for each node.
    bounds: Vec<[f64; 2]>,
}

impl BoxTree {
    pub fn new(context: &Context, rows: Rows<f64>) -> Result<Self> {
        let (dims, scaling) = (rows.columns(), Scaling::of(rows)?);
        let rough = rough_points(rows, &scaling).0;
        let Partition { order, groups } =
            Partition::with_leaves_of(context, Rows::new(&rough, dims)?, LEAF);
        context.check()?;
        let mut nodes = Vec::from_iter(groups.iter().map(|group| BoxNode {
            start: group.start,
            end: group.end,
            parent: NONE,
            second_child: 0,
        }));
        for at in (0..groups.len()).filter(|&at| groups[at].descendants > 1) {
            let second = at + 1 + groups[at + 1].descendants as usize;
            nodes[at].second_child = second as u32;
            (nodes[at + 1].parent, nodes[second].parent) = (at as u32, at as u32);
        }
        let (columns, spans): (Vec<_>, Vec<_>) = context
            .map(dims, 1, |column| {
                let value =
                    |&point: &u32| rows.row(point as usize)[column] * scaling.factors[column];
                let values = Vec::from_iter(order.iter().map(value).chain([f64::INFINITY; LEAF]));
                let spans = spans_of(&nodes, &values);
                (values, spans)
            })?
            .into_iter()
            .unzip();
        let bounds =
            (0..nodes.len()).flat_map(|at| spans.iter().map(move |spans| spans[at])).collect();
        Ok(Self { points: order, columns, unit: scaling.unit, nodes, bounds })
    }

    pub fn leaves(&self) -> impl Iterator<Item = u32> {
        self.nodes.iter().zip(0..).filter_map(|(node, at)| node.is_leaf().then_some(at))
    }

    #[inline]
    pub fn bounds(&self, node: u32) -> &[[f64; 2]] {
        &self.bounds[node as usize * self.columns.len()..][..self.columns.len()]
    }

    /// No two points of these nodes are at a lesser squared distance.
    #[inline(always)]
    pub fn square_between(&self, a: u32, b: u32) -> f64 {
        let greater = |a: f64, b: f64| if a > b { a } else { b };
        let gap = |(a, b): (&[f64; 2], &[f64; 2])| greater(greater(a[0] - b[1], b[0] - a[1]), 0.0);
        self.bounds(a).iter().zip(self.bounds(b)).map(gap).map(|gap| gap * gap).sum()
    }

    #[inline]
    pub fn sibling(&self, node: u32) -> u32 {
        let parent = self.nodes[node as usize].parent;
        parent + 1 + self.nodes[parent as usize].second_child - node
    }

    /// An inner node's children, the one that is farther from the node `from` first.
    #[inline]
    pub fn farther_child_first(&self, node: u32, from: u32) -> [u32; 2] {
        let (first, second) = (node + 1, self.nodes[node as usize].second_child);
        let square = |child: u32| -> f64 {
            let gap = |(a, b): (&[f64; 2], &[f64; 2])| (a[0] + a[1]) - (b[0] + b[1]);
            self.bounds(child).iter().zip(self.bounds(from)).map(gap).map(|gap| gap * gap).sum()
        };
        let is_first_nearer = square(first) < square(second);
        std::hint::select_unpredictable(is_first_nearer, [second, first], [first, second])
    }
}

/// Each node's least and greatest value in one column.
fn spans_of(nodes: &[BoxNode], values: &[f64]) -> Vec<[f64; 2]> {
    let join =
        |[a, b]: [f64; 2], [c, d]: [f64; 2]| [if c < a { c } else { a }, if d > b { d } else { b }];
    let mut spans = vec![[f64::INFINITY, f64::NEG_INFINITY]; nodes.len()];
    for (at, node) in nodes.iter().enumerate().rev() {
        spans[at] = match node.is_leaf() {
            true => values[node.slots()].iter().map(|&value| [value; 2]).fold(spans[at], join),
            false => join(spans[at + 1], spans[node.second_child as usize]),
        };
    }
    spans
}
