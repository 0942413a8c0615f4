//! What a server can be told, and why it may not start.

use std::io;
use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use haoping_table::ReadOptions;

use crate::limits;

#[derive(Clone)]
pub struct Config {
    /// An address of this machine, or a name for one.
    pub host: String,
    /// 0 takes any free port.
    pub port: u16,
    pub access: Access,
    /// Names under which a reverse proxy offers the server, to be accepted in `Host` and `Origin`.
    pub allowed_hosts: Vec<String>,
    /// Small requests that may wait. A quarter as many large ones may wait beside them.
    pub queue: NonZeroUsize,
    /// How long a client may take over its headers, or stay silent within a body or an answer.
    pub timeout: Duration,
    /// Where each report has a private folder while it is being made.
    pub scratch: PathBuf,
    /// The columns of uploads that name none themselves.
    pub read: ReadOptions,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 8080,
            access: Access::ThisMachine,
            allowed_hosts: Vec::new(),
            queue: limits::QUEUE,
            timeout: Duration::from_secs(30),
            scratch: std::env::temp_dir(),
            read: ReadOptions::default(),
        }
    }
}

/// Who may use the server.
#[derive(Clone, PartialEq, Eq)]
pub enum Access {
    /// Needs a loopback address.
    ThisMachine,
    /// Whoever sends `Authorization: Bearer KEY`.
    Key(String),
    /// Whoever can reach the address.
    Anyone,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "other machines can reach {address}, so it needs a key: set HAOPING_API_KEY or --api-key, \
         or add --no-api-key to let anyone in"
    )]
    NeedsKey { address: IpAddr },
    #[error("an API key must be one or more ASCII letters, digits or punctuation marks, with no spaces")]
    UnusableKey,
    #[error("--allow-host takes a name alone, such as reviews.example.com, and not `{name}`")]
    NotAHostName { name: String },
    #[error("cannot listen on {host}, port {port}: {cause}; choose another with --host or --port")]
    Listen { host: String, port: u16, cause: io::Error },
    #[error("cannot start the server's threads: {0}")]
    Threads(io::Error),
    #[error(transparent)]
    Model(#[from] haoping::Error),
}

impl Error {
    /// Whether the settings are wrong in themselves, on any machine.
    pub fn is_wrong_usage(&self) -> bool {
        matches!(self, Self::NeedsKey { .. } | Self::UnusableKey | Self::NotAHostName { .. })
    }
}
