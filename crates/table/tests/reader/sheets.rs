//! Workbooks and Parquet.

use std::io::{Cursor, Write};
use std::sync::Arc;

use haoping_table::ReadOptions;
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rust_xlsxwriter::{Format, Workbook};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{analyse, assert_refused, brief, open, read};

const EXPECTED: [&str; 2] = ["制冷很快，声音也小|5|2024-03-09 18:05:00", "安装乱收费|1|2024-03-20 08:30:00"];

pub fn zipped(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><office:body><office:spreadsheet><table:table table:name=\"评论\">\
         {rows}</table:table></office:spreadsheet></office:body></office:document-content>"
    );
    zipped(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest></manifest:manifest>"),
        ("content.xml", content.as_bytes()),
    ])
}

pub fn xlsx() -> Vec<u8> {
    let mut book = Workbook::new();
    let notes = book.add_worksheet().set_name("说明").unwrap();
    notes.write_row_matrix(0, 0, [["项目", "内容"], ["来源", "后台导出的，很全"]]).unwrap();
    let date = Format::new().set_num_format("m/d/yy h:mm");
    let rows = [("制冷很快，声音也小", 5, 45360.0 + 1085.0 / 1440.0), ("安装乱收费", 1, 45371.0 + 510.0 / 1440.0)];
    for (name, (text, stars, serial)) in ["好评", "差评"].into_iter().zip(rows) {
        let sheet = book.add_worksheet().set_name(name).unwrap();
        sheet.write(0, 1, "三月的数据").unwrap().write_row(2, 1, ["评论内容", "星级", "评论时间"]).unwrap();
        sheet.write(4, 1, text).unwrap().write(4, 2, stars).unwrap().write_with_format(4, 3, serial, &date).unwrap();
    }
    let hidden = book.add_worksheet().set_name("旧").unwrap().set_hidden(true);
    hidden.write_column(0, 0, ["评论内容", "去年的"]).unwrap();
    book.save_to_buffer().unwrap()
}

pub fn parquet() -> Vec<u8> {
    let schema = "message reviews { required binary text (UTF8); required int64 stars; \
                  required int64 date (TIMESTAMP(NANOS,true)); }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column
        .typed::<ByteArrayType>()
        .write_batch(&["制冷很快，声音也小".into(), "安装乱收费".into()], None, None)
        .unwrap();
    column.close().unwrap();
    for values in [[5, 1], [1_709_978_700, 1_710_894_600].map(|seconds| seconds * 1_000_000_000)] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(&values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

pub const XLS: &[u8] = include_bytes!("data/two-reviews.xls");

#[test]
fn every_sheet_of_reviews_is_read_and_the_others_are_noted() {
    let mut reviews = open("a.xlsx", xlsx(), &ReadOptions::default()).unwrap();
    let rows: Vec<_> = reviews.by_ref().map(Result::unwrap).collect();
    assert_eq!(brief(&rows), EXPECTED);
    assert_eq!(rows[1].place.to_string(), "a.xlsx, sheet \"差评\", line 5");
    let notes = reviews.notes().join("\n");
    assert!(notes.contains("sheet \"说明\": left out") && notes.contains("hidden sheet \"旧\""), "{notes}");
}

#[test]
fn xls_ods_and_parquet_are_read_whatever_they_are_called() {
    let text = |text: &str| {
        format!("<table:table-cell office:value-type=\"string\"><text:p>{text}</text:p></table:table-cell>")
    };
    let row = |review, stars: u8, date: &str| {
        format!(
            "<table:table-row>{}<table:table-cell office:value-type=\"float\" office:value=\"{stars}\"/>\
             <table:table-cell office:value-type=\"date\" office:date-value=\"{date}\"/>\
             <table:table-cell table:number-columns-repeated=\"16000\"/></table:table-row>",
            text(review)
        )
    };
    let padding = "<table:table-row table:number-rows-repeated=\"1048570\"><table:table-cell/></table:table-row>";
    let rows =
        row("制冷很快，声音也小", 5, "2024-03-09T18:05:00") + &row("安装乱收费", 1, "2024-03-20T08:30:00") + padding;
    for file in [XLS.to_vec(), ods(&rows), parquet()] {
        assert_eq!(brief(&read("a.csv", file)), EXPECTED);
    }
}

#[test]
fn a_damaged_or_foreign_file_is_refused() {
    for whole in [xlsx(), XLS.to_vec(), parquet()] {
        assert_refused(analyse("a", &whole[..whole.len() / 3]), &["a cannot be read as"]);
    }
    assert_refused(analyse("a.zip", zipped(&[("a.csv", b"text")])), &["zip archive"]);
}
