//! The sizes past which a file is refused. All lie far above real use.

pub(crate) const MEGABYTE: usize = 1 << 20;

/// Bytes of UTF-8 in one row, and so in one cell.
pub const ROW_BYTES: usize = 16 * MEGABYTE;
/// Columns in a table. Excel's 16,384 leave room for results.
pub const COLUMNS: usize = 16_000;
/// Levels of nesting in JSON.
pub const JSON_DEPTH: usize = 64;
/// Bytes in one JSON object, such as a HAR file. Arrays and JSON Lines have no limit.
pub const JSON_OBJECT_BYTES: usize = 256 * MEGABYTE;
/// Values in one JSON object, at all levels.
pub const JSON_OBJECT_VALUES: usize = 10_000_000;
/// Bytes in an unpacked workbook.
pub const WORKBOOK_BYTES: u64 = 2048 * MEGABYTE as u64;
/// Bytes in a part of a workbook that is read whole: the strings of an xlsx, the sheets of an ods.
pub const WORKBOOK_HELD_BYTES: u64 = 512 * MEGABYTE as u64;
/// How many times its packed size a workbook may unpack to, once past [`SMALL_WORKBOOK_BYTES`].
pub const WORKBOOK_RATIO: u64 = 200;
/// Unpacked bytes up to which [`WORKBOOK_RATIO`] does not apply.
pub const SMALL_WORKBOOK_BYTES: u64 = 64 * MEGABYTE as u64;
/// How many times its size a Parquet file may unpack to, once past [`SMALL_PARQUET_BYTES`].
pub const PARQUET_RATIO: u64 = 200;
/// Unpacked bytes up to which [`PARQUET_RATIO`] does not apply.
pub const SMALL_PARQUET_BYTES: u64 = 2048 * MEGABYTE as u64;
/// Cells in an xls or ods workbook, which is read whole.
pub const WORKBOOK_CELLS: usize = 10_000_000;
