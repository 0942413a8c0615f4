//! Runs `analyze` on invented files with a classifier whose every answer is known.

mod accounting;
mod alerts;
mod browser;
mod collection;
mod findings;
mod issues;
mod outputs;
mod page;
mod support;
mod tagger;
