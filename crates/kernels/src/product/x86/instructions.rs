//! The few instructions in which the kernels differ. A value of each type proves that the CPU has them.

use std::arch::x86_64::*;
use std::mem::transmute_copy;

use rten_simd::Isa;
use rten_simd::isa::{Avx2Isa, Avx512Isa};

use super::pack::{load, prefetch};
use crate::{Matrix, Precision};

/// A vector of lanes, whatever they hold.
pub(super) type Vector<K> = <<K as Instructions>::Width as Isa>::F32;

/// A square of vectors, of which a narrow kernel uses the first eight.
pub(super) type Block<V> = [V; 16];

pub(super) trait Width: Isa + Sync {
    const LANES: usize;
    /// The vectors in a row of the tile.
    const VECTORS: usize;
    const COLUMNS: usize = Self::LANES * Self::VECTORS;

    fn transpose(self, block: Block<Self::F32>) -> Block<Self::F32>;
}

pub(super) trait Instructions: Copy + Sync + 'static {
    type Width: Width;
    const PRECISION: Precision;
    /// The rows of the tile.
    const ROWS: usize = 6;
    /// The values that packing makes a lane of. Bytes come to it as lanes already.
    const VALUES: usize = 1;
    const WEIGHT_LIMIT: i8 = i8::MAX;

    fn detect() -> Option<Self>;

    fn isa(self) -> Self::Width;

    /// Runs an `#[inline(always)]` closure as a function compiled for these instructions.
    fn enabled(self, work: impl FnOnce());

    /// Adds to each lane of `sums` the products of the numbers in that lane.
    fn add_products(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self>;

    /// The lanes of a run from `lane` on. Also fetches those that lie `ahead` runs further on.
    #[inline(always)]
    fn along(self, source: &Matrix, run: usize, lane: usize, ahead: usize) -> Vector<Self> {
        prefetch(source, run + ahead, lane);
        load(self.isa(), source, run, lane)
    }

    /// One lane of the first columns, where the summed dimension crosses the runs.
    #[inline(always)]
    fn across(self, source: &Matrix, lane: usize, ahead: usize) -> Vector<Self> {
        self.along(source, lane, 0, ahead)
    }
}

/// Between rten-simd's vector types and the intrinsics' own.
#[inline(always)]
fn cast<From: Copy, To: Copy>(vector: From) -> To {
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: this file casts only between vectors, which are plain bits.
    unsafe { transmute_copy(&vector) }
}

impl Width for Avx512Isa {
    const LANES: usize = 16;
    const VECTORS: usize = 4;

    /// Four perfect shuffles of 16 vectors transpose them.
    #[inline(always)]
    fn transpose(self, block: Block<Self::F32>) -> Block<Self::F32> {
        let mut block: Block<__m512i> = cast(block);
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            for _ in 0..4 {
                let before = block;
                for index in 0..8 {
                    block[2 * index] = _mm512_permutex2var_epi32(before[index], low, before[index + 8]);
                    block[2 * index + 1] = _mm512_permutex2var_epi32(before[index], high, before[index + 8]);
                }
            }
        }
        cast(block)
    }
}

impl Width for Avx2Isa {
    const LANES: usize = 8;
    const VECTORS: usize = 2;

    /// Swaps the two quarters off the diagonal, and then transposes each quarter by two perfect shuffles.
    #[inline(always)]
    fn transpose(self, block: Block<Self::F32>) -> Block<Self::F32> {
        let mut block: Block<__m256> = cast(block);
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            for index in 0..4 {
                let (upper, lower) = (block[index], block[index + 4]);
                block[index] = _mm256_permute2f128_ps::<0x20>(upper, lower);
                block[index + 4] = _mm256_permute2f128_ps::<0x31>(upper, lower);
            }
            for _ in 0..2 {
                let before = block;
                for (to, from) in [(0, 0), (2, 1), (4, 4), (6, 5)] {
                    block[to] = _mm256_unpacklo_ps(before[from], before[from + 2]);
                    block[to + 1] = _mm256_unpackhi_ps(before[from], before[from + 2]);
                }
            }
        }
        cast(block)
    }
}

