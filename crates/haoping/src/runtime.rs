//! Where, and how exactly, a network runs.

use std::num::NonZeroUsize;

use haoping_nn::cpu::{Cpu, CpuLearner};
use haoping_nn::{Kernels, Learner, Network, Predictor, Values};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const MOST_THREADS: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// int8 in prediction; in training bf16, where the CPU has it.
    #[default]
    Auto,
    /// The exact path.
    F32,
    /// For prediction only.
    Int8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    #[default]
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Runtime {
    /// By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    pub precision: Precision,
    pub device: Device,
}

impl Runtime {
    /// Also refuses settings that cannot work, before any time is spent.
    pub(crate) fn start(&self) -> Result<ThreadPool> {
        if self.device == Device::Cuda {
            return Err(Error::NoCuda);
        }
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        if threads > MOST_THREADS {
            return Err(Error::Setting(format!("--threads can be at most {MOST_THREADS}, not {threads}")));
        }
        Ok(ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("haoping-{index}")).build()?)
    }

    pub(crate) fn predictor(&self, network: Network, values: Vec<Values>) -> Result<Box<dyn Predictor>> {
        Ok(Box::new(Cpu::new(network, values, self.unless_exact(haoping_nn::Precision::Int8), kernels())))
    }

    pub(crate) fn learner(
        &self,
        network: Network,
        values: Vec<Values>,
        frozen_layers: usize,
    ) -> Result<Box<dyn Learner>> {
        let precision = self.unless_exact(haoping_nn::Precision::Bf16);
        Ok(Box::new(CpuLearner::new(network, values, frozen_layers, precision, kernels())))
    }

    fn unless_exact(&self, fast: haoping_nn::Precision) -> haoping_nn::Precision {
        if self.precision == Precision::F32 { haoping_nn::Precision::F32 } else { fast }
    }
}

/// `HAOPING_KERNELS=portable` shows on any machine what one without AVX-512 would answer.
fn kernels() -> Kernels {
    let portable = std::env::var_os("HAOPING_KERNELS").is_some_and(|value| value == "portable");
    if portable { Kernels::Portable } else { Kernels::Best }
}
