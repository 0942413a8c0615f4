//! The real binary, in scratch folders.

mod analyze;
mod predict;
mod serve;
mod support;
mod train;