/// Declares a kernel from the features that it needs, and the body of its `add_products`.
macro_rules! instructions {
    ($name:ident($width:ty): $precision:ident with $($feature:tt),+;
     |$sums:ident, $left:ident, $right:ident| $products:expr; $($rest:item)*) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name($width);

        impl Instructions for $name {
            type Width = $width;
            const PRECISION: Precision = Precision::$precision;

            fn detect() -> Option<Self> {
                <$width>::new().filter(|_| $(is_x86_feature_detected!($feature))&&+).map(Self)
            }

            #[inline(always)]
            fn isa(self) -> $width {
                self.0
            }

            #[inline(always)]
            fn enabled(self, work: impl FnOnce()) {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])+
                fn run(work: impl FnOnce()) {
                    work();
                }
                // SAFETY: `self` proves that the CPU has the features.
                unsafe { run(work) }
            }

            #[inline(always)]
            fn add_products(self, $sums: Vector<Self>, $left: Vector<Self>, $right: Vector<Self>) -> Vector<Self> {
                let ($sums, $left, $right) = (cast($sums), cast($left), cast($right));
                // SAFETY: `self` proves that the CPU has the features.
                cast(unsafe { $products })
            }

            $($rest)*
        }
    };
}

instructions! {
    Avx512F32(Avx512Isa): F32 with "avx512f", "avx512vl", "avx512bw", "avx512dq";
    |sums, left, right| _mm512_fmadd_ps(left, right, sums);
}

instructions! {
    Avx512Int8(Avx512Isa): Int8 with "avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni";
    |sums, left, right| _mm512_dpbusd_epi32(sums, left, right);
}

instructions! {
    Avx512Bf16(Avx512Isa): Bf16 with "avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512bf16";
    |sums, left, right| _mm512_dpbf16_ps(sums, left, right);

    const VALUES: usize = 2;

    #[inline(always)]
    fn along(self, source: &Matrix, run: usize, lane: usize, ahead: usize) -> Vector<Self> {
        cast(self.round(source, [(run, 2 * lane), (run, 2 * lane + 16)], ahead))
    }

    #[inline(always)]
    fn across(self, source: &Matrix, lane: usize, ahead: usize) -> Vector<Self> {
        const INTERLEAVE: [u16; 32] = [
            0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23,
            8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31,
        ];
        let halves = self.round(source, [(2 * lane, 0), (2 * lane + 1, 0)], 2 * ahead);
        // SAFETY: `self` proves that the CPU has the features.
        cast(unsafe { _mm512_permutexvar_epi16(cast(INTERLEAVE), cast(halves)) })
    }
}

impl Avx512Bf16 {
    /// The 16 values at each of two places, one after the other.
    #[inline(always)]
    fn round(self, source: &Matrix, [low, high]: [(usize, usize); 2], ahead: usize) -> __m512bh {
        prefetch(source, low.0 + ahead, low.1);
        prefetch(source, high.0 + ahead, high.1);
        let (low, high) = (load(self.0, source, low.0, low.1), load(self.0, source, high.0, high.1));
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { _mm512_cvtne2ps_pbh(cast(high), cast(low)) }
    }
}

instructions! {
    Avx2F32(Avx2Isa): F32 with "avx2", "fma";
    |sums, left, right| _mm256_fmadd_ps(left, right, sums);
}

instructions! {
    AvxVnniInt8(Avx2Isa): Int8 with "avx2", "fma", "avxvnni";
    |sums, left, right| _mm256_dpbusd_avx_epi32(sums, left, right);
}

instructions! {
    Avx2Int8(Avx2Isa): Int8 with "avx2", "fma";
    |sums, left, right| {
        _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(left, right), _mm256_set1_epi16(1)))
    };

    // The three instructions need registers of their own.
    const ROWS: usize = 4;
    const WEIGHT_LIMIT: i8 = crate::product::SEVEN_BITS;
}
