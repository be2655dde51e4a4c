//! The end of a stream.

use serde::Deserialize;

use crate::eventlog::application::StreamEnd;
use crate::eventlog::names;

#[derive(Deserialize)]
struct Line {
    exception: Option<String>,
}

/// The event has no time, so that is left to fill in.
pub(super) fn parse(line: &str) -> Option<StreamEnd> {
    let Line { exception } = serde_json::from_str(line).ok()?;
    let failure = exception.as_deref().and_then(names::exception);
    Some(StreamEnd { has_failed: exception.is_some(), failure, ..StreamEnd::default() })
}
