//! Merges neighboring groups until none has a low count in any year.

/// Which neighbor a low group joins.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Compression {
    /// The one before it. A low first group takes in the next.
    Forward,
    /// The mirror image of `Forward`.
    Backward,
    /// Groups are gathered until they have enough, which leaves as many as can be.
    Finest,
}

/// The first group of each merged one. `counts` has a row of `groups` for each year.
///
/// An unknown count, NaN, makes its merged group unknown in that year, which is never low.
pub fn compress(counts: &[f64], groups: usize, min_count: f64, rule: Compression) -> Vec<usize> {
    match rule {
        _ if groups == 0 => Vec::new(),
        Compression::Finest => gather(counts, groups, min_count),
        _ => sweep(counts, groups, min_count, rule == Compression::Backward),
    }
}

/// Years are taken in turn, each starting from the merges of those before.
fn sweep(counts: &[f64], groups: usize, min_count: f64, backward: bool) -> Vec<usize> {
    let mut starts: Vec<usize> = (0..groups).collect();
    for year in counts.chunks(groups) {
        let count = |group: usize| year[if backward { groups - 1 - group } else { group }];
        let ends = starts.iter().skip(1).copied().chain([groups]);
        let (mut kept, mut current) = (Vec::with_capacity(starts.len()), 0.0);
        for (&start, end) in starts.iter().zip(ends) {
            let total: f64 = (start..end).map(count).sum();
            if start > 0 && (total < min_count || current < min_count) {
                current += total;
            } else {
                kept.push(start);
                current = total;
            }
        }
        starts = kept;
    }
    if backward {
        starts.iter_mut().skip(1).for_each(|start| *start = groups - *start);
        starts.sort_unstable();
    }
    starts
}

fn gather(counts: &[f64], groups: usize, min_count: f64) -> Vec<usize> {
    let (mut starts, mut totals) = (vec![0], vec![0.0; counts.len() / groups]);
    for group in 0..groups {
        totals.iter_mut().zip(counts.chunks(groups)).for_each(|(sum, year)| *sum += year[group]);
        if !totals.iter().any(|&total| total < min_count) {
            starts.push(group + 1);
            totals.fill(0.0);
        }
    }
    // What is left over joins the last merged group.
    starts.truncate((starts.len() - 1).max(1));
    starts
}
