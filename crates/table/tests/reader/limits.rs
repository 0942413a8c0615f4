//! Input at and past the limits.

use std::sync::Arc;

use haoping_table::limits;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rust_xlsxwriter::Workbook;

use crate::sheets::{ods, zipped};
use crate::{analyse, assert_refused, open, read, texts};

#[test]
fn a_very_long_review_is_still_a_row() {
    let long = "很好".repeat(50_000);
    let files = [("a.csv", format!("text,stars\n{long},5\n差,1\n")), ("a.json", format!("[\"{long}\", \"差\"]"))];
    for (name, file) in files {
        assert_eq!(texts(name, file), [long.as_str(), "差"]);
    }
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let file = format!("text\n{}", "a".repeat(limits::ROW_BYTES + 1));
    assert_refused(analyse("a.csv", file), &["a.csv, line 2", "16 MB"]);
    let file = format!("text,stars\n好,5\n好{}", ",".repeat(limits::COLUMNS));
    assert_refused(analyse("a.csv", file), &["line 3", "16000 columns"]);
}

#[test]
fn json_nests_up_to_the_limit_and_no_further() {
    let nested =
        |depth: usize| format!("{{\"text\": \"好\", \"x\": {}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert_eq!(texts("a.json", nested(limits::JSON_DEPTH)), ["好"]);
    for file in [nested(limits::JSON_DEPTH + 1), "[".repeat(1_000_000)] {
        assert_refused(analyse("a.json", file), &["a.json, line 1", "64 levels"]);
    }
}

/// A workbook whose one part claims to unpack to `size` bytes.
fn claiming(size: u32) -> Vec<u8> {
    let mut file = zipped(&[("xl/workbook.xml", &[b' '; 5000])]);
    let directory = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    file[directory + 24..directory + 28].copy_from_slice(&size.to_le_bytes());
    file
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_refused_unread() {
    assert_refused(analyse("a.xlsx", claiming(3 << 30)), &["2048 MB"]);
    assert_refused(analyse("a.xlsx", claiming(500 << 20)), &["200 times"]);
    assert_refused(analyse("a.xlsx", claiming(10)), &["cannot be read as a workbook"]);
}

#[test]
fn a_workbook_cell_past_the_limit_is_refused_before_it_is_held() {
    let strings = vec![b'a'; limits::ROW_BYTES + 200_000];
    let file = zipped(&[("xl/workbook.xml", b""), ("xl/sharedStrings.xml", &strings)]);
    assert_refused(analyse("a.xlsx", file), &["16 MB"]);
}

#[test]
fn repeated_ods_cells_are_counted_before_they_are_written_out() {
    let repeated = |columns: u32, text: &str| {
        ods(&format!(
            "<table:table-row table:number-rows-repeated=\"1000000\"><table:table-cell \
             table:number-columns-repeated=\"{columns}\" office:value-type=\"string\">\
             <text:p>{text}</text:p></table:table-cell></table:table-row>"
        ))
    };
    assert_refused(analyse("a.ods", repeated(90, "好")), &["10000000 cells"]);
    assert_refused(analyse("a.ods", repeated(1, &"好".repeat(3000))), &["repeated"]);
}

#[test]
fn cells_far_apart_cost_no_rectangle() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_column(0, 0, ["text", "很好"]).unwrap().write(1_048_575, 15_000, "角落").unwrap();
    let reviews = read("a.xlsx", book.save_to_buffer().unwrap());
    assert_eq!(reviews.iter().map(|review| review.place.line).collect::<Vec<_>>(), [2, 1_048_576]);
}

/// A small file whose rows all stand for one text of a megabyte.
fn repetitive_parquet(rows: usize) -> Vec<u8> {
    let schema = Arc::new(parse_message_type("message reviews { required binary text (UTF8); }").unwrap());
    let properties = WriterProperties::builder().set_dictionary_page_size_limit(usize::MAX);
    let properties = properties.set_statistics_enabled(EnabledStatistics::Chunk).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let text = ByteArray::from(vec![b'a'; 1 << 20]);
    column.typed::<ByteArrayType>().write_batch(&vec![text; rows], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_that_unpacks_to_too_much_is_refused_unread() {
    assert_eq!(read("a.parquet", repetitive_parquet(1)).len(), 1);
    let opened = open("a.parquet", repetitive_parquet(2100), &Default::default());
    assert_refused(opened.map(drop), &["2048 MB", "200 times"]);
}
