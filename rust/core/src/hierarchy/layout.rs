//! Where a tree's leaves and branches fall from left to right.

use crate::{Error, Result};

/// The places of a tree of n leaves, in which step i joins two nodes into node n + i.
#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    /// The leaves from left to right.
    pub order: Vec<u32>,
    /// The place where each step's right branch begins.
    pub splits: Vec<u32>,
    /// The place where each node begins.
    pub starts: Vec<u32>,
    /// How many leaves each node holds.
    pub sizes: Vec<u32>,
}

impl Layout {
    /// Lays out the tree with these left and right nodes, or refuses if they do not form one.
    pub fn of(children: &[[u32; 2]]) -> Result<Self> {
        let leaves = children.len() + 1;
        let mut sizes = vec![1; leaves];
        let mut is_joined = vec![false; 2 * leaves - 1];
        for &pair in children {
            for node in pair.map(|node| node as usize) {
                if node >= sizes.len() || std::mem::replace(&mut is_joined[node], true) {
                    return Err(Error::Input("The steps do not form a tree.".into()));
                }
            }
            sizes.push(sizes[pair[0] as usize] + sizes[pair[1] as usize]);
        }
        let (mut starts, mut splits) = (vec![0; sizes.len()], vec![0; children.len()]);
        for (step, &[left, right]) in children.iter().enumerate().rev() {
            splits[step] = starts[leaves + step] + sizes[left as usize];
            (starts[left as usize], starts[right as usize]) = (starts[leaves + step], splits[step]);
        }
        let mut order = vec![0; leaves];
        (0..leaves).for_each(|leaf| order[starts[leaf] as usize] = leaf as u32);
        Ok(Self { order, splits, starts, sizes })
    }

    /// The places that a node covers.
    pub(super) fn span(&self, node: u32) -> std::ops::Range<usize> {
        let start = self.starts[node as usize] as usize;
        start..start + self.sizes[node as usize] as usize
    }
}
