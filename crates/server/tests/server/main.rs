//! Real servers on loopback ports, each started by its test.

mod analyze;
#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod chromium;
mod guards;
mod predict;
mod report;
mod support;
