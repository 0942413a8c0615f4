#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the network's settings are not valid: {0}")]
    Config(String),
    #[error("token id {id} is outside the network's vocabulary of {size}")]
    UnknownToken { id: u32, size: usize },
    #[error("a window of {tokens} tokens is longer than the network's {limit} positions")]
    WindowTooLong { tokens: usize, limit: usize },
    #[error("the device is out of memory")]
    OutOfMemory,
    #[error("the device cannot be used: {0}")]
    UnusableDevice(String),
    #[cfg(feature = "candle")]
    #[error(transparent)]
    Candle(candle_core::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
