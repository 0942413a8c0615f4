//! Opens one of candle's devices, and reads its errors.

use candle_core::{DType, Device, Tensor};

use crate::{Error, Precision, Result};

/// How the driver, cuBLAS and cuRAND say it. candle boxes their errors, and their types exist only in a CUDA build.
const OUT_OF_MEMORY: [&str; 3] =
    ["CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED", "CURAND_STATUS_ALLOCATION_FAILED"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accelerator {
    /// candle's own CPU device, which runs the calls that a GPU would, slowly.
    StandIn,
    /// The first that `CUDA_VISIBLE_DEVICES` leaves.
    Cuda,
    Metal,
}

impl Accelerator {
    /// Also gives the type of the large products.
    pub(super) fn open(self, precision: Precision) -> Result<(Device, DType)> {
        // Kernels are loaded at their first use, so this is where a card or driver that is too old shows.
        let try_out = |device: &Device, dtype| {
            let ones = Tensor::ones((8, 8), DType::F32, device)?.to_dtype(dtype)?;
            ones.matmul(&ones)?.sqr()?.to_dtype(DType::F32)?.to_vec2::<f32>()
        };
        let device = match self {
            Self::StandIn => Ok(Device::Cpu),
            Self::Cuda => Device::new_cuda(0),
            Self::Metal => Device::new_metal(0),
        };
        match device.and_then(|device| try_out(&device, DType::F32).map(|_| device)).map_err(Error::from) {
            Ok(device) => {
                let in_bf16 = precision != Precision::F32 && try_out(&device, DType::BF16).is_ok();
                Ok((device, if in_bf16 { DType::BF16 } else { DType::F32 }))
            }
            Err(Error::Candle(cause)) => Err(Error::UnusableDevice(cause.to_string())),
            Err(other) => Err(other),
        }
    }
}

/// Asks the driver for a GPU without taking any of its memory. The error is the driver's name for what is wrong.
#[cfg(feature = "cuda")]
pub fn find_cuda() -> std::result::Result<(), String> {
    match candle_core::cuda::cudarc::driver::CudaContext::device_count() {
        Ok(0) => Err("CUDA_ERROR_NO_DEVICE".into()),
        Ok(_) => Ok(()),
        Err(error) => Err(format!("{:?}", error.0)),
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        let message = error.to_string();
        if OUT_OF_MEMORY.iter().any(|name| message.contains(name)) { Self::OutOfMemory } else { Self::Candle(error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_memory_is_told_from_other_failures() {
        let read = |message: &str| Error::from(candle_core::Error::Cuda(message.into()).bt());
        assert!(matches!(read(r#"DriverError(CUDA_ERROR_OUT_OF_MEMORY, "out of memory")"#), Error::OutOfMemory));
        assert!(matches!(read("CublasError(CUBLAS_STATUS_EXECUTION_FAILED)"), Error::Candle(_)));
    }

    #[cfg(feature = "cuda")]
    #[test]
    fn each_cuda_library_is_understood_when_it_runs_out_of_memory() {
        use candle_core::cuda::WrapErr;
        use candle_core::cuda::cudarc::{cublas, curand, driver};

        let failures: [candle_core::Result<()>; 3] = [
            driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY.result().w(),
            cublas::sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED.result().w(),
            curand::sys::curandStatus_t::CURAND_STATUS_ALLOCATION_FAILED.result().w(),
        ];
        assert!(failures.into_iter().all(|failure| matches!(failure.unwrap_err().into(), Error::OutOfMemory)));
    }
}
