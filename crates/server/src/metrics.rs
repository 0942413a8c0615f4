//! Counts for Prometheus, named after those of text-embeddings-inference.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub struct Metrics {
    registry: Registry,
    requests: Counter,
    successes: Counter,
    failures: Family<[(&'static str, u16); 1], Counter>,
    seconds: Histogram,
    pub queue: QueueMetrics,
}

#[derive(Clone)]
pub struct QueueMetrics {
    pub waiting: Gauge,
    pub batch_texts: Histogram,
    pub batch_tokens: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let doubling = |first, count| Histogram::new(exponential_buckets(first, 2.0, count));
        let mut registry = Registry::with_prefix("te");
        let all = &mut registry;
        Self {
            requests: add(all, "request_count", "POST requests", Counter::default()),
            successes: add(all, "request_success", "Those answered with 200", Counter::default()),
            failures: add(all, "request_failure", "Those refused, by status", Family::default()),
            seconds: add(all, "request_duration", "Seconds until a 200 began", doubling(0.000_25, 18)),
            queue: QueueMetrics {
                waiting: add(all, "queue_size", "Requests that wait for the model", Gauge::default()),
                batch_texts: add(all, "batch_next_size", "Texts in a batch", doubling(1.0, 13)),
                batch_tokens: add(all, "batch_next_tokens", "Estimated tokens in a batch", doubling(16.0, 17)),
            },
            registry,
        }
    }
}

impl Metrics {
    pub fn record(&self, status: StatusCode, taken: Duration) {
        self.requests.inc();
        if status.is_success() {
            self.successes.inc();
            self.seconds.observe(taken.as_secs_f64());
        } else {
            self.failures.get_or_create(&[("status", status.as_u16())]).inc();
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
