//! One file of a zip archive, compressed in blocks that need not be made in order.

use std::io::{self, BufReader, Read, Seek, Write};

use crc32fast::Hasher;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use tempfile::SpooledTempFile;
use zip::ZipWriter;

/// The default level takes several times as long.
const LEVEL: Compression = Compression::new(2);
/// More goes to a temporary file.
const BYTES_IN_MEMORY: usize = 8 << 20;
/// An empty block that is marked as the last.
const END_OF_STREAM: [u8; 2] = [3, 0];

/// Deflate's blocks for some text. They end on a byte and refer to nothing before them, so they can follow any others.
pub struct Block {
    bytes: Vec<u8>,
    text_bytes: u64,
    checksum: Hasher,
}

impl Block {
    pub fn new(text: &str) -> io::Result<Self> {
        let (mut encoder, mut checksum) = (DeflateEncoder::new(Vec::new(), LEVEL), Hasher::new());
        encoder.write_all(text.as_bytes())?;
        encoder.flush()?;
        checksum.update(text.as_bytes());
        Ok(Self { bytes: std::mem::take(encoder.get_mut()), text_bytes: text.len() as u64, checksum })
    }
}

pub struct Deflated {
    blocks: SpooledTempFile,
    text_bytes: u64,
    checksum: Hasher,
}

impl Deflated {
    pub fn new() -> Self {
        Self { blocks: SpooledTempFile::new(BYTES_IN_MEMORY), text_bytes: 0, checksum: Hasher::new() }
    }

    pub fn push(&mut self, block: &Block) -> io::Result<()> {
        self.text_bytes += block.text_bytes;
        self.checksum.combine(&block.checksum);
        self.blocks.write_all(&block.bytes)
    }

    /// Adds the file `path`, which holds `head`, the blocks and `tail`.
    pub fn add_to(
        mut self,
        archive: &mut ZipWriter<impl Write + Seek>,
        path: &str,
        head: &str,
        tail: &str,
    ) -> io::Result<()> {
        let Block { bytes: head, text_bytes, mut checksum } = Block::new(head)?;
        self.push(&Block::new(tail)?)?;
        self.blocks.write_all(&END_OF_STREAM)?;
        checksum.combine(&self.checksum);
        let sizes = [text_bytes + self.text_bytes, head.len() as u64 + self.blocks.stream_position()?];
        self.blocks.rewind()?;
        // `zip` takes compressed bytes only from another archive.
        let header = local_header(path, checksum.finalize(), sizes);
        let mut entry = header.chain(&head[..]).chain(BufReader::with_capacity(1 << 18, self.blocks));
        let file = zip::read::read_zipfile_from_stream(&mut entry)?.expect("the header starts a file");
        Ok(archive.raw_copy_file(file)?)
    }
}

/// What precedes a deflated file in an archive, with its sizes before and after compression in the zip64 field.
fn local_header(path: &str, checksum: u32, [plain, packed]: [u64; 2]) -> io::Cursor<Vec<u8>> {
    let [version, flags, deflate, time, date] = [45, 0, 8, 0, 0x21].map(u16::to_le_bytes);
    let [path_bytes, field_bytes, zip64, sizes_bytes] = [path.len() as u16, 20, 1, 16].map(u16::to_le_bytes);
    let (checksum, sizes_are_in_the_field) = (checksum.to_le_bytes(), [0xFF; 8]);
    let parts: [&[&[u8]]; 3] = [
        &[b"PK\x03\x04", &version, &flags, &deflate, &time, &date, &checksum, &sizes_are_in_the_field],
        &[&path_bytes, &field_bytes, path.as_bytes()],
        &[&zip64, &sizes_bytes, &plain.to_le_bytes(), &packed.to_le_bytes()],
    ];
    io::Cursor::new(parts.concat().concat())
}
