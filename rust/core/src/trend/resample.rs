//! New data sets from a fit and its residuals.
//!
//! Resamples come in batches of a fixed size, each with its own stream of random numbers. So they
//! depend on neither the number of threads nor the other cohorts in the job.

use super::design::Design;
use super::settings::{Settings, collect};
use crate::Result;
use crate::random::Random;
use crate::runtime::{Context, Counter};

const BATCH: usize = 128;

/// A fit's values, and its whitened residuals.
pub struct Resampler<'a> {
    design: &'a Design,
    fitted: Vec<f64>,
    errors: Vec<f64>,
}

impl<'a> Resampler<'a> {
    pub fn new(design: &'a Design, residuals: &[f64]) -> Self {
        let (panel, noise) = (&design.panel, design.noise());
        let fitted = panel.values.iter().zip(residuals).map(|(y, residual)| y - residual).collect();
        let rows = noise.whiten(residuals).zip(&panel.weights);
        let errors = rows.filter(|&(_, &weight)| weight > 0.0).map(|(row, _)| row).collect();
        Self { design, fitted, errors }
    }

    /// The p-value of a permutation test. `judge` makes a function that says whether a shuffled
    /// data set is at least as extreme as the real one.
    pub fn p_value<J: FnMut(&[f64]) -> Result<bool>>(
        &self,
        context: &Context,
        settings: &Settings,
        judge: impl Fn() -> J + Sync,
    ) -> Result<f64> {
        let counts = batches(context, settings.permutations, settings.seed, |random, size| {
            let (mut errors, mut values) = (self.errors.clone(), self.fitted.clone());
            let mut is_extreme = judge();
            (0..size).try_fold(0, |count, _| {
                for last in (1..errors.len()).rev() {
                    errors.swap(last, random.below(last + 1));
                }
                let mut shuffled = errors.iter().copied();
                let draw = || shuffled.next().unwrap_or(0.0);
                self.design.noise().scatter(&self.fitted, &mut values, draw);
                Ok(count + usize::from(is_extreme(&values)?))
            })
        })?;
        Ok((1 + counts.iter().sum::<usize>()) as f64 / (1 + settings.permutations) as f64)
    }

    /// Draws errors from the residuals' interpolated distribution (Kim et al. 2017). `measure`
    /// makes a function that appends a data set's statistics to a list. Gives all of them.
    pub fn statistics<M: FnMut(&[f64], &mut Vec<f64>) -> Result<()>>(
        &self,
        context: &Context,
        settings: &Settings,
        progress: Option<&Counter>,
        measure: impl Fn() -> M + Sync,
    ) -> Result<Vec<f64>> {
        let knots = self.distribution();
        let gaps = (knots.len() - 1) as f64;
        let lists = batches(context, settings.resamples, settings.seed, |random, size| {
            let (mut values, mut statistics) = (self.fitted.clone(), Vec::new());
            let mut append = measure();
            for _ in 0..size {
                self.design.noise().scatter(&self.fitted, &mut values, || {
                    let place = random.share() * gaps;
                    let gap = (place as usize).min(knots.len() - 2);
                    knots[gap] + (place - gap as f64) * (knots[gap + 1] - knots[gap])
                });
                append(&values, &mut statistics)?;
            }
            progress.inspect(|counter| counter.add(size));
            Ok(statistics)
        })?;
        Ok(lists.concat())
    }

    /// Evenly spaced quantiles of the errors: the residuals, and a tail beyond each extreme. The
    /// tails' length is not published; this one comes near the limits that NCI's program prints.
    fn distribution(&self) -> Vec<f64> {
        let mut sorted = self.errors.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let len = sorted.len();
        let tail = (3.0 + (len as f64).log10()).log10() * (sorted[3 * len / 4] - sorted[len / 4]);
        [&[sorted[0] - tail], &sorted[..], &[sorted[len - 1] + tail]].concat()
    }
}

fn batches<T: Send>(
    context: &Context,
    resamples: usize,
    seed: u64,
    work: impl Fn(&mut Random, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    collect(context, resamples.div_ceil(BATCH), |batch| {
        work(&mut Random::new(seed, batch as u64), BATCH.min(resamples - batch * BATCH))
    })
}
