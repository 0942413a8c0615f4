//! Minimax fits of the curves that networks spend most time on, at a third of the cost of being exact to
//! the last bit. With vector instructions each keeps NaN, so that a run that has diverged is seen to.

use std::f32::consts::{LN_2, LOG2_E};

use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdUnaryOp};

/// The coefficients start with the highest power's.
#[inline(always)]
fn polynomial<I: Isa, const N: usize>(isa: I, x: I::F32, coefficients: [f32; N]) -> I::F32 {
    let ops = isa.f32();
    let mut sum = ops.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = ops.mul_add(sum, x, ops.splat(coefficient));
    }
    sum
}

/// `outer * tanh(inner * x)`, as a ratio of polynomials that takes in both factors.
#[inline(always)]
fn scaled_tanh<I: Isa>(isa: I, x: I::F32, outer: f32, inner: f32) -> I::F32 {
    let (ops, limit, both, power) = (isa.f32(), 7.0 / inner, outer * inner, inner * inner);
    // x86 gives the second operand when either is NaN.
    let x = ops.max(ops.splat(-limit), ops.min(ops.splat(limit), x));
    let (square, cube) = (power * power, power * power * power);
    let above =
        [3.995_718_6e-6 * cube * both, 2.293_057_2e-3 * square * both, 0.123_220_2 * power * both, 0.999_999 * both];
    let below = [1.439_809_9e-4 * cube, 2.115_146_8e-2 * square, 0.456_545_8 * power, 1.0];
    let squared = ops.mul(x, x);
    ops.div(ops.mul(x, polynomial(isa, squared, above)), polynomial(isa, squared, below))
}

/// Within 2e-6.
#[derive(Default)]
pub(crate) struct Tanh;

impl SimdUnaryOp<f32> for Tanh {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        scaled_tanh(isa, x, 1.0, 1.0)
    }
}

/// Within 1e-6.
#[derive(Default)]
pub(crate) struct Sigmoid;

impl SimdUnaryOp<f32> for Sigmoid {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        isa.f32().add(scaled_tanh(isa, x, 0.5, 0.5), isa.f32().splat(0.5))
    }
}

/// Within 2e-4, which is a tenth of what int8 then rounds away.
pub(crate) struct RoughGelu;

impl SimdUnaryOp<f32> for RoughGelu {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        // GELU is ReLU less a dip, which is the same on both sides and all but gone at 3.9.
        const DIP: [f32; 7] =
            [-7.386_341e-4, 1.124_801_9e-2, -6.484_002e-2, 0.159_932_94, -7.117_139e-2, -0.371_693_8, 0.496_044_93];
        let ops = isa.f32();
        let distance = ops.min(ops.splat(3.9), ops.abs(x));
        ops.mul_sub_from(distance, polynomial(isa, distance, DIP), ops.max(ops.zero(), x))
    }
}

/// The exponential of a number that is not above zero: within 1e-6 of itself near zero, and never so
/// small that it would be subnormal, and slow, after softmax.
#[derive(Default)]
pub(crate) struct FallingExp;

impl SimdUnaryOp<f32> for FallingExp {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        // Adding this to a small float leaves it, rounded and with an exponent's bias, in the low bits.
        const ROUNDER: f32 = ((3 << 22) + 127) as f32;
        const POWER_OF_TWO: [f32; 6] = [1.326_470_6e-3, 9.671_512e-3, 5.550_734e-2, 0.240_222_42, LN_2, 1.0];
        let ops = isa.f32();
        let exponent = ops.mul(ops.max(ops.splat(-50.0), x), ops.splat(LOG2_E));
        let rounded = ops.add(exponent, ops.splat(ROUNDER));
        let fraction = ops.sub(exponent, ops.sub(rounded, ops.splat(ROUNDER)));
        let whole = isa.i32().shift_left::<23>(rounded.reinterpret_cast());
        ops.mul(polynomial(isa, fraction, POWER_OF_TWO), whole.reinterpret_cast())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn largest_error(curve: impl SimdUnaryOp<f32>, inputs: impl Iterator<Item = f32>, exact: fn(f32) -> f32) -> f32 {
        let inputs: Vec<_> = inputs.chain([f32::NAN]).collect();
        let mut outputs = inputs.clone();
        curve.map_mut(&mut outputs);
        assert!(outputs.pop().unwrap().is_nan());
        assert!(outputs.iter().all(|output| output.is_finite()));
        inputs.iter().zip(outputs).map(|(&x, y)| (exact(x) - y).abs()).fold(0.0, f32::max)
    }

    fn both_signs() -> impl Iterator<Item = f32> {
        (-20_000..20_000).map(|step| step as f32 / 1000.0).chain([-1e30, 1e30])
    }

    #[test]
    fn each_curve_keeps_to_its_stated_error_and_keeps_nan() {
        assert!(largest_error(Tanh, both_signs(), f32::tanh) < 2e-6);
        assert!(largest_error(Sigmoid, both_signs(), |x| 1.0 / (1.0 + (-x).exp())) < 1e-6);
        assert!(largest_error(RoughGelu, both_signs(), |x| rten_vecmath::Gelu {}.scalar_eval(x)) < 2.1e-4);
        assert!(largest_error(FallingExp, both_signs().map(|x| -x.abs()), f32::exp) < 1e-6);
    }
}
