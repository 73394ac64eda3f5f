//! The state of an agglomeration: the merges so far, and which cluster is in which slot.

const GONE: u32 = u32::MAX - 1;

/// One step of an agglomeration. Points are nodes 0 to n - 1, and step i makes node n + i.
#[derive(Clone, Copy, Debug)]
pub struct Merge {
    pub nodes: [u32; 2],
    pub cost: f64,
    /// Another node that one of the two could have joined at the same cost.
    pub rival: Option<u32>,
}

/// Orders pairs of ranks. It differs for every pair, and is symmetric, so that tied clusters tend to
/// choose each other.
#[inline]
pub fn priority(a: u32, b: u32) -> u64 {
    u64::from(a ^ b) << 32 | u64::from(a.min(b))
}

/// The pair that has this [`priority`].
pub fn ranks_of(priority: u64) -> [u32; 2] {
    [priority as u32, (priority ^ priority >> 32) as u32]
}

pub struct Forest {
    /// Children come before their parents.
    pub merges: Vec<Merge>,
    /// Whether ties go to the lowest slots, instead of by the ranks.
    pub ties_by_slot: bool,
    points: usize,
    /// The node in each slot, or `GONE`.
    nodes: Vec<u32>,
    /// The point that each slot began with. Points are in hash order, so this settles ties.
    ranks: Vec<u32>,
    /// The slot that absorbed each slot, or itself.
    owners: Vec<u32>,
}

impl Forest {
    /// Puts `points[slot]` alone in each slot.
    pub fn new(points: Vec<u32>) -> Self {
        Self {
            merges: Vec::with_capacity(points.len() - 1),
            ties_by_slot: false,
            points: points.len(),
            nodes: points.clone(),
            owners: (0..points.len() as u32).collect(),
            ranks: points,
        }
    }

    pub fn slots(&self) -> usize {
        self.nodes.len()
    }

    /// How many clusters are left.
    pub fn clusters(&self) -> usize {
        self.points - self.merges.len()
    }

    /// The node that the next merge will make.
    pub fn next_node(&self) -> u32 {
        (self.points + self.merges.len()) as u32
    }

    #[inline]
    pub fn node(&self, slot: u32) -> u32 {
        self.nodes[slot as usize]
    }

    /// Whether the slot exists and still holds this node.
    #[inline]
    pub fn holds(&self, slot: u32, node: u32) -> bool {
        self.nodes.get(slot as usize) == Some(&node)
    }

    #[inline]
    pub fn is_live(&self, slot: u32) -> bool {
        self.node(slot) != GONE
    }

    #[inline]
    pub fn rank(&self, slot: u32) -> u32 {
        self.ranks[slot as usize]
    }

    /// Of pairs at equal cost, the lowest comes first.
    #[inline]
    pub fn priority(&self, a: u32, b: u32) -> u64 {
        match self.ties_by_slot {
            true => u64::from(a.min(b)) << 32 | u64::from(a.max(b)),
            false => priority(self.rank(a), self.rank(b)),
        }
    }

    /// The slot of the cluster that now holds what was once in `slot`.
    #[inline]
    pub fn owner(&self, mut slot: u32) -> u32 {
        while self.owners[slot as usize] != slot {
            slot = self.owners[slot as usize];
        }
        slot
    }

    /// The slots that still hold a cluster.
    pub fn live(&self) -> impl Iterator<Item = u32> {
        (0..self.slots() as u32).filter(|&slot| self.is_live(slot))
    }

    /// Moves the clusters in `slots`, which are all that are left, into slots 0, 1 and so on.
    pub fn rearrange(&mut self, slots: &[u32]) {
        (self.nodes, self.ranks) =
            slots.iter().map(|&slot| (self.node(slot), self.rank(slot))).unzip();
        self.owners = (0..slots.len() as u32).collect();
    }

    /// Keeping the larger cluster's slot keeps [`Self::owner`] quick.
    pub fn merge(&mut self, kept: u32, absorbed: u32, cost: f64, rival: Option<u32>) {
        let nodes = [self.node(kept), self.node(absorbed)];
        self.nodes[kept as usize] = self.next_node();
        self.nodes[absorbed as usize] = GONE;
        self.owners[absorbed as usize] = kept;
        self.merges.push(Merge { nodes, cost, rival });
    }
}
