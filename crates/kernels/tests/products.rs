//! Every product that this CPU can run, against a plain loop.

use haoping_kernels::{Activation, Arena, Finish, Kernels, Matrix, Multiplier, Precision, Product};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each multiplier, with the relative error that its rounding allows.
fn multipliers() -> Vec<(Precision, Multiplier, f32)> {
    let tolerances = [(Precision::F32, 1e-5), (Precision::Bf16, 6e-3), (Precision::Int8, 2e-2)];
    [Kernels::Best, Kernels::AvxVnni, Kernels::Avx2, Kernels::Portable]
        .into_iter()
        .flat_map(|kernels| {
            tolerances.map(|(p, tolerance)| (p, Multiplier::new(p, kernels, Arena::default()), tolerance))
        })
        .collect()
}

fn random(rng: &mut ChaCha8Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| values.iter().skip(column).step_by(columns).copied()).collect()
}

fn plain_product(left: &[f32], channels: &[f32], depth: usize) -> Vec<f32> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    left.chunks(depth).flat_map(|row| channels.chunks(depth).map(move |channel| dot(row, channel))).collect()
}

fn relative_error(actual: &[f32], expected: &[f32]) -> f32 {
    let difference: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (difference / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
}

#[test]
fn products_match_a_plain_loop_in_every_shape_and_layout() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut shapes = vec![(1, 1, 9), (1, 33, 64), (200, 130, 260), (7, 270, 250), (9, 1700, 70)];
    shapes.extend((0..40).map(|_| (rng.random_range(1..40), rng.random_range(1..80), rng.random_range(9..140))));
    let multipliers = multipliers();
    for (rows, depth, columns) in shapes {
        let (left, channels) = (random(&mut rng, rows * depth), random(&mut rng, columns * depth));
        let (left_t, right) = (transposed(&left, depth), transposed(&channels, depth));
        let expected = plain_product(&left, &channels, depth);
        let lefts = [Matrix::new(&left, depth), Matrix::new(&left_t, rows).t()];
        let rights = [Matrix::new(&channels, depth).t(), Matrix::new(&right, columns)];
        for (precision, multiplier, tolerance) in &multipliers {
            let layouts = if *precision == Precision::Int8 { 1 } else { 4 };
            for layout in 0..layouts {
                let mut output = vec![f32::NAN; rows * columns];
                multiplier.multiply_once(lefts[layout % 2], rights[layout / 2], &mut output, Finish::default());
                let error = relative_error(&output, &expected);
                assert!(error < *tolerance, "{precision:?} {rows}x{depth}x{columns}, layout {layout}: {error}");
            }
        }
    }
}

#[test]
fn the_finish_scales_adds_and_activates() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let (rows, depth, columns) = (13, 1600, 70);
    let [mut left, channels, bias, before] =
        [rows * depth, columns * depth, columns, rows * columns].map(|len| random(&mut rng, len));
    // Deep enough to be summed in slabs, and small enough not to saturate the activation.
    left.iter_mut().for_each(|value| *value /= 8.0);
    let expected: Vec<_> = (plain_product(&left, &channels, depth).iter().zip(&before).zip(bias.iter().cycle()))
        .map(|((product, before), bias)| (0.5 * product + before + bias).tanh())
        .collect();
    let finish = Finish { scale: 0.5, bias: Some(&bias), accumulate: true, activation: Some(Activation::Tanh) };
    for (precision, multiplier, tolerance) in multipliers() {
        let mut output = before.clone();
        let packed = multiplier.pack(Matrix::new(&channels, depth).t());
        multiplier.multiply(Matrix::new(&left, depth), &packed, &mut output, finish);
        assert!(relative_error(&output, &expected) < tolerance, "{precision:?}");
    }
}

#[test]
fn products_that_share_a_left_factor_equal_those_taken_alone() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let (rows, depth, widths) = (110, 520, [70, 130]);
    let (left, channels) = (random(&mut rng, rows * depth), widths.map(|width| random(&mut rng, width * depth)));
    for (precision, multiplier, _) in multipliers() {
        let packed = channels.each_ref().map(|channels| multiplier.pack(Matrix::new(channels, depth).t()));
        let [mut together, mut alone] = [(); 2].map(|()| widths.map(|width| vec![f32::NAN; rows * width]));
        let products = packed.iter().zip(&mut together).map(|(right, output)| Product {
            right,
            output,
            finish: Finish::default(),
        });
        multiplier.multiply_each(Matrix::new(&left, depth), products);
        for (right, output) in packed.iter().zip(&mut alone) {
            multiplier.multiply(Matrix::new(&left, depth), right, output, Finish::default());
        }
        assert!(together == alone, "{precision:?}");
    }
}

#[test]
fn the_largest_bytes_do_not_saturate() {
    let ones = vec![1.0; 8 * 256];
    for (precision, multiplier, _) in multipliers() {
        let mut output = [0.0; 64];
        multiplier.multiply_once(Matrix::new(&ones, 256), Matrix::new(&ones, 256).t(), &mut output, Finish::default());
        assert!(relative_error(&output, &[256.0; 64]) < 1e-5, "{precision:?}: {}", output[0]);
    }
}

#[test]
fn a_row_gets_the_same_bits_alone_and_among_others() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let (rows, depth, columns) = (107, 300, 150);
    let (left, channels) = (random(&mut rng, rows * depth), random(&mut rng, columns * depth));
    for (precision, multiplier, _) in multipliers() {
        let packed = multiplier.pack(Matrix::new(&channels, depth).t());
        let multiply = |left: &[f32]| {
            let mut output = vec![0.0; left.len() / depth * columns];
            multiplier.multiply(Matrix::new(left, depth), &packed, &mut output, Finish::default());
            output
        };
        assert!(left.chunks(depth).flat_map(multiply).eq(multiply(&left)), "{precision:?}");
    }
}
