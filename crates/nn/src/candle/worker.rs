//! The one thread that touches a device.
//!
//! candle gives each thread a CUDA stream of its own and keeps no order between them, so tensors are
//! made, used and dropped here alone.

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use crate::{Error, Result};

/// candle walks and drops its graph by recursion, which goes deep along an LSTM. Only what is touched is paid for.
const STACK_BYTES: usize = 256 << 20;
const PANICKED: &str = "the device's thread has panicked";

type Job<T> = Box<dyn FnOnce(&mut T) + Send>;

pub(super) struct Worker<T> {
    /// `None` only while it is dropped.
    running: Option<(Sender<Job<T>>, JoinHandle<()>)>,
}

impl<T: 'static> Worker<T> {
    pub fn start(make: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let ((jobs, queue), (report, outcome)) = (mpsc::channel::<Job<T>>(), mpsc::channel());
        let work = move || match make() {
            Ok(mut state) => {
                _ = report.send(Ok(()));
                queue.iter().for_each(|job| job(&mut state));
            }
            Err(error) => _ = report.send(Err(error)),
        };
        let thread = thread::Builder::new().name("haoping-device".into()).stack_size(STACK_BYTES).spawn(work);
        let worker = Self { running: Some((jobs, thread.map_err(|cause| Error::UnusableDevice(cause.to_string()))?)) };
        outcome.recv().expect(PANICKED).map(|()| worker)
    }

    /// Waits for its turn, and for the answer.
    pub fn run<R: Send + 'static>(&self, job: impl FnOnce(&mut T) -> R + Send + 'static) -> R {
        let (reply, answer) = mpsc::channel();
        let (jobs, _) = self.running.as_ref().expect("it runs until it is dropped");
        _ = jobs.send(Box::new(move |state| _ = reply.send(job(state))));
        answer.recv().expect(PANICKED)
    }
}

impl<T> Drop for Worker<T> {
    /// The device's memory is free again by the time that the next model asks for it.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            _ = thread.join();
        }
    }
}
