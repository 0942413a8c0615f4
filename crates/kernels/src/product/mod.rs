//! Matrix products in f32, bf16 and int8, on the best instructions that this CPU has.

mod portable;
mod quantise;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

use crate::{Activation, Arena, Buffer, Matrix};

/// Without VNNI, x86 adds pairs of byte products in 16 bits, which only weights up to this are sure to fit.
const SEVEN_BITS: i8 = 63;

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

/// The best implementation that may be chosen. Each falls back on those after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kernels {
    #[default]
    Best,
    AvxVnni,
    /// No bf16, and int8 weights of 7 bits, on any CPU.
    Avx2,
    /// The same through rten-gemm, as where there is no AVX2.
    Portable,
}

#[derive(Clone, Copy)]
enum Method {
    F32,
    Int8 {
        weight_limit: i8,
    },
    #[cfg(target_arch = "x86_64")]
    X86(x86::Kernel),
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
    X86(x86::Panels),
}

/// What becomes of a product while it is in cache: `activation(scale * product + bias [+ output])`.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    pub scale: f32,
    pub bias: Option<&'a [f32]>,
    pub accumulate: bool,
    pub activation: Option<Activation>,
}

impl Finish<'_> {
    pub const ADDING: Self = Self { scale: 1.0, bias: None, accumulate: true, activation: None };
}

impl Default for Finish<'_> {
    fn default() -> Self {
        Self { scale: 1.0, bias: None, accumulate: false, activation: None }
    }
}

/// One of several products of a left-hand factor.
pub struct Product<'a> {
    pub right: &'a Packed,
    pub output: &'a mut [f32],
    pub finish: Finish<'a>,
}

#[derive(Clone)]
pub struct Multiplier {
    method: Method,
    arena: Arena,
}

impl Multiplier {
    pub fn new(precision: Precision, kernels: Kernels, arena: Arena) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = x86::Kernel::detect(precision, kernels) {
            return Self { method: Method::X86(kernel), arena };
        }
        let method = match precision {
            Precision::F32 | Precision::Bf16 => Method::F32,
            Precision::Int8 if kernels >= Kernels::Avx2 => Method::Int8 { weight_limit: SEVEN_BITS },
            Precision::Int8 => Method::Int8 { weight_limit: i8::MAX },
        };
        Self { method, arena }
    }

    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    pub fn pack(&self, right: Matrix) -> Packed {
        let layout = match self.method {
            Method::F32 => Layout::F32(portable::pack_f32(right)),
            Method::Int8 { weight_limit } => Layout::Int8(portable::Int8Weights::new(right, weight_limit)),
            #[cfg(target_arch = "x86_64")]
            Method::X86(kernel) => Layout::X86(kernel.pack(right, &self.arena)),
        };
        Packed { depth: right.rows(), columns: right.columns(), layout }
    }

    /// `right` was packed by a multiplier like this one. No row's result depends on another row.
    pub fn multiply(&self, left: Matrix, right: &Packed, output: &mut [f32], finish: Finish) {
        self.multiply_each(left, [Product { right, output, finish }]);
    }

    /// As [`multiply`](Self::multiply) for each product, but `left` is read and rounded once.
    pub fn multiply_each<'a>(&self, left: Matrix, products: impl IntoIterator<Item = Product<'a>>) {
        let products = products.into_iter().inspect(|Product { right, output, finish }| {
            check_shapes(left, (right.depth, right.columns), output, *finish);
        });
        #[cfg(target_arch = "x86_64")]
        if let Method::X86(kernel) = self.method {
            let parts = products.map(|Product { right, output, finish }| match &right.layout {
                Layout::X86(right) => x86::Part { right, output, finish },
                _ => panic!("{OTHER_PACKING}"),
            });
            return kernel.multiply(left, parts);
        }
        for Product { right, output, finish } in products {
            match &right.layout {
                Layout::F32(right) => {
                    portable::multiply_f32(left, rten_gemm::GemmInputB::Packed(right), output, finish)
                }
                Layout::Int8(right) => right.multiply(left, output, finish),
                #[cfg(target_arch = "x86_64")]
                Layout::X86(_) => panic!("{OTHER_PACKING}"),
            }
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

    /// A small product in this thread's own memory, whose rows start `stride` apart.
    pub(crate) fn multiply_small(&self, left: Matrix, right: Matrix, scale: f32, stride: usize) -> Buffer {
        let (arena, columns) = (Arena::of_this_thread(), right.columns());
        let (mut output, finish) = (arena.take(left.rows() * stride), Finish { scale, ..Finish::default() });
        let dense = &mut output[..left.rows() * columns];
        #[cfg(target_arch = "x86_64")]
        if let Method::X86(kernel) = self.method {
            check_shapes(left, (right.rows(), columns), dense, finish);
            let right = &kernel.pack(right, &arena);
            kernel.multiply(left, [x86::Part { right, output: &mut output, finish }].into_iter());
            return output;
        }
        self.multiply_once(left, right, dense, finish);
        for row in (1..left.rows()).rev() {
            output.copy_within(row * columns..(row + 1) * columns, row * stride);
        }
        output
    }
}

#[cfg(target_arch = "x86_64")]
const OTHER_PACKING: &str = "the factor was packed by another kind of multiplier";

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
