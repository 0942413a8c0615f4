//! `/v1/analyze`: all that `haoping predict` says of a text.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Shared, openapi};
use crate::body;
use crate::failure::Failure;

const EXAMPLE: &str = r#"{"texts": ["物流很快，但是安装师傅乱收费"], "explain": true}"#;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"texts": ["物流很快，但是安装师傅乱收费"], "explain": true})))]
pub struct AnalyzeRequest {
    /// Null counts as an empty text.
    texts: Vec<Option<String>>,
    /// Also give the words that drove each verdict, which takes up to 60 times as long.
    #[serde(default)]
    explain: bool,
}

#[derive(Serialize)]
struct Results<T> {
    results: Vec<T>,
}

/// The verdict, aspects, alerts and explanation of each text.
#[utoipa::path(post, path = "/v1/analyze", request_body = AnalyzeRequest, responses(
    (status = 200, description = "One result for each text, in order", body = openapi::AnalyzeResponse),
    (status = "4XX", description = "The request was refused", body = Failure),
))]
pub async fn analyze(State(app): Shared, body: Body) -> Result<Response, Failure> {
    let request: AnalyzeRequest = body::json(body, app.config.timeout, EXAMPLE).await?;
    let texts = request.texts.into_iter().map(Option::unwrap_or_default).collect();
    let predictions = app.scorer.score(texts, request.explain).await?;
    let results = predictions.iter().map(|prediction| prediction.json(app.scorer.model().labels())).collect();
    Ok(Json(Results { results }).into_response())
}
