//! Matrix products in f32, bf16 and int8, on the best instructions that this CPU has.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;
mod portable;
mod quantise;

use crate::{Activation, Arena, Matrix};

/// The number type that factors are rounded to. Sums are always f32 or i32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    F32,
    /// f32 on a CPU without bf16 instructions.
    Bf16,
    /// A scale for each row on the left and each column on the right. Neither may be strided along
    /// the summed dimension.
    Int8,
}

/// Which implementations may be chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kernels {
    #[default]
    Best,
    /// The arithmetic of an x86 CPU without AVX-512, on any CPU: no bf16, and int8 weights of 7 bits.
    Portable,
}

#[derive(Clone, Copy)]
enum Method {
    F32,
    Int8 {
        weight_limit: i8,
    },
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Kernel),
}

/// A right-hand factor, laid out for the multiplier that packed it.
pub struct Packed {
    depth: usize,
    columns: usize,
    layout: Layout,
}

enum Layout {
    F32(rten_gemm::PackedBMatrix<f32>),
    Int8(portable::Int8Weights),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Panels),
}

/// What becomes of a product while it is in cache: `activation(scale * product + bias [+ output])`.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    pub scale: f32,
    pub bias: Option<&'a [f32]>,
    pub accumulate: bool,
    pub activation: Option<Activation>,
}

impl Default for Finish<'_> {
    fn default() -> Self {
        Self { scale: 1.0, bias: None, accumulate: false, activation: None }
    }
}

#[derive(Clone)]
pub struct Multiplier {
    method: Method,
    arena: Arena,
}

impl Multiplier {
    pub fn new(precision: Precision, kernels: Kernels, arena: Arena) -> Self {
        #[cfg(target_arch = "x86_64")]
        if kernels == Kernels::Best
            && let Some(kernel) = avx512::Kernel::detect(precision)
        {
            return Self { method: Method::Avx512(kernel), arena };
        }
        let method = match precision {
            Precision::F32 | Precision::Bf16 => Method::F32,
            Precision::Int8 if kernels == Kernels::Portable || portable::int8_may_saturate() => {
                Method::Int8 { weight_limit: 63 }
            }
            Precision::Int8 => Method::Int8 { weight_limit: i8::MAX },
        };
        Self { method, arena }
    }

    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    /// For many small products on one thread, which would otherwise queue at the shared arena.
    pub(crate) fn with_own_arena(&self) -> Self {
        Self { method: self.method, arena: Arena::default() }
    }

    pub fn pack(&self, right: Matrix) -> Packed {
        let layout = match self.method {
            Method::F32 => Layout::F32(portable::pack_f32(right)),
            Method::Int8 { weight_limit } => Layout::Int8(portable::Int8Weights::new(right, weight_limit)),
            #[cfg(target_arch = "x86_64")]
            Method::Avx512(kernel) => Layout::Avx512(kernel.pack(right, &self.arena)),
        };
        Packed { depth: right.rows(), columns: right.columns(), layout }
    }

    /// Multiplies in the precision that `right` was packed in. No row's result depends on another row.
    pub fn multiply(&self, left: Matrix, right: &Packed, output: &mut [f32], finish: Finish) {
        check_shapes(left, (right.depth, right.columns), output, finish);
        match &right.layout {
            Layout::F32(packed) => portable::multiply_f32(left, rten_gemm::GemmInputB::Packed(packed), output, finish),
            Layout::Int8(weights) => weights.multiply(left, output, finish, &self.arena),
            #[cfg(target_arch = "x86_64")]
            Layout::Avx512(panels) => panels.multiply(left, output, finish, &self.arena),
        }
    }

    /// For a right-hand factor that is not used again.
    pub fn multiply_once(&self, left: Matrix, right: Matrix, output: &mut [f32], finish: Finish) {
        if let Method::F32 = self.method {
            check_shapes(left, (right.rows(), right.columns()), output, finish);
            portable::multiply_f32(left, rten_gemm::GemmInputB::Unpacked(portable::view(right)), output, finish);
        } else {
            self.multiply(left, &self.pack(right), output, finish);
        }
    }
}

fn check_shapes(left: Matrix, (depth, columns): (usize, usize), output: &[f32], finish: Finish) {
    assert!(
        left.columns() == depth
            && left.rows() > 0
            && output.len() == left.rows() * columns
            && finish.bias.is_none_or(|bias| bias.len() == columns),
        "cannot multiply {}x{} by {depth}x{columns} into {} values",
        left.rows(),
        left.columns(),
        output.len()
    );
}
