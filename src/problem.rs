//! What is wrong with the user's input, where, and what to try.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Bad input. Displays as a message with the file, line, excerpt and hint that are known.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem(Box<Details>);

#[derive(Debug, Clone, PartialEq)]
struct Details {
    message: String,
    hint: Option<String>,
    excerpt: Option<Excerpt>,
}

#[derive(Debug, Clone, PartialEq)]
struct Excerpt {
    file: String,
    line: usize,
    text: String,
    span: Range<usize>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), hint: None, excerpt: None }))
    }

    /// A name that is not among `known`, with the nearest of them as the hint.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let hint = match nearest(name, known.iter().copied(), 1 + name.len() / 4) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => "there is none to choose from".to_owned(),
            None => format!("choose from `{}`", known.join("`, `")),
        };
        Self::new(format!("unknown {what} `{name}`")).hint(hint)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Points at the bytes `span` of a file's `text`, unless the problem already has a place.
    pub fn at(mut self, file: &str, text: &str, span: Range<usize>) -> Self {
        const CONTEXT: usize = 200;
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |newline| start + newline);
        let from = line_start.max(text.floor_char_boundary(start.saturating_sub(CONTEXT)));
        let to = line_end.min(text.floor_char_boundary(start + CONTEXT));
        self.0.excerpt.get_or_insert_with(|| Excerpt {
            file: file.to_owned(),
            line: 1 + text[..start].matches('\n').count(),
            text: text[from..to].to_owned(),
            span: start - from..text.floor_char_boundary(span.end).clamp(start, to) - from,
        });
        self
    }

    /// Says which flag or file the problem came from.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.0.message));
        if let Some(at) = &self.0.excerpt {
            let mark = AnnotationKind::Primary.span(at.span.clone());
            group = group.element(Snippet::source(&at.text).path(&at.file).line_start(at.line).annotation(mark));
        }
        if let Some(hint) = &self.0.hint {
            group = group.element(Level::HELP.message(hint));
        }
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

impl std::error::Error for Problem {}

/// The candidate closest to `name`, ignoring case, if it is at most `edits` away.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>, edits: usize) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= edits)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .min_by_key(|&(distance, _)| distance)
        .and_then(|(distance, candidate)| (distance <= edits).then_some(candidate))
}
