//! Cuts event text into chunks of whole lines, parses them on several threads, and hands the events on in order.

use std::io::Read;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

use super::event::{self, Event};

const CHUNK: u64 = 256 << 10;
/// A longer line is dropped as broken, which bounds the memory that one line can take.
const MAX_LINE: usize = 64 << 20;
/// One thread reads and decompresses, and cannot keep more than these busy.
const MAX_WORKERS: usize = 6;
const CHUNKS_PER_WORKER: usize = 4;
/// About the most that a chunk has.
const USUAL_EVENTS: usize = 256;

struct Worker {
    chunks: Sender<Vec<u8>>,
    parsed: Receiver<(Vec<Event>, Vec<u8>)>,
}

/// Chunks go to the workers in turn and are collected in the same turn, so the order never depends on timing.
pub(super) struct Parser<F> {
    workers: Vec<Worker>,
    sent: usize,
    collected: usize,
    take: F,
}

impl<F: FnMut(Event)> Parser<F> {
    pub(super) fn new<'scope>(scope: &'scope Scope<'scope, '_>, take: F) -> Self {
        let start = |_| {
            let ((chunks, inbox), (outbox, parsed)) = (channel::<Vec<u8>>(), channel());
            scope.spawn(move || inbox.into_iter().try_for_each(|chunk| outbox.send((parse(&chunk), chunk))).is_ok());
            Worker { chunks, parsed }
        };
        let workers = (0..rayon::current_num_threads().min(MAX_WORKERS)).map(start).collect();
        Self { workers, sent: 0, collected: 0, take }
    }

    /// Reads one part to its end. Its last line needs no newline.
    pub(super) fn feed(&mut self, text: &mut dyn Read) {
        let mut chunk = Vec::new();
        loop {
            let old = chunk.len();
            chunk.reserve(CHUNK as usize);
            if text.take(CHUNK).read_to_end(&mut chunk).unwrap_or(0) == 0 {
                return self.send(chunk);
            }
            if let Some(newline) = memchr::memrchr(b'\n', &chunk[old..]) {
                let mut next = self.spare_buffer();
                next.extend(chunk.drain(old + newline + 1..));
                self.send(std::mem::replace(&mut chunk, next));
            } else if chunk.len() > MAX_LINE {
                chunk.clear();
                chunk.push(b'!');
            }
        }
    }

    pub(super) fn finish(mut self) {
        while self.collected < self.sent {
            self.collect();
        }
    }

    fn send(&mut self, chunk: Vec<u8>) {
        // A worker hangs up only by panicking, which the scope passes on.
        self.workers[self.sent % self.workers.len()].chunks.send(chunk).ok();
        self.sent += 1;
    }

    fn spare_buffer(&mut self) -> Vec<u8> {
        let is_full = self.sent - self.collected >= CHUNKS_PER_WORKER * self.workers.len();
        let mut buffer = if is_full { self.collect() } else { Vec::new() };
        buffer.clear();
        buffer.shrink_to(4 * CHUNK as usize);
        buffer
    }

    fn collect(&mut self) -> Vec<u8> {
        let (events, buffer) = self.workers[self.collected % self.workers.len()].parsed.recv().unwrap_or_default();
        self.collected += 1;
        events.into_iter().for_each(&mut self.take);
        buffer
    }
}

fn parse(chunk: &[u8]) -> Vec<Event> {
    let mut start = 0;
    let lines = memchr::memchr_iter(b'\n', chunk).chain([chunk.len()]).map(|end| {
        let line = &chunk[start..end];
        start = end + 1;
        line.trim_ascii()
    });
    let parse_line = |line| match simdutf8::basic::from_utf8(line) {
        Ok(line) => event::parse(line),
        // Old versions write the platform's own encoding.
        Err(_) => event::parse(&String::from_utf8_lossy(line)),
    };
    let mut events = Vec::with_capacity(USUAL_EVENTS);
    events.extend(lines.filter(|line| !line.is_empty()).filter_map(parse_line));
    events
}
