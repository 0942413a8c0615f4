//! Runs `analyze` on invented files with a classifier whose every answer is known.

mod accounting;
mod browser;
mod collection;
mod findings;
mod outputs;
mod page;
mod support;
