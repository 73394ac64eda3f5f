//! Powers of whole vectors. The system's `pow` works a value at a time, and its last bit varies
//! between platforms.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::{Simd, f64x8, prelude::*, u64x8};

/// 2^52. Adding it to a small whole number puts that number in the low bits.
pub const INTEGER_BIAS: f64 = 4_503_599_627_370_496.0;

const MANTISSA: u64 = (1 << 52) - 1;

/// `base` to a power above zero, for bases that are not negative. The relative error is a few
/// epsilons times the size of the result's exponent.
#[inline(always)]
pub fn power<S: Simd>(simd: S, base: f64x8<S>, exponent: f64) -> f64x8<S> {
    if exponent <= 32.0 && f64::from(exponent as u32) == exponent {
        let mut result = base;
        for _ in 1..exponent as u32 {
            result *= base;
        }
        return result;
    }
    let [result] = exp2(simd, [log2(simd, base) * exponent]);
    base.simd_lt(f64::MIN_POSITIVE).select(f64x8::splat(simd, 0.0), result)
}

/// A whole number below 2^52 as a double. Before AVX-512 there is no instruction for it.
#[inline(always)]
pub fn to_double<S: Simd>(whole: u64x8<S>) -> f64x8<S> {
    (whole | INTEGER_BIAS.to_bits()).bitcast::<f64x8<S>>() - INTEGER_BIAS
}

/// A positive number's mantissa, from 1 to below 2, and its binary exponent.
#[inline(always)]
pub fn split_float<S: Simd>(value: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    // Unlike `to_bits`, a `bitcast` is always inlined.
    let bits: u64x8<S> = value.bitcast();
    (((bits & MANTISSA) | 1f64.to_bits()).bitcast(), to_double(bits >> 52) - 1023.0)
}

#[inline(always)]
pub fn log2<S: Simd>(simd: S, value: f64x8<S>) -> f64x8<S> {
    let (mantissa, exponent) = split_float(value);
    let is_high = mantissa.simd_gt(SQRT_2);
    let mantissa = is_high.select(mantissa * 0.5, mantissa);
    // ln m = 2 artanh z, and with |z| < 0.172 eleven terms of the series reach full precision.
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = f64x8::splat(simd, 0.0);
    for term in (0..11).rev() {
        series = series * (z * z) + 2.0 * LOG2_E / f64::from(2 * term + 1);
    }
    is_high.select(exponent + 1.0, exponent) + z * series
}

/// Zero below 2^-1022, and infinite from 2^1024 on. Each step of the series waits for the last, so
/// several vectors side by side take little longer than one.
#[inline(always)]
pub fn exp2<S: Simd, const N: usize>(simd: S, values: [f64x8<S>; N]) -> [f64x8<S>; N] {
    const TERMS: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut n = 1;
        while n < terms.len() {
            terms[n] = terms[n - 1] * LN_2 / n as f64;
            n += 1;
        }
        terms
    };
    let (mut fractions, mut scales) = (values, values);
    for at in 0..N {
        let value = values[at].max(-1023.0).min(1024.0);
        let biased = value + (INTEGER_BIAS + 1023.0);
        fractions[at] = value - (biased - (INTEGER_BIAS + 1023.0));
        scales[at] = (biased.bitcast::<u64x8<S>>() << 52).bitcast();
    }
    let mut series = [f64x8::splat(simd, TERMS[13]); N];
    for &term in TERMS[..13].iter().rev() {
        for at in 0..N {
            series[at] = series[at] * fractions[at] + term;
        }
    }
    for at in 0..N {
        series[at] *= scales[at];
    }
    series
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn powers_match_the_systems() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let exponent = if rng.bool() { rng.f64() * 9.0 } else { f64::from(rng.u8(1..12)) };
            let mut bases: [f64; 8] = std::array::from_fn(|_| (rng.f64() * 60.0 - 30.0).exp());
            (bases[0], bases[1]) = (0.0, 1.0);
            let powers = dispatch!(Level::new(), simd => {
                power(simd, f64x8::from_slice(simd, &bases), exponent).to_array()
            });
            assert_eq!(powers[..2], [0.0, 1.0]);
            for (base, power) in bases.iter().zip(powers) {
                assert!((power - base.powf(exponent)).abs() <= 2e-13 * power, "{base}^{exponent}");
            }
        }
    }
}
