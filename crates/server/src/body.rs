//! Request bodies, held to a size and a pace.

use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures_util::{Stream, StreamExt, stream};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use crate::failure::{Failure, Kind};
use crate::limits::{BODY_BYTES, BYTES_PER_SECOND, MEGABYTE};

/// Fails before the first chunk where `Content-Length` is already past `limit`.
pub fn chunks(body: Body, limit: usize, timeout: Duration) -> impl Stream<Item = Result<Bytes, Failure>> {
    let (announced, started) = (body.size_hint().lower(), Instant::now());
    let check_size = move |bytes: u64| {
        if bytes <= limit as u64 {
            return Ok(());
        }
        Err(Kind::TooLarge.because(format!("the body is over the limit of {} MB; send it in parts", limit / MEGABYTE)))
    };
    stream::try_unfold((body.into_data_stream(), 0), move |(mut rest, received): (_, u64)| async move {
        check_size(announced)?;
        let earned = Duration::from_secs(received / BYTES_PER_SECOND as u64);
        let next = timeout_at(Instant::now().min(started + earned) + timeout, rest.next()).await;
        let next = next.map_err(|_| Kind::Timeout.because("the body stopped coming, or came too slowly"))?;
        let chunk = next.transpose().map_err(|cause| Kind::Validation.because(cause))?;
        let Some(chunk) = chunk else { return Ok(None) };
        let received = received + chunk.len() as u64;
        check_size(received)?;
        Ok(Some((chunk, (rest, received))))
    })
}

/// `example` is shown to a client whose body has another shape.
pub async fn json<T: DeserializeOwned>(body: Body, timeout: Duration, example: &str) -> Result<T, Failure> {
    let mut chunks = pin!(chunks(body, BODY_BYTES, timeout));
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk?);
    }
    let advise = |cause| Kind::Validation.because(format!("{cause}; send JSON in UTF-8, such as {example}"));
    // Windows tools save JSON with a byte order mark.
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(advise)
}
