//! CSV, workbooks and output files.

use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use calamine::{Data, Reader, Xlsx};
use haoping_table::{Cell, CsvWriter, NaiveDate, OutputFile, Source, Timestamp, WorkbookWriter};

use crate::assert_refused;

#[test]
fn csv_starts_with_a_bom_and_holds_no_formula() {
    let mut writer = CsvWriter::with_bom(Vec::new()).unwrap();
    writer.write_header(&["=名", "数"]).unwrap();
    for text in ["=1+1", "+1", " -好", "@a", "\t好", "＝1", "好,=\"1\""] {
        writer.write_row(&[text.into(), Cell::Integer(-1)]).unwrap();
    }
    let expected = "\u{feff}'=名,数\n'=1+1,-1\n'+1,-1\n' -好,-1\n'@a,-1\n'\t好,-1\n'＝1,-1\n\"好,=\"\"1\"\"\",-1\n";
    assert_eq!(String::from_utf8(writer.finish().unwrap()).unwrap(), expected);
}

#[test]
fn a_closed_pipe_can_be_told_from_a_failure() {
    let (reader, pipe) = io::pipe().unwrap();
    drop(reader);
    let error = CsvWriter::new(pipe).write_row(&["好".repeat(10_000).into()]).unwrap_err();
    assert!(error.is_broken_pipe(), "{error}");
}

fn workbook(original: &[Cell], headers: &[&str]) -> Vec<u8> {
    let mut writer = WorkbookWriter::new(Vec::new(), "评论", headers, &["label"]).unwrap();
    writer.write_row(original, &["positive".into()]).unwrap();
    writer.finish().unwrap()
}

fn sheet(file: &[u8], index: usize) -> Vec<Vec<Data>> {
    let range = Xlsx::new(Cursor::new(file)).unwrap().worksheet_range_at(index).unwrap().unwrap();
    range.rows().map(<[Data]>::to_vec).collect()
}

#[test]
fn a_workbook_keeps_types_long_ids_and_surplus_values() {
    let day = NaiveDate::from_ymd_opt(2024, 3, 9).unwrap();
    let cells = [
        "=1+1".into(),
        Cell::Integer(5),
        Cell::Integer(1234567890123456789),
        Cell::Date(Timestamp { day, time: None }),
        "多出".into(),
    ];
    let file = workbook(&cells, &["text", "label", "id", "date"]);
    let rows = sheet(&file, 0);
    assert_eq!(rows[0][4], "label (2)");
    assert_eq!(rows[1][..3], [Data::from("=1+1"), Data::Float(5.0), Data::from("1234567890123456789")]);
    assert!(matches!(rows[1][3], Data::DateTime(date) if date.as_f64() == 45360.0));
    assert_eq!(rows[1][4..], ["positive", "多出"].map(Data::from));

    let mut xml = String::new();
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).unwrap();
    archive.by_name("xl/worksheets/sheet1.xml").unwrap().read_to_string(&mut xml).unwrap();
    assert!(xml.contains("<autoFilter ref=\"A1:E2\"") && xml.contains("state=\"frozen\"") && !xml.contains("<f>"));
}

#[test]
fn any_text_and_number_comes_back_from_a_workbook() {
    let texts = [" <a> & 好\n", "\r\n\0\x1f\u{ffff}", "_x0041_", "_x0041_x0042_", "_x41_ a_b"];
    let numbers = [0.0, -0.002, 1e300, -1e-300, 0.1 + 0.2];
    let cells = [&texts.map(Cell::from)[..], &numbers.map(Cell::from), &[Cell::Bool(true)]].concat();
    let expected = [&texts.map(Data::from)[..], &numbers.map(Data::Float), &[Data::Bool(true)]].concat();
    assert_eq!(sheet(&workbook(&cells, &["a"; 11]), 0)[1][..11], expected);
}

fn part(file: &[u8], path: &str) -> String {
    io::read_to_string(zip::ZipArchive::new(Cursor::new(file)).unwrap().by_name(path).unwrap()).unwrap()
}

#[test]
fn days_times_and_long_numbers_each_have_their_format() {
    let day = NaiveDate::from_ymd_opt(2024, 3, 9).unwrap();
    let [day, noon] = [0, 12].map(|hour| Cell::Date(day.and_hms_opt(hour, 0, 0).unwrap().into()));
    let file = workbook(&[day, noon, Cell::Integer(123456789012)], &["a", "b", "c"]);
    let (xml, styles) = (part(&file, "xl/worksheets/sheet1.xml"), part(&file, "xl/styles.xml"));
    let after = |text: &str, mark: &str| text.split_once(mark).unwrap().1.split('"').next().unwrap().to_owned();
    let formats: Vec<_> = styles.split_once("<cellXfs").unwrap().1.split("<xf ").skip(1).collect();
    let codes = ["A2", "B2", "C2"].map(|cell| {
        let style: usize = after(&xml, &format!("r=\"{cell}\" s=\"")).parse().unwrap();
        after(&styles, &format!("numFmtId=\"{}\" formatCode=\"", after(formats[style], "numFmtId=\"")))
    });
    assert_eq!(codes, ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "0"]);
}

#[test]
fn text_too_long_for_a_cell_goes_on_in_another_sheet() {
    let long = "好👍".repeat(25_000);
    let file = workbook(&[long.as_str().into()], &["text"]);
    let rest = sheet(&file, 1);
    assert_eq!(rest[1][0], "评论!A2");
    let whole = format!("{}{}{}", sheet(&file, 0)[1][0], rest[1][2], rest[2][2]);
    assert_eq!(whole, long);
}

fn write(target: &Path, text: &str) -> OutputFile {
    let mut output = OutputFile::create(target, &[]).unwrap();
    output.write_all(text.as_bytes()).unwrap();
    output.flush().unwrap();
    output
}

#[test]
fn an_output_appears_only_on_commit_and_leaves_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("out.csv");
    write(&target, "first").commit().unwrap();
    drop(write(&target, "abandoned"));
    assert_eq!(fs::read_to_string(&target).unwrap(), "first");
    write(&target, "second").commit().unwrap();
    assert_eq!(fs::read_to_string(&target).unwrap(), "second");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    let ordinary = fs::File::create(folder.path().join("ordinary")).unwrap();
    assert_eq!(fs::metadata(&target).unwrap().permissions(), ordinary.metadata().unwrap().permissions());
}

#[test]
fn an_input_is_refused_as_an_output_under_any_name() {
    let folder = tempfile::tempdir().unwrap();
    let (input, link) = (folder.path().join("in.csv"), folder.path().join("link.csv"));
    fs::write(&input, "text").unwrap();
    fs::hard_link(&input, &link).unwrap();
    for target in [folder.path().join("./in.csv"), link] {
        let outcome = OutputFile::create(target, &[Source::Path(input.clone())]);
        assert_refused(outcome.map(drop), &["one of the inputs"]);
    }
    assert_refused(OutputFile::create(folder.path().join("no/out.csv"), &[]).map(drop), &["cannot write", "out.csv"]);
}

#[cfg(unix)]
#[test]
fn links_and_pipes_are_written_through_and_not_replaced() {
    use std::os::fd::AsRawFd;

    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("real"), folder.path().join("link"));
    fs::write(&real, "old").unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    write(&link, "new").commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(real).unwrap(), "new");

    let (mut reader, pipe) = io::pipe().unwrap();
    write(Path::new(&format!("/dev/fd/{}", pipe.as_raw_fd())), "piped").commit().unwrap();
    drop(pipe);
    assert_eq!(io::read_to_string(&mut reader).unwrap(), "piped");
}
