//! The real binary, in scratch folders.

mod analyze;
mod predict;
mod support;
mod train;
