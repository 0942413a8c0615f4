//! The backend in plain candle calls, with candle's own gradients: the way to a GPU, and an independent
//! check on the tuned backend.
//!
//! Every operation works on the whole batch. Only ids, row numbers and targets go to the device, and only
//! logits, the loss and the gradient's norm come back.

mod accelerator;
mod dropout;
mod loss;
mod lstm;
mod operations;
mod padding;
mod rows;
mod weights;
mod worker;

use std::borrow::Cow;
use std::sync::Arc;

use candle_core::{Device, Tensor};

use crate::{Batch, BodyConfig, Learner, Logits, Network, Part, Precision, Predictor, Result, Step, Targets, Values};
pub use accelerator::Accelerator;
#[cfg(feature = "cuda")]
pub use accelerator::find_cuda;
use dropout::Masks;
use operations::Operations;
use weights::Weights;
use worker::Worker;

const PREDICTION_TOKENS: usize = 16_384;
/// The first paper's batch, 128 reviews of 64 tokens, is one piece.
const TRAINING_TOKENS: usize = 8192;

/// All that lives on the device.
struct Resident {
    network: Arc<Network>,
    device: Device,
    weights: Weights,
    masks: Masks,
}

pub struct Candle {
    network: Arc<Network>,
    /// Frozen weights as they came, since the device may hold them rounded.
    frozen: Vec<Option<Arc<Values>>>,
    piece_tokens: usize,
    worker: Worker<Resident>,
}

impl Candle {
    /// `values` follow [`Network::weights`]. Unless `precision` is f32, products are in bf16 where the device has it.
    pub fn predictor(on: Accelerator, network: Network, values: Vec<Values>, precision: Precision) -> Result<Self> {
        let learns = vec![false; values.len()];
        Ok(Self { frozen: Vec::new(), ..Self::new(on, network, values, learns, precision, PREDICTION_TOKENS)? })
    }

    /// As [`predictor`](Self::predictor), with gradients and AdamW's state.
    pub fn learner(
        on: Accelerator,
        network: Network,
        values: Vec<Values>,
        frozen_layers: usize,
        precision: Precision,
    ) -> Result<Self> {
        let learns = network.weights().iter().map(|spec| !spec.is_frozen(frozen_layers)).collect();
        Self::new(on, network, values, learns, precision, TRAINING_TOKENS)
    }

    fn new(
        on: Accelerator,
        network: Network,
        values: Vec<Values>,
        learns: Vec<bool>,
        precision: Precision,
        piece_tokens: usize,
    ) -> Result<Self> {
        // candle rounds a product's result too, and normalising a few like tokens magnifies that.
        let magnifies = |body: &_| matches!(body, BodyConfig::Transformer(block) if block.switches.instance_norm);
        let precision = if network.config().body.iter().any(magnifies) { Precision::F32 } else { precision };
        let (network, values): (_, Vec<_>) = (Arc::new(network), values.into_iter().map(Arc::new).collect());
        let frozen = values.iter().zip(&learns).map(|(values, &learns)| (!learns).then(|| values.clone())).collect();
        let shared = network.clone();
        let worker = Worker::start(move || {
            let (device, product) = on.open(precision)?;
            let values: Vec<_> = values.iter().map(|values| (***values).as_ref()).collect();
            let weights = Weights::new(shared.weights(), &values, &learns, product, &device)?;
            Ok(Resident { network: shared, weights, masks: Masks::cut_on(&device), device })
        })?;
        Ok(Self { network, frozen, piece_tokens, worker })
    }

    /// Takes the CPU backend's dropout masks, made on the host, so that the two can be compared with dropout on.
    pub fn with_cpu_masks(self) -> Self {
        self.worker.run(|resident| resident.masks = Masks::OfCpu(resident.device.clone()));
        self
    }
}

impl Predictor for Candle {
    fn network(&self) -> &Network {
        &self.network
    }

    fn logits(&self, batch: &Batch) -> Result<Logits> {
        let batch = batch.clone();
        self.worker.run(move |Resident { network, device, weights, masks }| {
            let weights = weights.working().detached();
            let logits = network.logits(&Operations::new(&weights, masks, device), &batch, None)?;
            let flat = |tensor: Tensor| tensor.flatten_all()?.to_vec1();
            Ok(Logits { classes: flat(logits.classes)?, tags: logits.tags.map(flat).transpose()?.unwrap_or_default() })
        })
    }

    fn piece_tokens(&self) -> Option<usize> {
        Some(self.piece_tokens)
    }
}

impl Learner for Candle {
    fn accumulate(&mut self, batch: &Batch, targets: &Targets, dropout_seed: Option<u64>) -> Result<f32> {
        let (batch, targets) = (batch.clone(), targets.clone());
        self.worker.run(move |Resident { network, device, weights, masks }| {
            let operations = Operations::new(weights.working(), masks, device);
            let loss = loss::of(&network.logits(&operations, &batch, dropout_seed)?, &targets)?;
            weights.add_gradients(&loss.backward()?)?;
            Ok(loss.to_scalar()?)
        })
    }

    fn gradient_norm(&self) -> Result<f64> {
        self.worker.run(|resident| Ok(resident.weights.gradient_norm()?))
    }

    fn step(&mut self, step: Step) -> Result<()> {
        self.worker.run(move |resident| Ok(resident.weights.step(step)?))
    }

    fn read(&self, index: usize, part: Part) -> Result<Option<Cow<'_, [f32]>>> {
        Ok(match &self.frozen[index] {
            Some(values) => (part == Part::Value).then(|| (***values).as_ref().into()),
            None => Some(self.worker.run(move |resident| resident.weights.read(index, part))?.into()),
        })
    }

    fn restore(&mut self, index: usize, mean: &[f32], variance: &[f32]) -> Result<()> {
        let (mean, variance) = (mean.to_vec(), variance.to_vec());
        self.worker.run(move |resident| Ok(resident.weights.restore(index, &mean, &variance)?))
    }
}
