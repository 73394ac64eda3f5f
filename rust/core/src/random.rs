//! Random numbers. Written here because users' results depend on every bit of them.

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64 (Steele, Lea and Flood 2014).
pub struct Random {
    state: u64,
    spare_normal: Option<f64>,
}

impl Random {
    /// One of the seed's many independent streams.
    pub fn new(seed: u64, stream: u64) -> Self {
        let from = |state| Self { state, spare_normal: None };
        from(from(from(seed).bits() ^ stream).bits())
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(GOLDEN);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// From 0 to below 1.
    #[inline]
    pub fn share(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    /// A standard normal value, by Marsaglia's polar method, which makes them in pairs.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let (x, y) = (2.0 * self.share() - 1.0, 2.0 * self.share() - 1.0);
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                let stretch = (-2.0 * square.ln() / square).sqrt();
                self.spare_normal = Some(y * stretch);
                return x * stretch;
            }
        }
    }

    /// An index, drawn in proportion to its share. It is 0 if all the shares are.
    pub fn weighted(&mut self, shares: &[f64]) -> usize {
        let (mut left, mut last) = (self.share() * shares.iter().sum::<f64>(), 0);
        for (index, &share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            (left, last) = (left - share, index);
            if left < 0.0 {
                break;
            }
        }
        last
    }
}
