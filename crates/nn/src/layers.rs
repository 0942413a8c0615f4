//! The small parts that every network shares.

use std::cell::Cell;

use haoping_kernels::Dropout;

use crate::weights::{Registry, Start};
use crate::{Backend, Result, Role, Weight};

#[derive(Clone, Copy, Debug)]
pub struct Linear {
    pub weight: Weight,
    pub bias: Option<Weight>,
}

impl Linear {
    pub(crate) fn new(registry: &mut Registry, name: &str, inputs: usize, outputs: usize, role: Role) -> Self {
        let start = Start::Within((inputs as f32).sqrt().recip());
        Self {
            weight: registry.add(format!("{name}.weight"), &[outputs, inputs], role, start),
            bias: Some(registry.add(format!("{name}.bias"), &[outputs], Role::Vector, start)),
        }
    }
}

/// One layer of a two-way LSTM: the forward direction's part, then the backward one's.
#[derive(Clone, Copy, Debug)]
pub struct Lstm {
    pub input: [Linear; 2],
    pub recurrent: [Linear; 2],
}

impl Lstm {
    pub(crate) fn new(registry: &mut Registry, index: usize, inputs: usize, hidden: usize) -> Self {
        let start = Start::Within((hidden as f32).sqrt().recip());
        let mut both_ways = |kind: &str, inputs| {
            ["", "_reverse"].map(|way| {
                let name = |part: &str| format!("lstm.{part}_{kind}_l{index}{way}");
                Linear {
                    weight: registry.add(name("weight"), &[4 * hidden, inputs], Role::Matrix, start),
                    bias: Some(registry.add(name("bias"), &[4 * hidden], Role::Vector, start)),
                }
            })
        };
        Self { input: both_ways("ih", inputs), recurrent: both_ways("hh", hidden) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Norm {
    pub scale: Weight,
    pub bias: Weight,
    pub epsilon: f32,
}

impl Norm {
    pub(crate) fn new(registry: &mut Registry, name: &str, width: usize, epsilon: f32) -> Self {
        Self {
            scale: registry.add(format!("{name}.weight"), &[width], Role::Vector, Start::Constant(1.0)),
            bias: registry.add(format!("{name}.bias"), &[width], Role::Vector, Start::Constant(0.0)),
            epsilon,
        }
    }
}

/// Deals out one pass's dropout masks. Without a seed there are none.
pub(crate) struct Masks {
    seed: Option<u64>,
    dealt: Cell<usize>,
}

impl Masks {
    pub fn new(seed: Option<u64>) -> Self {
        Self { seed, dealt: Cell::new(0) }
    }

    pub fn next(&self, rate: f32) -> Option<Dropout> {
        let seed = self.seed.filter(|_| rate > 0.0)?;
        Some(Dropout { rate, seed }.fork(self.dealt.replace(self.dealt.get() + 1)))
    }

    pub fn apply<B: Backend>(&self, backend: &B, input: B::Tensor, rate: f32) -> Result<B::Tensor> {
        match self.next(rate) {
            Some(dropout) => backend.dropout(&input, dropout),
            None => Ok(input),
        }
    }
}
