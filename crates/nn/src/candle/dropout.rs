//! Dropout masks that cost a step nothing to make.
//!
//! The CPU backend's hash needs XOR, which candle lacks, and candle's CPU generator takes no seed. So the device keeps
//! one long random mask for each rate, and a seed picks a stretch of it. A step's masks still depend on its seed alone.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use candle_core::{Device, Result, Tensor};
use haoping_kernels::Dropout;

use super::padding::Bucket;
use crate::Spans;

/// The longest stretch, and the range of its starts. A larger mask is joined from several.
const GPU_STRETCH: usize = 1 << 23;
const STAND_IN_STRETCH: usize = 1 << 16;
/// Starts on multiples of this let CUDA load four values at a time.
const ALIGNMENT: usize = 4;

pub(super) enum Masks {
    Cut {
        device: Device,
        stretch: usize,
        by_rate: RefCell<HashMap<u32, Tensor>>,
    },
    /// The CPU backend's own.
    OfCpu(Device),
}

fn made_on_host(dropout: Dropout, count: usize) -> Vec<f32> {
    let mut mask = vec![1.0; count];
    dropout.apply(0, &mut mask);
    mask
}

impl Masks {
    pub fn cut_on(device: &Device) -> Self {
        let stretch = if device.is_cpu() { STAND_IN_STRETCH } else { GPU_STRETCH };
        Self::Cut { device: device.clone(), stretch, by_rate: RefCell::default() }
    }

    pub fn apply(&self, input: &Tensor, dropout: Dropout) -> Result<Tensor> {
        input * self.mask(dropout, input.elem_count())?.reshape(input.shape())?
    }

    /// For a bucket's attention weights, of shape (spans × heads, queries, keys).
    pub fn apply_to_attention(
        &self,
        weights: &Tensor,
        dropout: Dropout,
        bucket: &Bucket,
        [queries, keys]: [&Spans; 2],
    ) -> Result<Tensor> {
        let Self::OfCpu(device) = self else { return self.apply(weights, dropout.fork(bucket.spans[0])) };
        let (count, rows, columns) = weights.dims3()?;
        let (heads, mut padded) = (count / bucket.spans.len(), vec![0.0; weights.elem_count()]);
        for (index, matrix) in padded.chunks_mut(rows * columns).enumerate() {
            let span = bucket.spans[index / heads];
            let width = keys.get(span).len();
            let mask = made_on_host(dropout.fork(span * heads + index % heads), queries.get(span).len() * width);
            matrix.chunks_mut(columns).zip(mask.chunks(width)).for_each(|(row, own)| row[..width].copy_from_slice(own));
        }
        weights * Tensor::from_vec(padded, weights.shape(), device)?
    }

    fn mask(&self, dropout: Dropout, count: usize) -> Result<Tensor> {
        let (device, stretch, mut by_rate) = match self {
            Self::Cut { device, stretch, by_rate } => (device, *stretch, by_rate.borrow_mut()),
            Self::OfCpu(device) => return Tensor::from_vec(made_on_host(dropout, count), count, device),
        };
        let long = match by_rate.entry(dropout.rate.to_bits()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let mask = made_on_host(Dropout { seed: 0, ..dropout }, 2 * stretch);
                new.insert(Tensor::from_vec(mask, 2 * stretch, device)?)
            }
        };
        let cut = |index: usize| {
            let start = (dropout.fork(index).seed % stretch as u64) as usize / ALIGNMENT * ALIGNMENT;
            long.narrow(0, start, stretch.min(count - index * stretch))
        };
        Tensor::cat(&(0..count.div_ceil(stretch)).map(cut).collect::<Result<Vec<_>>>()?, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_drops_its_share_and_depends_on_its_seed_alone() {
        const COUNT: usize = 3 * STAND_IN_STRETCH + 5;
        let mask = |masks: &Masks, rate, seed| masks.mask(Dropout { rate, seed }, COUNT).unwrap().to_vec1().unwrap();
        let share_alike =
            |a: &[f32], b: &[f32]| a.iter().zip(b).filter(|(a, b)| a == b).count() as f32 / b.len() as f32;
        let masks = Masks::cut_on(&Device::Cpu);
        let (fifth, first, second) = (mask(&masks, 0.2, 1), mask(&masks, 0.5, 1), mask(&masks, 0.5, 2));
        assert!(fifth.len() == COUNT && fifth.iter().all(|&value| value == 0.0 || value == 1.25));
        assert!((share_alike(&fifth, &vec![0.0; COUNT]) - 0.2).abs() < 0.01);
        assert!((share_alike(&first, &second) - 0.5).abs() < 0.01);
        assert!((share_alike(&first, &first[STAND_IN_STRETCH..]) - 0.5).abs() < 0.01);
        assert!(second == mask(&Masks::cut_on(&Device::Cpu), 0.5, 2));
    }
}
