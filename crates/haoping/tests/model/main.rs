//! The library as its users call it.

mod architectures;
mod builtin;
mod checkpoints;
mod comparing;
mod explaining;
mod prediction;
mod support;
mod teaching;
mod training;
