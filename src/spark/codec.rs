//! The codecs that compress shuffle blocks (`CompressionCodec`).

/// Rows are compressed in chunks of this many bytes, each without sight of the one before.
pub const CHUNK: usize = 32 * 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Codec {
    #[default]
    Lz4,
    Snappy,
    Zstd,
}

impl Codec {
    /// The size of one chunk once compressed, with its header.
    pub fn compressed_size(self, chunk: &[u8]) -> usize {
        let (body, header) = match self {
            Self::Lz4 => (lz4::block::compress(chunk, None, false).ok(), 21),
            Self::Snappy => (snap::raw::Encoder::new().compress_vec(chunk).ok(), 4),
            Self::Zstd => (zstd::bulk::compress(chunk, 1).ok(), 0),
        };
        header + body.map_or(chunk.len(), |body| body.len().min(chunk.len()))
    }

    /// What a block with any rows pays once for its stream's header or end mark.
    pub fn stream_overhead(self) -> usize {
        match self {
            Self::Lz4 => 21,
            Self::Snappy => 16,
            Self::Zstd => 3,
        }
    }
}
