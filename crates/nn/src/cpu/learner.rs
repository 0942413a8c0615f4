//! Training on the CPU: the gradients and AdamW's state.

use std::borrow::Cow;

use haoping_kernels::{Arena, Buffer, Kernels, Precision, vector};
use rayon::prelude::*;

use super::tape::Pass;
use super::{Cpu, Storage, loss};
use crate::{Batch, Learner, Logits, Network, Part, Predictor, Result, Role, Step, Targets, Values, WeightSpec};

/// The vectors follow the network's weights, and hold `None` for the frozen ones.
pub struct CpuLearner {
    cpu: Cpu,
    gradients: Vec<Option<Buffer>>,
    means: Vec<Option<Buffer>>,
    variances: Vec<Option<Buffer>>,
    /// The rows of the sparse table that may have a gradient, sorted.
    sparse_rows: Vec<u32>,
}

impl CpuLearner {
    /// `values` follow [`Network::weights`]. `precision` is f32 or bf16.
    pub fn new(
        network: Network,
        values: Vec<Values>,
        frozen_layers: usize,
        precision: Precision,
        kernels: Kernels,
    ) -> Self {
        assert_ne!(precision, Precision::Int8, "int8 has no backward pass");
        let storage = (values.into_par_iter().zip_eq(network.weights()))
            .map(|(values, spec)| match spec.is_frozen(frozen_layers) {
                true => Storage::Fixed(values),
                false => Storage::Learning((*values).as_ref().into()),
            })
            .collect();
        let cpu = Cpu::with_storage(network, storage, precision, kernels, Arena::default());
        let zeros =
            || cpu.slots.iter().map(|slot| slot.is_learning().then(|| Buffer::zeroed(slot.values().len()))).collect();
        Self { gradients: zeros(), means: zeros(), variances: zeros(), sparse_rows: Vec::new(), cpu }
    }
}

impl Predictor for CpuLearner {
    fn network(&self) -> &Network {
        self.cpu.network()
    }

    fn logits(&self, batch: &Batch) -> Result<Logits> {
        self.cpu.logits(batch)
    }
}

impl Learner for CpuLearner {
    fn accumulate(&mut self, batch: &Batch, targets: &Targets, dropout_seed: Option<u64>) -> Result<f32> {
        let pass = Pass::learning(&self.cpu);
        let logits = self.cpu.network.logits(&pass, batch, dropout_seed)?;
        let (mut loss, gradient) = loss::of_classes(&logits.classes, targets);
        let mut outputs = vec![(logits.classes.node, gradient)];
        if let Some(tags) = &logits.tags {
            let (tag_loss, gradient) = loss::of_tags(tags, &targets.tags, &targets.tag_weights);
            loss += tag_loss;
            outputs.push((tags.node, gradient));
        }
        self.sparse_rows.extend(pass.backward(outputs, &mut self.gradients));
        self.sparse_rows.sort_unstable();
        self.sparse_rows.dedup();
        Ok(loss)
    }

    fn gradient_norm(&self) -> Result<f64> {
        let square = |(gradient, spec): (&Option<Buffer>, &WeightSpec)| match (gradient.as_deref(), spec.role) {
            (Some(table), Role::SparseTable) => {
                let rows = self.sparse_rows.iter().map(|&row| &table[row as usize * spec.width()..][..spec.width()]);
                rows.map(|row| f64::from(vector::dot(row, row))).sum()
            }
            (gradient, _) => gradient.map_or(0.0, vector::sum_of_squares),
        };
        let squares: Vec<_> = self.gradients.par_iter().zip(self.cpu.network.weights()).map(square).collect();
        Ok(squares.iter().sum::<f64>().sqrt())
    }

    fn step(&mut self, step: Step) -> Result<()> {
        let sparse_rows = std::mem::take(&mut self.sparse_rows);
        let Cpu { network, slots, multipliers, .. } = &mut self.cpu;
        let weights = (slots, network.weights(), &mut self.gradients, &mut self.means, &mut self.variances);
        weights.into_par_iter().with_max_len(1).for_each(|(slot, spec, gradient, mean, variance)| {
            if let (Storage::Learning(values), Some(gradient), Some(mean), Some(variance)) =
                (&mut slot.storage, gradient, mean, variance)
            {
                match spec.role {
                    Role::SparseTable => {
                        step.update(spec).apply_to_rows([values, gradient, mean, variance], spec.width(), &sparse_rows)
                    }
                    _ => step.update(spec).apply(values, gradient, mean, variance),
                }
                slot.pack(spec, multipliers);
            }
        });
        Ok(())
    }

    fn read(&self, index: usize, part: Part) -> Result<Option<Cow<'_, [f32]>>> {
        let values = match part {
            Part::Value => Some(self.cpu.slots[index].values()),
            Part::Gradient => self.gradients[index].as_deref(),
            Part::Mean => self.means[index].as_deref(),
            Part::Variance => self.variances[index].as_deref(),
        };
        Ok(values.map(Cow::Borrowed))
    }

    fn restore(&mut self, index: usize, mean: &[f32], variance: &[f32]) -> Result<()> {
        (self.means[index], self.variances[index]) = (Some(mean.into()), Some(variance.into()));
        Ok(())
    }
}
