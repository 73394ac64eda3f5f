//! The finished tree over the original rows.

use super::TIE_TOLERANCE;
use super::forest::Merge;
use crate::distance::Distinct;
use crate::runtime::Context;
use crate::{Error, Result};

/// A tree of n rows. Rows are nodes 0 to n - 1, and step i makes node n + i.
///
/// At each step, the branch that holds the least row (by its first column, then its second, and
/// so on) is on the left.
#[derive(Debug, Default, PartialEq)]
pub struct Dendrogram {
    /// Each step's left and right node.
    pub children: Vec<[u32; 2]>,
    /// Each step's height.
    pub heights: Vec<f64>,
    /// How many rows each step's cluster holds.
    pub sizes: Vec<u32>,
    /// The rows from left to right.
    pub order: Vec<u32>,
    /// The place in `order` where each step's right branch begins.
    pub splits: Vec<u32>,
    /// Each step that a tie decided, and the place in `order` of a cluster that lost the tie.
    pub ties: Vec<[u32; 2]>,
}

impl Dendrogram {
    /// Puts the merges of a linkage whose heights never fall in order of height.
    pub(super) fn sorted(
        context: &Context,
        distinct: &Distinct,
        mut merges: Vec<Merge>,
        height: impl Fn(f64) -> f64,
    ) -> Result<Self> {
        // Rounding can leave a parent just below its child.
        let points = distinct.count();
        let mut sequence: Vec<(u64, u32)> = Vec::with_capacity(merges.len());
        for (step, merge) in merges.iter().enumerate() {
            let below =
                |node: u32| (node as usize).checked_sub(points).map_or(0, |at| sequence[at].0);
            let cost = merge.cost.to_bits().max(below(merge.nodes[0])).max(below(merge.nodes[1]));
            sequence.push((cost, step as u32));
        }
        context.sort(&mut sequence, Ord::cmp);

        let mut level = 0.0;
        for &(cost, step) in &sequence {
            if f64::from_bits(cost) > level * (1.0 + TIE_TOLERANCE) {
                level = f64::from_bits(cost);
            }
            merges[step as usize].cost = height(level);
        }
        context.check()?;
        Self::assemble(distinct, &merges, sequence.iter().map(|&(_, step)| step as usize))
    }

    /// Joins identical rows one at a time at height zero, then takes `merges` in the order of
    /// `steps`. Their costs are heights by now.
    fn assemble(
        distinct: &Distinct,
        merges: &[Merge],
        steps: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let (points, rows) = (distinct.count(), distinct.row_count());
        let mut tree = Self::default();
        tree.children.reserve(rows);
        tree.heights.reserve(rows);
        tree.sizes.reserve(rows);

        let mut branches = vec![Branch::default(); points + merges.len()];
        for (point, branch) in branches[..points].iter_mut().enumerate() {
            let members = distinct.members(point);
            *branch =
                Branch { node: members[0], size: 1, least: point as u32, ends: f64::INFINITY };
            for &row in &members[1..] {
                branch.size += 1;
                branch.node = tree.push(rows, [branch.node, row], branch.size, 0.0);
            }
        }
        for step in steps {
            let Merge { nodes, cost: height, .. } = merges[step];
            let [mut left, mut right] = nodes.map(|node| branches[node as usize]);
            if distinct.compare(left.least as usize, right.least as usize).is_gt() {
                (left, right) = (right, left);
            }
            nodes.iter().for_each(|&node| branches[node as usize].ends = height);
            let size = left.size + right.size;
            let node = tree.push(rows, [left.node, right.node], size, height);
            branches[points + step] = Branch { node, size, ..left };
        }
        if !tree.heights.iter().all(|height| height.is_finite()) {
            return Err(Error::Input("The values are so large that a height overflows.".into()));
        }

        let starts = tree.lay_out(rows);
        for (merge, made) in merges.iter().zip(&branches[points..]) {
            // A rival that merged lower down was never in the running.
            let rival = merge.rival.map(|node| branches[node as usize]);
            if let Some(rival) = rival.filter(|rival| rival.ends >= merge.cost) {
                tree.ties.push([made.node - rows as u32, starts[rival.node as usize]]);
            }
        }
        Ok(tree)
    }

    /// Adds a step, and returns the node that it makes.
    fn push(&mut self, rows: usize, children: [u32; 2], size: u32, height: f64) -> u32 {
        self.children.push(children);
        self.sizes.push(size);
        self.heights.push(height);
        (rows + self.children.len() - 1) as u32
    }

    /// Fills `order` and `splits`, and returns the place where each node begins.
    fn lay_out(&mut self, rows: usize) -> Vec<u32> {
        let mut starts = vec![0; 2 * rows - 1];
        self.splits = vec![0; rows - 1];
        for (step, &[left, right]) in self.children.iter().enumerate().rev() {
            let left_size = (left as usize).checked_sub(rows).map_or(1, |step| self.sizes[step]);
            starts[left as usize] = starts[rows + step];
            starts[right as usize] = starts[rows + step] + left_size;
            self.splits[step] = starts[right as usize];
        }
        self.order = vec![0; rows];
        (0..rows).for_each(|row| self.order[starts[row] as usize] = row as u32);
        starts
    }
}

/// What is known of a node of the merges, as it enters the tree of rows.
#[derive(Clone, Copy, Default)]
struct Branch {
    node: u32,
    size: u32,
    /// Its least point.
    least: u32,
    /// The height at which it merges.
    ends: f64,
}
