//! Moves rows about, each to one place at most.
//!
//! candle's gradient for `index_select` adds up the rows one after another, which takes a GPU milliseconds.
//! Where no row is taken twice, the gradient is the opposite move.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CudaStorage, CustomOp2, Device, Layout, MetalStorage, Result, Shape, Tensor};

/// candle gives a row of zeros for this index.
pub(super) const NO_ROW: u32 = u32::MAX;

#[derive(Clone)]
pub(super) struct Rows {
    /// For each row of the output, its row in the input.
    sources: Tensor,
    /// For each row of the input, its row in the output.
    places: Tensor,
}

impl Rows {
    /// `sources` are below `count`, or [`NO_ROW`].
    pub fn new(sources: &[u32], count: usize, device: &Device) -> Result<Self> {
        let mut places = vec![NO_ROW; count];
        for (place, &source) in (0..).zip(sources).filter(|(_, source)| **source != NO_ROW) {
            assert_eq!(std::mem::replace(&mut places[source as usize], place), NO_ROW, "a row is taken twice");
        }
        Ok(Self { sources: Tensor::new(sources, device)?, places: Tensor::from_vec(places, count, device)? })
    }

    pub fn opposite(self) -> Self {
        Self { sources: self.places, places: self.sources }
    }

    /// Whatever its shape, `input` is read as `count` rows.
    pub fn take(&self, input: &Tensor) -> Result<Tensor> {
        input.reshape((self.places.elem_count(), ()))?.apply_op2(&self.sources, self.clone())
    }
}

fn select<S: BackendStorage>(input: &S, layout: &Layout, sources: &S, their_layout: &Layout) -> Result<(S, Shape)> {
    let shape = (their_layout.dims()[0], layout.dims()[1]);
    Ok((input.index_select(sources, layout, their_layout, 0)?, shape.into()))
}

impl CustomOp2 for Rows {
    fn name(&self) -> &'static str {
        "take-rows"
    }

    fn cpu_fwd(&self, input: &CpuStorage, a: &Layout, sources: &CpuStorage, b: &Layout) -> Result<(CpuStorage, Shape)> {
        select(input, a, sources, b)
    }

    fn cuda_fwd(
        &self,
        input: &CudaStorage,
        a: &Layout,
        sources: &CudaStorage,
        b: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        select(input, a, sources, b)
    }

    fn metal_fwd(
        &self,
        input: &MetalStorage,
        a: &Layout,
        sources: &MetalStorage,
        b: &Layout,
    ) -> Result<(MetalStorage, Shape)> {
        select(input, a, sources, b)
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((Some(gradient.contiguous()?.index_select(&self.places, 0)?), None))
    }
}
