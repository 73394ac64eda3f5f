//! Cutting a replicate's tree, by the rule that `Tree.cut` follows in Python.

use super::Label;
use crate::Result;
use crate::hierarchy::Layout;

/// A tree of n leaves, in which step i joins two nodes into node n + i.
pub(super) struct Branches {
    children: Vec<[u32; 2]>,
    layout: Layout,
    /// Whether each node weighs enough to count as a cluster.
    is_large: Vec<bool>,
    /// How many clusters count once the last 0, 1, 2... steps are undone.
    counts: Vec<usize>,
}

impl Branches {
    /// `sizes` are the leaves' weights. No cut has more than `distinct` parts, so that identical
    /// rows stay together.
    pub(super) fn new(
        children: Vec<[u32; 2]>,
        mut sizes: Vec<f64>,
        distinct: usize,
        min_size: f64,
    ) -> Result<Self> {
        let (layout, leaves) = (Layout::of(&children)?, sizes.len());
        for &[left, right] in &children {
            sizes.push(sizes[left as usize] + sizes[right as usize]);
        }
        let is_large: Vec<bool> = sizes.iter().map(|&size| size >= min_size).collect();
        let large = |node: usize| usize::from(is_large[node]);
        let mut counts = vec![large(sizes.len() - 1)];
        for (step, pair) in children.iter().enumerate().rev().take(distinct - 1) {
            let [left, right] = pair.map(|node| large(node as usize));
            counts.push(counts[counts.len() - 1] + left + right - large(leaves + step));
        }
        Ok(Self { children, layout, is_large, counts })
    }

    pub(super) fn most_clusters(&self) -> usize {
        self.counts.iter().copied().max().unwrap_or(0)
    }

    /// Each leaf's cluster among `k`, or among as many as the tree can give.
    pub(super) fn cut(&self, k: usize) -> Vec<Label> {
        let k = k.min(self.most_clusters());
        let undone = self.counts.iter().position(|&count| count >= k).unwrap_or(0);
        let (nodes, steps) = (self.is_large.len(), self.children.len());
        let below = self.children[steps - undone..].iter().flatten().map(|&node| node as usize);
        let mut parts: Vec<usize> = below.chain([nodes - 1]).collect();
        parts.retain(|&node| node < nodes - undone && self.is_large[node]);
        parts.sort_by_key(|&node| self.layout.starts[node]);

        let mut labels = vec![0; steps + 1];
        for (node, label) in parts.into_iter().zip(1..) {
            let (start, size) = (self.layout.starts[node], self.layout.sizes[node]);
            let members = &self.layout.order[start as usize..][..size as usize];
            members.iter().for_each(|&leaf| labels[leaf as usize] = label);
        }
        labels
    }
}
