//! Where, and how exactly, a network runs.

use std::num::NonZeroUsize;

#[cfg(any(test, feature = "candle"))]
use haoping_nn::candle::{Accelerator, Candle};
use haoping_nn::cpu::{Cpu, CpuLearner};
use haoping_nn::{Kernels, Learner, Network, Predictor, Values};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const MOST_THREADS: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// int8 in prediction on the CPU; otherwise bf16, where the CPU or GPU has it.
    #[default]
    Auto,
    /// The exact path.
    F32,
    /// For prediction on the CPU only.
    Int8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// An NVIDIA GPU if this build has CUDA, the machine has one and int8 is not asked for; otherwise the CPU.
    #[default]
    Auto,
    Cpu,
    Cuda,
    #[cfg(feature = "metal")]
    Metal,
    /// The GPU's code on candle's CPU device. It is slow, and serves to test that code where there is no GPU.
    #[cfg(any(test, feature = "candle"))]
    StandIn,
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
        if self.precision == Precision::Int8 && !matches!(self.device, Device::Auto | Device::Cpu) {
            return Err(Error::Setting(
                "int8 runs on the CPU only; use --precision auto or f32, or --device cpu".into(),
            ));
        }
        if self.device == Device::Cuda {
            find_cuda()?;
        }
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        if threads > MOST_THREADS {
            return Err(Error::Setting(format!("--threads can be at most {MOST_THREADS}, not {threads}")));
        }
        Ok(ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("haoping-{index}")).build()?)
    }

    pub(crate) fn predictor(&self, network: Network, values: Vec<Values>) -> Result<Box<dyn Predictor>> {
        #[cfg(any(test, feature = "candle"))]
        if let Some(accelerator) = self.accelerator() {
            let precision = self.unless_exact(haoping_nn::Precision::Bf16);
            return Ok(Box::new(Candle::predictor(accelerator, network, values, precision)?));
        }
        Ok(Box::new(Cpu::new(network, values, self.unless_exact(haoping_nn::Precision::Int8), kernels())))
    }

    pub(crate) fn learner(
        &self,
        network: Network,
        values: Vec<Values>,
        frozen_layers: usize,
    ) -> Result<Box<dyn Learner>> {
        let precision = self.unless_exact(haoping_nn::Precision::Bf16);
        #[cfg(any(test, feature = "candle"))]
        if let Some(accelerator) = self.accelerator() {
            return Ok(Box::new(Candle::learner(accelerator, network, values, frozen_layers, precision)?));
        }
        Ok(Box::new(CpuLearner::new(network, values, frozen_layers, precision, kernels())))
    }

    #[cfg(any(test, feature = "candle"))]
    fn accelerator(&self) -> Option<Accelerator> {
        match self.device {
            Device::Auto => (self.precision != Precision::Int8 && find_cuda().is_ok()).then_some(Accelerator::Cuda),
            Device::Cpu => None,
            Device::Cuda => Some(Accelerator::Cuda),
            #[cfg(feature = "metal")]
            Device::Metal => Some(Accelerator::Metal),
            Device::StandIn => Some(Accelerator::StandIn),
        }
    }

    fn unless_exact(&self, fast: haoping_nn::Precision) -> haoping_nn::Precision {
        if self.precision == Precision::F32 { haoping_nn::Precision::F32 } else { fast }
    }
}

fn find_cuda() -> Result<()> {
    #[cfg(feature = "cuda")]
    return haoping_nn::candle::find_cuda().map_err(Error::NoGpu);
    #[cfg(not(feature = "cuda"))]
    Err(Error::NoCuda)
}

/// `HAOPING_KERNELS=portable` shows on any machine what one with only AVX2 would answer.
fn kernels() -> Kernels {
    let portable = std::env::var_os("HAOPING_KERNELS").is_some_and(|value| value == "portable");
    if portable { Kernels::Avx2 } else { Kernels::Best }
}
