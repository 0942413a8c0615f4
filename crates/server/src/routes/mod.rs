//! What each path answers. The types of the wire live here.

mod analyze;
mod info;
mod openapi;
mod page;
mod predict;
mod report;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use haoping::Model;
use tokio::sync::Semaphore;

use crate::failure::Kind;
use crate::guard::Guard;
use crate::metrics::Metrics;
use crate::scorer::Scorer;
use crate::{Config, Error, limits};

/// What a GET may have without a key: the page must load in order to ask for one.
const PUBLIC: [&str; 5] = ["/", "/page.css", "/page.js", "/health", "/openapi.json"];

struct App {
    config: Config,
    guard: Guard,
    metrics: Metrics,
    scorer: Scorer,
    uploads: Arc<Semaphore>,
}

type Shared = State<Arc<App>>;

pub fn router(config: Config, guard: Guard, models: [Model; 2]) -> Result<Router, Error> {
    let metrics = Metrics::default();
    let scorer = Scorer::start(models, config.queue.get(), &metrics.queue)?;
    let app = Arc::new(App { config, guard, metrics, scorer, uploads: Arc::new(Semaphore::new(limits::UPLOADS)) });
    let router = Router::new()
        .route("/", get(page::html).post(predict::predict))
        .route("/page.css", get(page::style))
        .route("/page.js", get(page::script))
        .route("/predict", post(predict::predict))
        .route("/health", get(info::health))
        .route("/info", get(info::info))
        .route("/metrics", get(info::metrics))
        .route("/v1/analyze", post(analyze::analyze))
        .route("/v1/report", post(report::report))
        .route("/openapi.json", get(openapi::description))
        .fallback(async || Kind::NotFound.because("no such path; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Kind::WrongMethod.because("use the method in the Allow header"));
    Ok(router.layer(from_fn_with_state(app.clone(), admit)).with_state(app))
}

async fn admit(State(app): Shared, request: Request, next: Next) -> Response {
    let (started, is_post) = (Instant::now(), request.method() == Method::POST);
    let mut admitted = app.guard.check_site(request.headers());
    if is_post || !PUBLIC.contains(&request.uri().path()) {
        admitted = admitted.and_then(|()| app.guard.check_key(request.headers()));
    }
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    if is_post {
        app.metrics.record(response.status(), started.elapsed());
    }
    // Answers quote reviews.
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
