//! `/predict`, as text-embeddings-inference has it.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use haoping::{Prediction, Status};
use haoping_text::MAX_CHARS;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Shared;
use crate::body;
use crate::failure::{Failure, Kind};

const EXAMPLE: &str = r#"{"inputs": "制冷很快"} or, for a batch, {"inputs": [["制冷很快"], ["噪音太大"]]}"#;

#[derive(Deserialize, ToSchema)]
#[schema(examples(json!({"inputs": [["制冷很快"], ["噪音太大"]]})))]
pub struct PredictRequest {
    inputs: Inputs,
    /// Cut a text that is past the limit on characters, instead of refusing it.
    truncate: Option<bool>,
    /// `Right`, or `Left` to keep the end.
    truncation_direction: Option<String>,
    /// Give log-probabilities, which are the logits less a constant.
    raw_scores: Option<bool>,
    parameters: Option<Parameters>,
}

/// `"a"` and `["a"]` are one text, and `[["a"], ["b"]]` is a batch. `["a", "b"]` would be a pair, and is refused.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "`inputs` must be a text, or a list of lists that hold one text each")]
enum Inputs {
    Text(String),
    Flat(Vec<String>),
    Batch(Vec<Vec<String>>),
}

/// Sent by `huggingface_hub`. With it, even one text is answered as a batch, which that client expects.
#[derive(Deserialize, ToSchema)]
struct Parameters {
    /// Give only this many labels.
    top_k: Option<usize>,
    function_to_apply: Option<Function>,
}

/// `none` is the same as `raw_scores`.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Function {
    Softmax,
    None,
}

/// Labels, the likeliest first. In a batch, a text that is empty or a platform's placeholder has none.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum PredictResponse<'a> {
    Text(Vec<Ranked<'a>>),
    Batch(Vec<Vec<Ranked<'a>>>),
}

#[derive(Serialize, ToSchema)]
struct Ranked<'a> {
    label: &'a str,
    score: f32,
}

/// Labels and scores, in the protocol of text-embeddings-inference.
#[utoipa::path(post, path = "/predict", request_body = PredictRequest, responses(
    (status = 200, description = "The labels of each text", body = PredictResponse),
    (status = "4XX", description = "The request was refused", body = Failure),
))]
pub async fn predict(State(app): Shared, body: Body) -> Result<Response, Failure> {
    let request: PredictRequest = body::json(body, app.config.timeout, EXAMPLE).await?;
    let is_batch = matches!(request.inputs, Inputs::Batch(_));
    let mut texts = request.inputs.texts()?;
    let keep_end = request.truncation_direction.is_some_and(|side| side.eq_ignore_ascii_case("left"));
    for (number, text) in (1..).zip(&mut texts) {
        let excess = text.chars().count().saturating_sub(MAX_CHARS);
        if excess > 0 && request.truncate != Some(true) {
            let message = format!(r#"text {number} is over {MAX_CHARS} characters; add "truncate": true to cut it"#);
            return Err(Kind::Validation.because(message));
        } else if excess > 0 {
            *text = text.chars().skip(if keep_end { excess } else { 0 }).take(MAX_CHARS).collect();
        }
    }

    let predictions = app.scorer.score(texts, false).await?;
    if !is_batch {
        require_scores(&predictions[0])?;
    }
    let parameters = request.parameters.as_ref();
    let raw = request.raw_scores == Some(true)
        || parameters.is_some_and(|given| given.function_to_apply == Some(Function::None));
    let kept = parameters.and_then(|given| given.top_k).unwrap_or(usize::MAX);
    let rank = |prediction| rank(app.scorer.model().labels(), prediction, raw, kept);
    let response = if is_batch || parameters.is_some() {
        PredictResponse::Batch(predictions.iter().map(rank).collect())
    } else {
        PredictResponse::Text(rank(&predictions[0]))
    };
    Ok(Json(response).into_response())
}

impl Inputs {
    fn texts(self) -> Result<Vec<String>, Failure> {
        let only = |mut texts: Vec<String>| match texts.len() {
            0 => Err(Kind::Empty.because("`inputs` holds an empty list")),
            1 => Ok(texts.remove(0)),
            _ => Err(Kind::Validation.because(
                "this protocol reads [\"a\", \"b\"] as one pair of texts, and haoping scores single texts; \
                 write a batch as {\"inputs\": [[\"a\"], [\"b\"]]}",
            )),
        };
        match self {
            Self::Text(text) => Ok(vec![text]),
            Self::Flat(texts) => Ok(vec![only(texts)?]),
            Self::Batch(batch) => batch.into_iter().map(only).collect(),
        }
    }
}

fn require_scores(prediction: &Prediction) -> Result<(), Failure> {
    match prediction.status {
        Status::Ok => Ok(()),
        Status::Empty => Err(Kind::Empty.because("the text is empty")),
        other => Err(Kind::Validation.because(format!(
            "the text has no scores, because its status is {}; /v1/analyze answers for any text",
            other.as_str()
        ))),
    }
}

fn rank<'a>(labels: &'a [String], prediction: &Prediction, raw: bool, kept: usize) -> Vec<Ranked<'a>> {
    // JSON has no minus infinity.
    let shown = |score: f32| if raw { score.max(f32::MIN_POSITIVE).ln() } else { score };
    let mut ranked: Vec<_> =
        labels.iter().zip(&prediction.scores).map(|(label, &score)| Ranked { label, score: shown(score) }).collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranked.truncate(kept);
    ranked
}
