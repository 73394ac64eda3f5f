//! Cuts that only merge the clusters of a finer one, so that one pass over the rows serves them all.

use super::Label;

/// The finest labels, and the cuts that follow from them.
pub struct Nested<'a> {
    pub(super) labels: &'a [Label],
    /// A row whose label is this or more is in no group.
    pub(super) groups: usize,
    /// For each cut, how many groups it has, and which of them holds each of the finest.
    cuts: Vec<(usize, Vec<Label>)>,
}

impl<'a> Nested<'a> {
    /// One cut.
    pub fn alone(labels: &'a [Label], groups: usize) -> Self {
        Self { labels, groups, cuts: vec![(groups, (0..=Label::MAX).take(groups).collect())] }
    }

    /// All the cuts as one if they nest in the last, and otherwise each alone. Labels run to k.
    pub(super) fn of(cuts: &[&'a [Label]], counts: &[usize]) -> Vec<Self> {
        let each = cuts.iter().zip(counts).map(|(labels, k)| Self::alone(labels, k + 1));
        let Some(finest) = each.clone().next_back() else { return Vec::new() };
        let merges = each.clone().map(|cut| {
            let (pairs, mut into) = (finest.labels.iter().zip(cut.labels), vec![0; finest.groups]);
            pairs.clone().for_each(|(&fine, &own)| into[usize::from(fine)] = own);
            let nests = pairs.clone().all(|(&fine, &own)| into[usize::from(fine)] == own);
            nests.then_some((cut.groups, into))
        });
        merges
            .collect::<Option<_>>()
            .map_or_else(|| each.collect(), |cuts| vec![Self { cuts, ..finest }])
    }

    /// How many groups the cuts have in all.
    pub(super) fn all_groups(&self) -> usize {
        self.cuts.iter().map(|cut| cut.0).sum()
    }

    /// From `width` sums for each of the finest groups, those of each cut's groups.
    pub(super) fn merged(&self, sums: &[f64], width: usize) -> impl Iterator<Item = Vec<f64>> {
        self.cuts.iter().map(move |(groups, into)| {
            let mut merged = vec![0.0; groups * width];
            for (sums, &group) in sums.chunks_exact(width).zip(into) {
                add(&mut merged[usize::from(group) * width..], sums);
            }
            merged
        })
    }
}

#[inline]
pub(super) fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cuts_that_nest_share_their_sums() {
        let (fine, coarse, crossing) = ([1, 2, 3, 3], [1, 2, 1, 1], [1, 2, 1, 2]);
        let nested = Nested::of(&[&coarse, &fine], &[2, 3]);
        let merged: Vec<_> = nested[0].merged(&[0.0, 1.0, 2.0, 4.0], 1).collect();
        assert_eq!(merged, [&[0.0, 5.0, 2.0][..], &[0.0, 1.0, 2.0, 4.0]]);
        assert_eq!((nested.len(), Nested::of(&[&crossing, &fine], &[2, 3]).len()), (1, 2));
    }
}
