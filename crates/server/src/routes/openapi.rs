//! `/openapi.json`, with the shapes of what the library writes and of an upload. A test holds answers to them.

#![expect(dead_code, reason = "these types only describe JSON and forms that are made elsewhere")]

use std::collections::BTreeMap;

use axum::Json;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, ToSchema};

use super::{analyze, info, predict, report};

#[derive(OpenApi)]
#[openapi(
    info(title = "haoping", description = "Sentiment analysis of Chinese e-commerce reviews"),
    paths(analyze::analyze, report::report, predict::predict, info::info, info::health, info::metrics),
    security((), ("key" = [])),
)]
struct Api;

pub async fn description() -> Json<utoipa::openapi::OpenApi> {
    let mut api = Api::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("key", bearer);
    Json(api)
}

#[derive(ToSchema)]
pub struct AnalyzeResponse {
    results: Vec<Analysis>,
}

#[derive(ToSchema)]
struct Analysis {
    status: Status,
    /// The likeliest label. Null unless the status is `ok`.
    label: Option<String>,
    /// Each label's probability. Null unless the status is `ok`.
    scores: Option<BTreeMap<String, f32>>,
    aspects: Vec<Mention>,
    alerts: Vec<Alert>,
    /// Only where it was asked for.
    explanation: Option<Vec<Mark>>,
}

#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
enum Status {
    Ok,
    Empty,
    Placeholder,
    TooLong,
}

/// An opinion of one aspect. Offsets count Unicode code points, and `end` is excluded.
#[derive(ToSchema)]
struct Mention {
    /// An id among the `aspects` of `/info`.
    aspect: String,
    polarity: Polarity,
    /// The id of one of that aspect's issues.
    issue: Option<String>,
    start: usize,
    end: usize,
    text: String,
}

#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
enum Polarity {
    Positive,
    Neutral,
    Negative,
}

/// Words that call for someone's attention at once.
#[derive(ToSchema)]
struct Alert {
    kind: AlertKind,
    start: usize,
    end: usize,
    text: String,
}

#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
enum AlertKind {
    Danger,
    Legal,
}

/// A word that drove the verdict.
#[derive(ToSchema)]
struct Mark {
    start: usize,
    end: usize,
    text: String,
    /// How far the verdict's log-odds fall without it.
    weight: f32,
}

#[derive(ToSchema)]
#[schema(value_type = String, content_media_type = "application/octet-stream")]
struct ReviewFile(Vec<u8>);

/// Files, and the options of `haoping analyze` that go by the same names.
#[derive(ToSchema)]
pub struct ReportForm {
    file: Vec<ReviewFile>,
    /// `zh` or `en`.
    lang: Option<String>,
    since: Option<String>,
    until: Option<String>,
    product: Option<Vec<String>>,
    /// `auto`, `together` or `by-rating`.
    collected: Option<String>,
    text_column: Option<String>,
    stars_column: Option<String>,
    date_column: Option<String>,
    product_column: Option<String>,
    id_column: Option<String>,
}
