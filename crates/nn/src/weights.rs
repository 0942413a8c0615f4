//! The list of a network's weights. Backends hold the values; layers hold places in the list.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A place in a network's list of weights.
#[derive(Clone, Copy, Debug)]
pub struct Weight(pub(crate) usize);

/// A weight's values, wherever they lie: a vector, or part of a mapped file.
pub type Values = Box<dyn AsRef<[f32]> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// (outputs, inputs), multiplied in the backend's precision.
    Matrix,
    /// A small matrix near the output, always multiplied in f32.
    ExactMatrix,
    /// (rows, D), looked up by id.
    Table,
    /// A table in which a step changes, and decays, only the rows that have a gradient.
    SparseTable,
    /// A bias or a norm's scale, which weight decay leaves alone.
    Vector,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Start {
    Constant(f32),
    /// Uniform between minus and plus this.
    Within(f32),
}

#[derive(Clone, Debug)]
pub struct WeightSpec {
    /// As PyTorch names it.
    pub name: String,
    pub shape: Vec<usize>,
    pub role: Role,
    /// How many of the encoder's layers must be frozen for this weight to be; `None` outside the encoder.
    pub(crate) frozen_from: Option<usize>,
    /// Multiplies the learning rate.
    pub(crate) pace: f64,
    start: Start,
}

impl WeightSpec {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn width(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// Freezing any of the encoder's layers freezes its embeddings too.
    pub fn is_frozen(&self, frozen_layers: usize) -> bool {
        self.frozen_from.is_some_and(|layers| layers <= frozen_layers)
    }

    /// Fresh values that depend only on the seed and the weight's name.
    pub fn initial_values(&self, seed: u64) -> Vec<f32> {
        match self.start {
            Start::Constant(value) => vec![value; self.size()],
            Start::Within(bound) => {
                let mut rng = ChaCha8Rng::seed_from_u64(seed);
                rng.set_stream(self.name.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(131) ^ u64::from(byte)));
                (0..self.size()).map(|_| rng.random_range(-bound..bound)).collect()
            }
        }
    }
}

/// Collects the weights that layers ask for while a network is built.
#[derive(Default)]
pub(crate) struct Registry {
    pub specs: Vec<WeightSpec>,
    /// Given to the weights that are added next.
    pub frozen_from: Option<usize>,
}

impl Registry {
    pub fn add(&mut self, name: String, shape: &[usize], role: Role, start: Start) -> Weight {
        let (shape, frozen_from) = (shape.to_vec(), self.frozen_from);
        self.specs.push(WeightSpec { name, shape, role, frozen_from, pace: 1.0, start });
        Weight(self.specs.len() - 1)
    }
}
