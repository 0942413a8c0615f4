//! Activation functions and their slopes.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, Gelu};

use crate::Precision;
use crate::curves::{RoughGelu, Tanh};
use crate::vector::{FETCH_AHEAD, prefetch};

/// Values are taken this many at a time, while later ones are fetched.
const PIECE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Relu,
    Gelu,
    Tanh,
}

impl Activation {
    pub fn apply(self, values: &mut [f32]) {
        Apply { activation: self, input: None, values }.dispatch();
    }

    pub fn apply_into(self, input: &[f32], output: &mut [f32]) {
        Apply { activation: self, input: Some(input), values: output }.dispatch();
    }

    /// [`Self::apply`], for callers that have already chosen an instruction set. `precision` is that of
    /// the product that gave the values.
    #[inline(always)]
    pub(crate) fn apply_with<I: Isa>(self, isa: I, precision: Precision, values: &mut [f32]) {
        match self {
            Self::Relu => map(isa, Relu, values),
            Self::Gelu if precision == Precision::Int8 => map(isa, RoughGelu, values),
            Self::Gelu => map(isa, Gelu {}, values),
            Self::Tanh => map(isa, Tanh, values),
        }
    }

    /// Multiplies `gradient` by the function's slope at `input`.
    pub fn backward(self, gradient: &mut [f32], input: &[f32]) {
        struct Backward<'a>(Activation, &'a mut [f32], &'a [f32]);
        impl SimdOp for Backward<'_> {
            type Output = ();

            #[inline(always)]
            fn eval<I: Isa>(self, isa: I) {
                let mut slopes = [0.0; PIECE];
                for (gradient, input) in self.1.chunks_mut(PIECE).zip(self.2.chunks(PIECE)) {
                    let slopes = &mut slopes[..input.len()];
                    slopes.copy_from_slice(input);
                    prefetch(isa, input, FETCH_AHEAD, PIECE);
                    prefetch(isa, gradient, FETCH_AHEAD, PIECE);
                    map(isa, Slope(self.0), slopes);
                    for (gradient, slope) in gradient.iter_mut().zip(slopes) {
                        *gradient *= *slope;
                    }
                }
            }
        }
        Backward(self, gradient, input).dispatch();
    }
}

struct Apply<'a> {
    activation: Activation,
    /// `None` to work in place.
    input: Option<&'a [f32]>,
    values: &'a mut [f32],
}

impl SimdOp for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        for (index, values) in self.values.chunks_mut(PIECE).enumerate() {
            if let Some(input) = self.input {
                values.copy_from_slice(&input[index * PIECE..][..values.len()]);
                prefetch(isa, input, index * PIECE + FETCH_AHEAD, PIECE);
                prefetch(isa, values, FETCH_AHEAD, PIECE);
            }
            self.activation.apply_with(isa, Precision::F32, values);
        }
    }
}

#[inline(always)]
pub(crate) fn map<I: Isa>(isa: I, function: impl SimdUnaryOp<f32>, values: &mut [f32]) {
    simd_map(
        isa.f32(),
        values,
        #[inline(always)]
        |x| function.eval(isa, x),
    );
}

struct Relu;

impl SimdUnaryOp<f32> for Relu {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        // Unlike `max`, this keeps NaN, so that a run that has diverged is seen to.
        ops.select(ops.zero(), x, ops.lt(x, ops.zero()))
    }
}

struct Slope(Activation);

impl SimdUnaryOp<f32> for Slope {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        match self.0 {
            Activation::Relu => ops.select(ops.one(), ops.zero(), ops.gt(x, ops.zero())),
            Activation::Gelu => {
                let half = ops.splat(0.5);
                let cumulative = ops.mul_add(Erf::apply(isa, ops.mul(x, ops.splat(FRAC_1_SQRT_2))), half, half);
                let bell = Exp::apply(isa, ops.mul(ops.mul(x, x), ops.splat(-0.5)));
                ops.mul_add(ops.mul(x, ops.splat(TAU.sqrt().recip())), bell, cumulative)
            }
            Activation::Tanh => {
                let y = Tanh::apply(isa, x);
                ops.sub(ops.one(), ops.mul(y, y))
            }
        }
    }
}
