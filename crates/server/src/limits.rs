//! The sizes past which a request is refused.

use std::num::NonZeroUsize;

pub(crate) const MEGABYTE: usize = 1 << 20;

/// Bytes in a JSON request.
pub const BODY_BYTES: usize = 2 * MEGABYTE;
/// Texts in one request.
pub const TEXTS: usize = 1024;
/// Characters in all the texts of a request for explanations: one review of the greatest length.
pub const EXPLAINED_CHARS: usize = haoping_text::MAX_CHARS;
/// Bytes in all the files of an upload.
pub const UPLOAD_BYTES: usize = 100 * MEGABYTE;
/// Files in an upload.
pub const UPLOAD_FILES: usize = 1000;
/// Uploads that are received or analysed at one time.
pub const UPLOADS: usize = 2;
/// Open connections. Further ones wait to be accepted.
pub const CONNECTIONS: usize = 2048;
/// The least mean rate of a body, once it has used up the timeout.
pub const BYTES_PER_SECOND: usize = 32 * 1024;
/// Small requests that may wait, unless [`Config::queue`](crate::Config::queue) says otherwise.
pub const QUEUE: NonZeroUsize = NonZeroUsize::new(512).expect("it is not zero");
