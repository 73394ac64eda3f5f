//! Turns weighted, perhaps autocorrelated errors into independent ones of equal variance.
//!
//! With first-order autocorrelation, whitened row `i` mixes observations `i` and `i + 1` only.
//! Joinpoints lie on observations, so each row still belongs to a single segment.

/// Row `i` is `own[i] * value[i] + next[i] * value[i + 1]`.
pub struct Noise {
    pub root_weights: Vec<f64>,
    pub own: Vec<f64>,
    pub next: Vec<f64>,
}

impl Noise {
    pub fn independent(weights: &[f64]) -> Self {
        let root_weights: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        Self { own: root_weights.clone(), next: vec![0.0; weights.len()], root_weights }
    }

    /// Errors one step apart have correlation `rho`, and it decays across missing years.
    pub fn autocorrelated(x: &[f64], weights: &[f64], rho: f64) -> Self {
        let mut noise = Self::independent(weights);
        for (index, lag) in lags(x).enumerate() {
            let correlation = rho.powi(lag);
            let scale = (1.0 - correlation * correlation).sqrt().recip();
            noise.own[index] *= scale;
            noise.next[index] = -correlation * scale * noise.root_weights[index + 1];
        }
        noise
    }

    pub fn whiten<'a>(&'a self, values: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let following = values[1..].iter().chain(&[0.0]);
        let factors = self.own.iter().zip(&self.next);
        factors.zip(values.iter().zip(following)).map(|((own, next), (a, b))| own * a + next * b)
    }

    /// Writes `center` plus the errors whose whitened values are `draw()`. Cells of no weight
    /// take no draw.
    pub fn scatter(&self, center: &[f64], values: &mut [f64], mut draw: impl FnMut() -> f64) {
        let mut error = 0.0;
        for (index, value) in values.iter_mut().enumerate().rev() {
            let (own, next) = (self.own[index], self.next[index]);
            error = if own > 0.0 { (draw() - next * error) * own.recip() } else { 0.0 };
            *value = center[index] + error;
        }
    }
}

/// The gaps between observations, in multiples of the smallest.
pub fn lags(x: &[f64]) -> impl Iterator<Item = i32> {
    let gaps = || x.windows(2).map(|pair| pair[1] - pair[0]);
    let step = gaps().fold(f64::INFINITY, f64::min);
    gaps().map(move |gap| (gap / step).round() as i32)
}
