//! Data goes to standard output, and everything else to standard error. Neither can cause a panic.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::Failure;
use crate::report::printable;

/// A reader that has seen enough, such as `head`, is no failure.
pub(super) fn print(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match render(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::Print(error)),
        _ => Ok(()),
    }
}

pub(super) fn tell(message: impl Display) {
    for line in message.to_string().lines() {
        // With standard error gone, there is nowhere left to complain.
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }
}

pub(super) fn tell_notes(notes: &[String]) {
    notes.iter().for_each(|note| tell(format_args!("note: {note}")));
}

/// Says how far long work has come, in plain lines that suit a log as well as a terminal. Quick work says nothing.
pub(super) struct Progress {
    things: &'static str,
    start: Instant,
    /// The second from which the next line may be written.
    due: AtomicU64,
}

impl Progress {
    pub fn new(things: &'static str) -> Self {
        Self { things, start: Instant::now(), due: AtomicU64::new(2) }
    }

    pub fn tell(&self, done: usize, total: Option<usize>) {
        let now = self.start.elapsed().as_secs();
        let next = |due: u64| (now >= due).then_some(now + 2 + now / 10);
        if self.due.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).is_ok() {
            let total = total.map_or(String::new(), |total| format!(" of {total}"));
            tell(format_args!("simulated {done}{total} {} in {now} s", self.things));
        }
    }
}
