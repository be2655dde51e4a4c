//! JSON lines: one object to a line.

use std::borrow::Cow;
use std::fmt;

use memchr::memchr_iter;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::csv::Malformed;
use crate::profile::infer;
use crate::profile::request::position;
use crate::spark::value::KeyType;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members, with their values unparsed.
pub struct Object<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut members = Vec::with_capacity(16);
                while let Some((Text(name), value)) = map.next_entry()? {
                    members.push((name, value));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}

impl<'a> Object<'a> {
    /// The member called `name`, or for `a.b` the member `b` of the object `a`.
    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        let own = |name| position(name, self.0.iter().map(|(name, _)| &name[..])).map(|at| self.0[at].1);
        own(name).or_else(|| {
            let (outer, inner) = name.split_once('.')?;
            serde_json::from_str::<Object>(own(outer)?.get()).ok()?.get(inner)
        })
    }
}

/// The text of a value other than `null`, and the type that Spark infers for it. A list or an object stays JSON.
pub fn scalar(value: &RawValue) -> Option<(Cow<'_, str>, KeyType)> {
    let json = value.get();
    Some(match json.as_bytes() {
        b"null" => return None,
        [b'"', ..] => (serde_json::from_str(json).map_or(json.into(), |Text(text)| text), KeyType::String),
        _ => match infer::narrowest(json.as_bytes()) {
            KeyType::Int => (json.into(), KeyType::Long),
            kind => (json.into(), kind),
        },
    })
}

/// Each line that is not blank, with its offset. `text` ends with a line end.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = 0;
    let lines = memchr_iter(b'\n', text).map(move |end| {
        let start = std::mem::replace(&mut start, end + 1);
        (start, &text[start..end])
    });
    lines.filter(|(_, line)| !line.trim_ascii().is_empty())
}

pub fn object(offset: usize, line: &[u8]) -> Result<Object<'_>, Malformed> {
    serde_json::from_slice(line).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        Malformed(offset, format!("a line must be one whole JSON object: {cause}"))
    })
}
