//! Tuned CPU loops over slices. Matrices are row-major, and each backward pass stands after its forward.
//!
//! Shapes in comments: N tokens, D width, H hidden size, L length of one sequence.
//!
//! Work is split in ways that never change the order of a sum, so no result depends on the thread
//! count. Mismatched shapes are the caller's bug, and panic.

mod activation;
pub mod adamw;
mod arena;
pub mod attention;
mod curves;
mod dropout;
pub mod instance_norm;
pub mod lstm;
mod matrix;
pub mod norm;
#[allow(unsafe_code)]
mod pages;
mod product;
pub mod softmax;
pub mod vector;
pub mod word2vec;

pub use activation::Activation;
pub use arena::{Arena, Buffer};
pub use dropout::Dropout;
pub use matrix::{Matrix, split_rows};
pub use product::{Finish, Kernels, Multiplier, Packed, Precision, Product};
