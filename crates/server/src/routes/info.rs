//! What the server says of itself.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use haoping::Polarity;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use crate::limits;
use crate::queue::BATCH_TOKENS;

#[derive(Serialize, ToSchema)]
pub struct Info {
    model_id: String,
    /// The SHA-256 of the weights file.
    model_sha: String,
    model_type: ModelType,
    /// `positive`, `neutral` or `negative` for each label that means one of them.
    polarities: BTreeMap<String, &'static str>,
    /// What the model finds, with names to show.
    aspects: Vec<AspectNames>,
    /// Small requests that may wait.
    max_concurrent_requests: usize,
    /// Characters in a text.
    max_input_length: usize,
    max_batch_tokens: usize,
    /// Texts in a request.
    max_client_batch_size: usize,
    max_body_bytes: usize,
    max_upload_bytes: usize,
    max_upload_files: usize,
    auto_truncate: bool,
    version: &'static str,
}

#[derive(Serialize, ToSchema)]
struct ModelType {
    classifier: Classifier,
}

#[derive(Serialize, ToSchema)]
struct Classifier {
    id2label: BTreeMap<String, String>,
    label2id: BTreeMap<String, usize>,
}

#[derive(Serialize, ToSchema)]
struct AspectNames {
    #[serde(flatten)]
    names: Names,
    issues: Vec<Names>,
}

#[derive(Serialize, ToSchema)]
struct Names {
    id: String,
    chinese: String,
    english: String,
}

impl Names {
    fn new(id: &str, chinese: &str, english: &str) -> Self {
        Self { id: id.into(), chinese: chinese.into(), english: english.into() }
    }
}

/// The model, its labels and aspects, and the limits.
#[utoipa::path(get, path = "/info", responses((status = 200, description = "The model and the limits", body = Info)))]
pub async fn info(State(app): Shared) -> Json<Info> {
    let model = app.scorer.model();
    let labels = || model.labels().iter().cloned();
    let id2label = labels().enumerate().map(|(id, label)| (id.to_string(), label)).collect();
    let polarity = |label: String| Polarity::of_label(&label).map(|polarity| (label, polarity.as_str()));
    let aspects = model.taxonomy().aspects.iter().map(|aspect| AspectNames {
        names: Names::new(&aspect.id, &aspect.chinese, &aspect.english),
        issues: aspect.issues.iter().map(|issue| Names::new(&issue.id, &issue.chinese, &issue.english)).collect(),
    });
    Json(Info {
        model_id: model.info().name.clone(),
        model_sha: model.info().hash.clone(),
        model_type: ModelType { classifier: Classifier { id2label, label2id: labels().zip(0..).collect() } },
        polarities: labels().filter_map(polarity).collect(),
        aspects: aspects.collect(),
        max_concurrent_requests: app.config.queue.get(),
        max_input_length: haoping_text::MAX_CHARS,
        max_batch_tokens: BATCH_TOKENS,
        max_client_batch_size: limits::TEXTS,
        max_body_bytes: limits::BODY_BYTES,
        max_upload_bytes: limits::UPLOAD_BYTES,
        max_upload_files: limits::UPLOAD_FILES,
        auto_truncate: false,
        version: env!("CARGO_PKG_VERSION"),
    })
}

/// Answers once the model has loaded and scored a text.
#[utoipa::path(get, path = "/health", security(()), responses((status = 200, description = "Ready")))]
pub async fn health() {}

/// Counts and timings for Prometheus.
#[utoipa::path(get, path = "/metrics", responses(
    (status = 200, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text"),
))]
pub async fn metrics(State(app): Shared) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.text())
}
