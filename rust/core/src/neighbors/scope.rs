//! Which points a search may find.

use super::Index;
use super::node::NONE;

pub enum Scope<'a> {
    /// Every point but the query itself.
    All,
    /// The points outside the query's group, up to a squared distance.
    Outside {
        groups: &'a [u32],
        /// From [`Index::node_groups`].
        node_groups: &'a [u32],
        limit: &'a (dyn Fn(u32) -> f64 + Sync),
    },
}

impl Index {
    /// The group that all of each node's points are in, if there is one, given each slot's.
    pub fn node_groups(&self, groups: &[u32]) -> Vec<u32> {
        let mut node_groups = vec![NONE; self.nodes.len()];
        let common = |a: u32, b: u32| if a == b { a } else { NONE };
        for (at, node) in self.nodes.iter().enumerate().rev() {
            node_groups[at] = match node.is_leaf() {
                true => node
                    .slots()
                    .iter()
                    .map(|&slot| groups[slot as usize])
                    .reduce(common)
                    .unwrap_or(NONE),
                false => common(node_groups[at + 1], node_groups[node.second_child as usize]),
            };
        }
        node_groups
    }
}

impl Scope<'_> {
    /// A query never finds a point of its own group. `slot` may be padding.
    #[inline(always)]
    pub(super) fn group(&self, slot: u32) -> u32 {
        match self {
            Self::All => slot,
            Self::Outside { groups, .. } => groups.get(slot as usize).copied().unwrap_or(NONE),
        }
    }

    #[inline(always)]
    pub(super) fn node_group(&self, node: u32) -> u32 {
        match self {
            Self::All => NONE,
            Self::Outside { node_groups, .. } => node_groups[node as usize],
        }
    }

    #[inline(always)]
    pub(super) fn limit(&self, query: u32) -> f64 {
        match self {
            Self::All => f64::INFINITY,
            Self::Outside { limit, .. } => limit(query),
        }
    }
}
