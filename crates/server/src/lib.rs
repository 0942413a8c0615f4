//! One model behind HTTP: text-embeddings-inference's protocol, `/v1/analyze`, reports on uploads, and a page.
//!
//! ```
//! use haoping::{LoadOptions, Model};
//! use haoping_server::{Config, Listener};
//!
//! let listener = Listener::bind(Config { port: 0, ..Config::default() })?;
//! let load = || Model::builtin(&LoadOptions::default());
//! let server = listener.start([load()?, load()?])?;
//! println!("http://{}", server.address());
//! server.stop();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod body;
mod config;
mod failure;
mod guard;
pub mod limits;
mod listener;
mod metrics;
mod queue;
mod routes;
mod scorer;

pub use config::{Access, Config, Error};
pub use listener::{Listener, Server};
