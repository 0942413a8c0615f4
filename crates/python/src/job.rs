//! Work on a thread of its own, while the calling thread waits without the GIL and hears Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::failure::Result;

const SIGNAL_CHECK_GAP: Duration = Duration::from_millis(50);
/// How far a job may run ahead of Python.
const MESSAGES_IN_FLIGHT: usize = 4;

enum Message {
    Results(Vec<u8>),
    /// With the name of a logger's method.
    Log(&'static str, String),
    Ended,
}

/// A job's line to the Python thread that waits for it.
pub struct Caller {
    messages: SyncSender<Message>,
    gave_up: Arc<AtomicBool>,
}

impl Caller {
    pub fn gave_up(&self) -> bool {
        self.gave_up.load(Ordering::Relaxed)
    }

    /// Leaves the job from within a progress callback. Drafts are removed on the way out, as after an error.
    pub fn leave_if_given_up(&self) {
        if self.gave_up() {
            resume_unwind(Box::new(()));
        }
    }

    pub fn deliver(&self, results: Vec<u8>) {
        self.send(Message::Results(results));
    }

    pub fn inform(&self, message: String) {
        self.send(Message::Log("info", message));
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.send(Message::Log("warning", message.into()));
    }

    /// A caller who has left needs no news.
    fn send(&self, message: Message) {
        let _ = self.messages.send(message);
    }
}

pub fn run<T: Send + 'static>(py: Python, work: impl FnOnce(&Caller) -> Result<T> + Send + 'static) -> PyResult<T> {
    run_delivering(py, work, |_| Ok(()))
}

/// Hands `receive` what the job delivers, while the job goes on. The first exception, as from Ctrl-C, asks the
/// job to stop and is raised once it has. A second is raised at once.
pub fn run_delivering<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Caller) -> Result<T> + Send + 'static,
    mut receive: impl FnMut(Bound<PyBytes>) -> PyResult<()>,
) -> PyResult<T> {
    let (messages, mut inbox) = mpsc::sync_channel(MESSAGES_IN_FLIGHT);
    let gave_up = Arc::new(AtomicBool::new(false));
    let caller = Caller { messages, gave_up: gave_up.clone() };
    let worker = std::thread::Builder::new().name("haoping-job".into()).spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&caller)));
        caller.send(Message::Ended);
        outcome
    })?;
    let mut raised = None;
    loop {
        let inbox = &mut inbox;
        let handled = match py.detach(move || inbox.recv_timeout(SIGNAL_CHECK_GAP)) {
            Ok(Message::Ended) => break,
            Ok(Message::Results(results)) if raised.is_none() => receive(PyBytes::new(py, &results)),
            Ok(Message::Log(level, message)) => log(py, level, message),
            _ => Ok(()),
        };
        if let Err(error) = handled.and_then(|()| py.check_signals()) {
            if gave_up.swap(true, Ordering::Relaxed) {
                return Err(error);
            }
            raised = Some(error);
        }
    }
    match (raised, worker.join().flatten()) {
        (Some(error), _) => Err(error),
        (None, Ok(outcome)) => outcome.map_err(|failure| failure.0),
        (None, Err(_)) => Err(PyRuntimeError::new_err("haoping met a fault of its own; standard error has the place")),
    }
}

fn log(py: Python, level: &str, message: String) -> PyResult<()> {
    py.import("logging")?.call_method1("getLogger", ("haoping",))?.call_method1(level, (message,)).map(drop)
}
