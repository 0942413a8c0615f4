//! The page for people, which is three files inside the binary.

use axum::http::header;
use axum::response::{Html, IntoResponse};

/// Nothing may come from outside. Inline code is allowed for the report, whose frame inherits this policy.
const POLICY: &str = "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; \
                      connect-src 'self'; img-src data:; frame-src blob:; base-uri 'none'; form-action 'none'";

pub async fn html() -> impl IntoResponse {
    let headers = [(header::CONTENT_SECURITY_POLICY, POLICY), (header::X_FRAME_OPTIONS, "DENY")];
    (headers, Html(include_str!("../../assets/page.html")))
}

pub async fn style() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("../../assets/page.css"))
}

pub async fn script() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], include_str!("../../assets/page.js"))
}
