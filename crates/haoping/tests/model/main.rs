//! The library as its users call it.

mod architectures;
mod checkpoints;
mod comparing;
mod prediction;
mod support;
mod training;
