//! Why a request was refused, in the shape of text-embeddings-inference's errors.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    /// The cause, and how to mend it.
    error: String,
    error_type: Kind,
    /// For a file that cannot be analysed: what to do on the page, in Chinese.
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = ErrorType)]
pub enum Kind {
    Empty,
    Unauthorized,
    Forbidden,
    NotFound,
    WrongMethod,
    Timeout,
    TooLarge,
    Validation,
    Backend,
    Overloaded,
}

impl Kind {
    pub fn because(self, message: impl ToString) -> Failure {
        Failure { error: message.to_string(), error_type: self, advice: None }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::Empty => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Validation => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Backend => StatusCode::FAILED_DEPENDENCY,
            Self::Overloaded => StatusCode::TOO_MANY_REQUESTS,
        }
    }
}

impl Failure {
    pub fn with_advice(self, advice: Option<String>) -> Self {
        Self { advice, ..self }
    }

    /// The thread that had the work panicked.
    pub fn crashed() -> Self {
        Kind::Backend.because("haoping failed on this request, which is a fault of its own")
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let hint = match self.error_type {
            Kind::Unauthorized => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            Kind::Overloaded => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (self.error_type.status(), hint, Json(self)).into_response()
    }
}
