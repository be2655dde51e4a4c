//! Reads a task event in the exact form that Spark 2 and later write for a task that starts or succeeds, several times
//! as fast as a general JSON parser. On any other text it gives up, and the general parser decides.

use super::{Info, Line, Metrics, Reason, ShuffleRead, Transfer, keeps};
use crate::eventlog::event::Count;
use crate::eventlog::query::AccumulatorId;

/// Two long stretches that are nearly always zeros, and are then passed over in one comparison.
const NO_PEAKS: &str = concat!(
    r#","Task Executor Metrics":{"JVMHeapMemory":0,"JVMOffHeapMemory":0,"OnHeapExecutionMemory":0,"#,
    r#""OffHeapExecutionMemory":0,"OnHeapStorageMemory":0,"OffHeapStorageMemory":0,"OnHeapUnifiedMemory":0,"#,
    r#""OffHeapUnifiedMemory":0,"DirectPoolMemory":0,"MappedPoolMemory":0,"ProcessTreeJVMVMemory":0,"#,
    r#""ProcessTreeJVMRSSMemory":0,"ProcessTreePythonVMemory":0,"ProcessTreePythonRSSMemory":0,"#,
    r#""ProcessTreeOtherVMemory":0,"ProcessTreeOtherRSSMemory":0,"MinorGCCount":0,"MinorGCTime":0,"#,
    r#""MajorGCCount":0,"MajorGCTime":0"#,
);
const NO_PUSH: &str = concat!(
    r#","Push Based Shuffle":{"Corrupt Merged Block Chunks":0,"Merged Fetch Fallback Count":0,"#,
    r#""Merged Remote Blocks Fetched":0,"Merged Local Blocks Fetched":0,"Merged Remote Chunks Fetched":0,"#,
    r#""Merged Local Chunks Fetched":0,"Merged Remote Bytes Read":0,"Merged Local Bytes Read":0,"#,
    r#""Merged Remote Requests Duration":0}"#,
);

/// The text that is still to be read.
struct Cursor<'a>(&'a [u8]);

