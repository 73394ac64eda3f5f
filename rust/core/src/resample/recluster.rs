//! One way of clustering, ready to be repeated on other rows.

use crate::Result;
use crate::distance::{Measure, Number, Rows, condensed};
use crate::hierarchy::{Dendrogram, Linkage, Method, link_distances, link_rows};
use crate::runtime::Context;

/// A cluster's number, from 1. The residual group is 0.
pub type Label = u16;

/// What makes the clusters.
pub enum Algorithm<'a> {
    /// A tree of the rows.
    Link {
        /// The distance between rows.
        measure: &'a Measure,
        /// The distance between clusters.
        method: Method,
        /// Whether the measure's values are already squares.
        squared: bool,
    },
    /// A tree of given distances. Each row is one number: its place in the matrix.
    LinkMatrix {
        /// The condensed matrix.
        distances: &'a [f64],
        /// How many points it has.
        points: usize,
        /// The distance between clusters.
        method: Method,
        /// Whether its values are already squares.
        squared: bool,
    },
}

/// An algorithm and the cuts that are wanted of it.
pub struct Recluster<'a> {
    /// What makes the clusters.
    pub algorithm: Algorithm<'a>,
    /// The number of clusters at each cut.
    pub cuts: &'a [usize],
    /// Clusters that weigh less form the residual group.
    pub min_size: f64,
}

impl Recluster<'_> {
    /// The labels at each cut. Rows that cannot give so many clusters give as many as they can.
    pub(super) fn labels<T: Number>(
        &self,
        context: &Context,
        rows: Rows<T>,
        weights: Option<&[f64]>,
        seed: u64,
    ) -> Result<Vec<Vec<Label>>> {
        let linkage =
            |method, squared| Linkage { method, weights, seed, squared, spss_ties: false };
        let tree = match self.algorithm {
            Algorithm::Link { measure, method, squared } => {
                link_rows(context, rows, measure, linkage(method, squared))?
            }
            Algorithm::LinkMatrix { distances, points, method, squared } => {
                let places: Vec<usize> = rows.iter().map(|row| row[0].into() as usize).collect();
                link_distances(
                    context,
                    &subset(distances, points, &places),
                    linkage(method, squared),
                )?
            }
        };
        Ok(self.cut(&tree, weights))
    }

    fn cut(&self, tree: &Dendrogram, weights: Option<&[f64]>) -> Vec<Vec<Label>> {
        let (order, leaves) = (&tree.layout.order, tree.layout.order.len());
        let mut sizes = weights.map_or_else(|| vec![1.0; leaves], <[f64]>::to_vec);
        for &[left, right] in &tree.children {
            sizes.push(sizes[left as usize] + sizes[right as usize]);
        }
        let is_large = |node: usize| usize::from(sizes[node] >= self.min_size);

        // How many clusters are large enough once the last 0, 1, 2... steps are undone.
        let mut large = vec![is_large(sizes.len() - 1)];
        for (step, pair) in tree.children.iter().enumerate().rev().take(tree.distinct_rows - 1) {
            let [left, right] = pair.map(|node| is_large(node as usize));
            large.push(large[large.len() - 1] + left + right - is_large(leaves + step));
        }
        let most = large.iter().copied().max().unwrap_or(0);

        let labels = |&k: &usize| {
            let undone = large.iter().position(|&count| count >= k.min(most)).unwrap_or(0);
            let first_undone = sizes.len() - undone;
            let mut parts: Vec<usize> = match undone {
                0 => vec![sizes.len() - 1],
                _ => tree.children[first_undone - leaves..]
                    .iter()
                    .flatten()
                    .map(|&node| node as usize)
                    .filter(|&node| node < first_undone)
                    .collect(),
            };
            parts.retain(|&node| is_large(node) == 1);
            parts.sort_by_key(|&node| tree.layout.starts[node]);
            let mut labels = vec![0; leaves];
            for (node, label) in parts.into_iter().zip(1..) {
                let start = tree.layout.starts[node] as usize;
                let members = &order[start..][..tree.layout.sizes[node] as usize];
                members.iter().for_each(|&row| labels[row as usize] = label);
            }
            labels
        };
        self.cuts.iter().map(labels).collect()
    }
}

/// The condensed matrix of the points at these places, which are all different.
fn subset(distances: &[f64], points: usize, places: &[usize]) -> Vec<f64> {
    let mut kept = Vec::with_capacity(condensed::len(places.len()));
    for (at, &a) in places.iter().enumerate() {
        let distance = |&b: &usize| distances[condensed::index(points, a, b)];
        kept.extend(places[at + 1..].iter().map(distance));
    }
    kept
}
