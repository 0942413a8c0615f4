//! The real binary, in scratch folders.

mod analyze;
mod aspects;
mod fitting_in;
mod predict;
mod serve;
mod support;
mod train;
