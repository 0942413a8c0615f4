//! Products on any CPU, through rten-gemm.

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::Finish;
use super::quantise::{self, WeightScales};
use crate::vector::{TASK_LEN, vectorised};
use crate::{Arena, Matrix};

type Int8Gemm = GemmExecutor<u8, i8, i32>;

const SHAPES_CHECKED: &str = "the multiplier checks shapes";
const INT8_ROWS_PER_TASK: usize = 192;

pub(super) fn view(matrix: Matrix<'_>) -> NdTensorView<'_, f32, 2> {
    let strides = if matrix.transposed { [1, matrix.stride] } else { [matrix.stride, 1] };
    NdTensorView::from_slice_with_strides([matrix.rows(), matrix.columns()], matrix.data, strides)
        .expect("a matrix lies within its slice")
}

pub(super) fn pack_f32(right: Matrix) -> PackedBMatrix<f32> {
    GemmExecutor::<f32>::new().prepack_b(view(right))
}

pub(super) fn multiply_f32(left: Matrix, right: GemmInputB<f32>, output: &mut [f32], finish: Finish) {
    let options = GemmOptions {
        alpha: finish.scale,
        beta: f32::from(finish.accumulate),
        bias: finish.bias.map(BiasVector::Row),
        ..GemmOptions::default()
    };
    GemmExecutor::<f32>::new().gemm(output, GemmInputA::Unpacked(view(left)), right, options).expect(SHAPES_CHECKED);
    if let Some(activation) = finish.activation {
        output.par_chunks_mut(TASK_LEN).for_each(|values| activation.apply(values));
    }
}

pub(super) struct Int8Weights {
    packed: PackedBMatrix<i8>,
    scales: WeightScales,
}

impl Int8Weights {
    pub fn new(right: Matrix, limit: i8) -> Self {
        let (depth, columns) = (right.rows(), right.columns());
        let stride = quantise::stride(depth);
        let mut bytes = vec![0; stride * columns];
        let scales = WeightScales::quantise(right.t(), limit, &mut bytes);
        let view = NdTensorView::from_slice_with_strides([stride, columns], bytemuck::cast_slice(&bytes), [1, stride]);
        Self { packed: Int8Gemm::new().prepack_b(view.expect(SHAPES_CHECKED)), scales }
    }

    pub fn multiply(&self, left: Matrix, output: &mut [f32], finish: Finish) {
        let (depth, columns) = (self.packed.rows(), self.packed.cols());
        let no_bias = vec![0.0; columns];
        let bias = finish.bias.unwrap_or(&no_bias);
        output.par_chunks_mut(INT8_ROWS_PER_TASK * columns).enumerate().for_each(|(task, output)| {
            let (first, rows) = (task * INT8_ROWS_PER_TASK, output.len() / columns);
            let arena = Arena::of_this_thread();
            let mut bytes = arena.take::<u8>(rows * depth);
            let scales = quantise::inputs(left.slice_rows(first..first + rows), &mut bytes);
            let mut sums = arena.take::<i32>(output.len());
            let input = GemmInputA::Unpacked(NdTensorView::from_data([rows, depth], &*bytes));
            (Int8Gemm::new().gemm(&mut sums, input, GemmInputB::Packed(&self.packed), GemmOptions::default()))
                .expect(SHAPES_CHECKED);
            for ((row, sums), input) in output.chunks_exact_mut(columns).zip(sums.chunks_exact(columns)).zip(scales) {
                let scaled = &mut *row;
                vectorised(
                    #[inline(always)]
                    move || {
                        let channels = self.scales.steps.iter().zip(&self.scales.totals).zip(bias);
                        for ((value, &sum), ((step, total), bias)) in scaled.iter_mut().zip(sums).zip(channels) {
                            let product = input.step * step * sum as f32 + input.lowest * total;
                            *value = finish.scale * product + bias + if finish.accumulate { *value } else { 0.0 };
                        }
                    },
                );
                if let Some(activation) = finish.activation {
                    activation.apply(row);
                }
            }
        });
    }
}
