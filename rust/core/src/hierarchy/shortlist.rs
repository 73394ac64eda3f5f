//! Each cluster's few cheapest partners, which spare it most searches.
//!
//! A shortlist is sorted by cost and ends in a floor: every cluster that holds none of the listed
//! ones costs at least that much. Once a listed cluster has merged, its entry is stale, and its
//! cost is a lower bound. Both claims last because no merge brings a cluster closer to a third
//! than the nearer of its parts was.

const FLOOR: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Entry {
    pub cost: f64,
    pub slot: u32,
    /// The node that was in the slot when the cost was found.
    pub node: u32,
}

impl Entry {
    pub fn floor(cost: f64) -> Self {
        Self { cost, slot: FLOOR, node: FLOOR }
    }

    pub fn is_floor(&self) -> bool {
        self.slot == FLOOR
    }
}

/// The entries before the floor.
pub fn listed(list: &[Entry]) -> impl Iterator<Item = &Entry> {
    list.iter().take_while(|entry| !entry.is_floor())
}

/// Places after the floor repeat it, so the last place always holds it.
pub fn floor(list: &[Entry]) -> f64 {
    list[list.len() - 1].cost
}

pub fn remove_first(list: &mut [Entry]) {
    list.copy_within(1.., 0);
}

/// Adds an entry unless it is above the floor. Of equal costs, the lower `priority` of the slot
/// comes first. If the list is full, its costliest entry becomes the floor.
#[inline(always)]
pub fn insert(list: &mut [Entry], entry: Entry, priority: impl Fn(u32) -> u32) {
    let precedes = |other: &Entry| {
        entry.cost < other.cost
            || (entry.cost == other.cost
                && (other.is_floor() || priority(entry.slot) < priority(other.slot)))
    };
    let last = list.len() - 1;
    if !precedes(&list[last]) {
        return;
    }
    let mut at = last;
    while at > 0 && precedes(&list[at - 1]) {
        list[at] = list[at - 1];
        at -= 1;
    }
    list[at] = entry;
    list[last] = Entry::floor(list[last].cost);
}
