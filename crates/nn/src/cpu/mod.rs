//! The tuned backend. It runs on the rayon pool that it is called from.

mod layers;
mod learner;
mod loss;
mod operations;
mod pooling;
mod reshape;
mod tape;

use haoping_kernels::{Arena, Buffer, Kernels, Matrix, Multiplier, Packed, Precision};
use rayon::prelude::*;

use crate::{Batch, Logits, Network, Predictor, Result, Role, Values, Weight, WeightSpec};
pub use learner::CpuLearner;
use tape::Pass;

enum Storage {
    Fixed(Values),
    /// Prediction reads only the packed form of a large matrix.
    UntilPacked(Option<Values>),
    Learning(Buffer),
}

/// A weight, with its packed forms if it is a matrix.
struct Slot {
    storage: Storage,
    /// (inputs, outputs)
    forward: Option<Packed>,
    /// (outputs, inputs), for the gradient of the input.
    backward: Option<Packed>,
}

impl Slot {
    fn values(&self) -> &[f32] {
        match &self.storage {
            Storage::Fixed(values) | Storage::UntilPacked(Some(values)) => (**values).as_ref(),
            Storage::UntilPacked(None) => panic!("the matrix has only its packed form"),
            Storage::Learning(values) => values,
        }
    }

    fn is_learning(&self) -> bool {
        matches!(self.storage, Storage::Learning(_))
    }

    fn pack(&mut self, spec: &WeightSpec, multipliers: &Multipliers) {
        if matches!(spec.role, Role::Matrix | Role::ExactMatrix) {
            // Dropped first, so that their memory serves again.
            (self.forward, self.backward) = (None, None);
            let (multiplier, matrix) = (multipliers.of(spec), Matrix::new(self.values(), spec.width()));
            (self.forward, self.backward) =
                (Some(multiplier.pack(matrix.t())), self.is_learning().then(|| multiplier.pack(matrix)));
        }
        if let Storage::UntilPacked(values) = &mut self.storage {
            *values = None;
        }
    }
}

struct Multipliers {
    weights: Multiplier,
    exact: Multiplier,
    /// Attention multiplies activations by activations, which int8 is too coarse for.
    attention: Multiplier,
}

impl Multipliers {
    fn of(&self, spec: &WeightSpec) -> &Multiplier {
        if spec.role == Role::Matrix { &self.weights } else { &self.exact }
    }
}

/// A network with its weights packed for prediction.
pub struct Cpu {
    network: Network,
    slots: Vec<Slot>,
    multipliers: Multipliers,
    arena: Arena,
}

impl Cpu {
    /// `values` follow [`Network::weights`].
    pub fn new(network: Network, values: Vec<Values>, precision: Precision, kernels: Kernels) -> Self {
        let storage = |(values, spec): (Values, &WeightSpec)| match spec.role {
            Role::Matrix => Storage::UntilPacked(Some(values)),
            _ => Storage::Fixed(values),
        };
        let storage = values.into_iter().zip(network.weights()).map(storage).collect();
        let weights: usize =
            network.weights().iter().filter(|spec| spec.role == Role::Matrix).map(WeightSpec::size).sum();
        let arena = Arena::with_reserve(weights * if precision == Precision::Int8 { 1 } else { size_of::<f32>() });
        Self::with_storage(network, storage, precision, kernels, arena)
    }

    fn with_storage(
        network: Network,
        storage: Vec<Storage>,
        precision: Precision,
        kernels: Kernels,
        arena: Arena,
    ) -> Self {
        let multiplier = |precision| Multiplier::new(precision, kernels, arena.clone());
        let multipliers = Multipliers {
            weights: multiplier(precision),
            exact: multiplier(Precision::F32),
            attention: multiplier(if precision == Precision::Int8 { Precision::Bf16 } else { precision }),
        };
        let slots = (storage.into_par_iter().zip_eq(network.weights()).with_max_len(1))
            .map(|(storage, spec)| {
                let mut slot = Slot { storage, forward: None, backward: None };
                assert_eq!(slot.values().len(), spec.size(), "the size of {}", spec.name);
                slot.pack(spec, &multipliers);
                slot
            })
            .collect();
        Self { network, slots, multipliers, arena }
    }

    fn spec(&self, weight: Weight) -> &WeightSpec {
        &self.network.weights()[weight.0]
    }

    fn values(&self, weight: Weight) -> &[f32] {
        self.slots[weight.0].values()
    }

    fn packed(&self, weight: Weight) -> &Packed {
        self.slots[weight.0].forward.as_ref().expect("matrices are packed")
    }

    fn packed_for_backward(&self, weight: Weight) -> &Packed {
        self.slots[weight.0].backward.as_ref().expect("only the lowest layers are frozen, and no gradient reaches them")
    }
}

impl Predictor for Cpu {
    fn network(&self) -> &Network {
        &self.network
    }

    fn logits(&self, batch: &Batch) -> Result<Logits> {
        let outputs = self.network.logits(&Pass::predicting(self), batch, None)?;
        let tags = outputs.tags.map(|tags| tags.values().to_vec());
        Ok(Logits { classes: outputs.classes.values().to_vec(), tags: tags.unwrap_or_default() })
    }
}
