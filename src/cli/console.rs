//! Data goes to standard output, and everything else to standard error. Neither can cause a panic.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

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