pub(super) fn parse(line: &str) -> Option<Line<'_>> {
    let mut text = Cursor(line.as_bytes());
    let has_ended = text.eat(br#"{"Event":"SparkListenerTaskEnd""#);
    if !has_ended {
        text.expect(br#"{"Event":"SparkListenerTaskStart""#)?;
    }
    let (stage, attempt) = (text.field(br#","Stage ID":"#)?, text.field(br#","Stage Attempt ID":"#)?);
    if has_ended {
        text.seek(br#","Task End Reason":{"Reason":"Success"}"#)?;
    }
    let reason = has_ended.then(|| Reason { name: "Success".into(), class: None });
    let info = text.info(line)?;
    let metrics = if has_ended { Some(text.metrics()?) } else { None };
    (text.0 == b"}").then_some(Line { stage, attempt, reason, info, metrics })
}

impl<'a> Cursor<'a> {
    fn info(&mut self, line: &'a str) -> Option<Info<'a>> {
        let next_text = |text: &mut Self| {
            let start = line.len() - text.0.len() + 1;
            line.get(start..start + text.string()?.len())
        };
        let info = Info {
            id: self.field(br#","Task Info":{"Task ID":"#)?,
            index: self.field(br#","Index":"#)?,
            start: self.field(br#","Launch Time":"#)?,
            executor: self.seek(br#","Executor ID":"#).and_then(|()| next_text(self))?.into(),
            host: self.seek(br#","Host":"#).and_then(|()| next_text(self))?.into(),
            speculative: self.seek(br#","Speculative":"#).and_then(|()| self.flag())?,
            end: self.field(br#","Finish Time":"#)?,
            accumulators: self.accumulators()?,
        };
        self.close().map(|()| info)
    }

    fn accumulators(&mut self) -> Option<Vec<(AccumulatorId, u64)>> {
        self.seek(br#","Accumulables":["#)?;
        let mut kept = Vec::new();
        let mut more = !self.eat(b"]");
        while more {
            let id = self.field(br#"{"ID":"#)?;
            let name = self.expect(br#","Name":"#).and_then(|()| self.string())?;
            self.expect(br#","Update":"#)?;
            if !name.starts_with(b"internal.") && keeps(str::from_utf8(name).ok()?) {
                let quoted = self.eat(b"\"");
                kept.push((id, self.number()?));
                (!quoted || self.eat(b"\"")).then_some(())?;
            } else {
                self.skip_value()?;
            }
            self.expect(br#","Value":"#).and_then(|()| self.skip_value())?;
            self.eat(br#","Internal":true,"Count Failed Values":true"#);
            self.eat(br#","Metadata":"sql""#);
            self.close()?;
            more = self.eat(b",");
            (more || self.eat(b"]")).then_some(())?;
        }
        Some(kept)
    }

    fn metrics(&mut self) -> Option<Metrics> {
        if self.eat(NO_PEAKS.as_bytes()) {
            self.close()?;
        }
        let metrics = Metrics {
            deserialize_ms: self.count(br#","Task Metrics":{"Executor Deserialize Time":"#)?,
            run_ms: self.count(br#","Executor Run Time":"#)?,
            cpu_ns: self.count(br#","Executor CPU Time":"#)?,
            gc_ms: self.count(br#","JVM GC Time":"#)?,
            memory_spill: self.count(br#","Memory Bytes Spilled":"#)?,
            disk_spill: self.count(br#","Disk Bytes Spilled":"#)?,
            read: ShuffleRead {
                remote_blocks: self.count(br#","Shuffle Read Metrics":{"Remote Blocks Fetched":"#)?,
                local_blocks: self.count(br#","Local Blocks Fetched":"#)?,
                wait_ms: self.count(br#","Fetch Wait Time":"#)?,
                remote_bytes: self.count(br#","Remote Bytes Read":"#)?,
                local_bytes: self.count(br#","Local Bytes Read":"#)?,
                rows: self.count(br#","Total Records Read":"#).filter(|_| self.close_shuffle_read().is_some())?,
            },
            write: Transfer {
                bytes: self.count(br#","Shuffle Write Metrics":{"Shuffle Bytes Written":"#)?,
                time_ns: self.count(br#","Shuffle Write Time":"#)?,
                rows: self.last_count(br#","Shuffle Records Written":"#)?,
            },
            input: Transfer {
                bytes: self.count(br#","Input Metrics":{"Bytes Read":"#)?,
                rows: self.last_count(br#","Records Read":"#)?,
                time_ns: Count(0),
            },
            output: Transfer {
                bytes: self.count(br#","Output Metrics":{"Bytes Written":"#)?,
                rows: self.last_count(br#","Records Written":"#)?,
                time_ns: Count(0),
            },
            blocks: self.seek(br#","Updated Blocks":[]"#).map(|()| Vec::new())?,
        };
        self.close().map(|()| metrics)
    }

    fn close_shuffle_read(&mut self) -> Option<()> {
        if self.eat(br#","Remote Requests Duration":"#) {
            self.number()?;
        }
        self.eat(NO_PUSH.as_bytes());
        self.close()
    }

    #[inline(always)]
    fn eat(&mut self, text: &[u8]) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn expect(&mut self, text: &[u8]) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// Passes over an object's other members until `text`.
    #[inline(always)]
    fn seek(&mut self, text: &[u8]) -> Option<()> {
        while !self.eat(text) {
            self.expect(b",").and_then(|()| self.skip_member())?;
        }
        Some(())
    }

    /// Passes over the rest of an object.
    #[inline(always)]
    fn close(&mut self) -> Option<()> {
        self.seek(b"}")
    }

    #[inline(always)]
    fn field<T: TryFrom<u64>>(&mut self, key: &[u8]) -> Option<T> {
        self.seek(key).and_then(|()| self.number())?.try_into().ok()
    }

    #[inline(always)]
    fn count(&mut self, key: &[u8]) -> Option<Count> {
        self.field(key).map(Count)
    }

    #[inline(always)]
    fn last_count(&mut self, key: &[u8]) -> Option<Count> {
        self.count(key).filter(|_| self.close().is_some())
    }

    fn flag(&mut self) -> Option<bool> {
        if self.eat(b"false") { Some(false) } else { self.eat(b"true").then_some(true) }
    }

    /// Up to 18 digits, which fit an `i64`.
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let (mut number, mut length) = (0u64, 0);
        while let Some(digit @ 0..=9) = self.0.get(length).map(|byte| byte.wrapping_sub(b'0')) {
            (number, length) = (number.wrapping_mul(10).wrapping_add(digit.into()), length + 1);
        }
        self.0 = &self.0[length..];
        (1..=18).contains(&length).then_some(number)
    }

    /// A string with no escape, searched for its end eight bytes at a time.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        const ONES: u64 = u64::MAX / 255;
        self.expect(b"\"")?;
        let (text, mut length) = (self.0, 0);
        loop {
            let word = u64::from_le_bytes(*text[length..].first_chunk()?);
            // The lowest set bit lies in the first byte that equals `byte`.
            let marks = |byte: u8| {
                let difference = word ^ (ONES * u64::from(byte));
                difference.wrapping_sub(ONES) & !difference & (ONES << 7)
            };
            match marks(b'"') | marks(b'\\') {
                0 => length += 8,
                found => break length += found.trailing_zeros() as usize / 8,
            }
        }
        self.0 = &text[length..];
        self.expect(b"\"").map(|()| &text[..length])
    }

    #[inline(always)]
    fn skip_key(&mut self) -> Option<()> {
        self.string().and_then(|_| self.expect(b":"))
    }

    /// A member whose value is plain, or an object of plain values.
    fn skip_member(&mut self) -> Option<()> {
        self.skip_key()?;
        if !self.eat(b"{") {
            return self.skip_value();
        }
        loop {
            self.skip_key().and_then(|()| self.skip_value())?;
            if !self.eat(b",") {
                return self.expect(b"}");
            }
        }
    }

    #[inline(always)]
    fn skip_value(&mut self) -> Option<()> {
        match self.0.first()? {
            b'"' => self.string().map(drop),
            b't' | b'f' => self.flag().map(drop),
            _ => {
                self.eat(b"-");
                self.number().map(drop)
            }
        }
    }
}
