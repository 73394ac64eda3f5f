//! The distribution with one peak that is nearest to a sample (Birgé 1997).
//!
//! A density has one peak when the gaps between its quantiles first shrink and then grow. For a
//! given peak, isotonic regression of the gaps on each side is Grenander's estimate.

/// Peaks tried across the whole sample, before a finer search around the best.
const PEAKS_TRIED: usize = 48;

/// Moves the `sorted` values, keeping the two ends, so that their density has a single peak. Of all
/// the peaks tried it takes the one that moves them least.
pub fn nearest_unimodal(sorted: &[f64]) -> Vec<f64> {
    if sorted.len() < 3 {
        return sorted.to_vec();
    }
    let gaps: Vec<f64> = sorted.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let fit = |peak: usize| {
        let mut smooth = rising(gaps[..peak].iter().rev());
        smooth.reverse();
        smooth.extend(rising(gaps[peak..].iter()));
        let mut value = sorted[0];
        let moved = smooth.into_iter().map(|gap| {
            value += gap;
            value
        });
        std::iter::once(sorted[0]).chain(moved).collect::<Vec<_>>()
    };
    let best_of = |first: usize, last: usize, step: usize| {
        let distance = |peak| fit(peak).iter().zip(sorted).map(|(a, b)| (a - b).powi(2)).sum();
        let tried = (first..=last).step_by(step).map(|peak| (distance(peak), peak));
        tried.min_by(|a: &(f64, usize), b| a.0.total_cmp(&b.0)).map_or(first, |best| best.1)
    };
    let step = gaps.len().div_ceil(PEAKS_TRIED);
    let rough = best_of(0, gaps.len(), step);
    fit(best_of(rough.saturating_sub(step), gaps.len().min(rough + step), step.div_ceil(8)))
}

/// The nearest sequence that never falls, by pooling adjacent violators.
fn rising<'a>(values: impl Iterator<Item = &'a f64>) -> Vec<f64> {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for &value in values {
        let (mut sum, mut len) = (value, 1);
        while let Some((more, longer)) = pools.pop_if(|(s, l)| *s * len as f64 > sum * *l as f64) {
            (sum, len) = (sum + more, len + longer);
        }
        pools.push((sum, len));
    }
    pools.into_iter().flat_map(|(sum, len)| std::iter::repeat_n(sum / len as f64, len)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skewed_sample_stays_and_a_gap_between_two_groups_is_filled() {
        let skewed: Vec<f64> = (0..200).map(|at| f64::from(at).powi(3)).collect();
        assert_eq!(nearest_unimodal(&skewed), skewed);

        let apart: Vec<f64> = (0..100).chain(1000..1100).map(f64::from).collect();
        let filled = nearest_unimodal(&apart);
        assert!(filled.windows(2).all(|pair| pair[1] - pair[0] < 11.0));
        assert!((filled[199] - 1099.0).abs() < 1e-9);
    }
}
