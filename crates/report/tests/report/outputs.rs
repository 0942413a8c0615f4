use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use haoping_report::{Error, Options, Result, Scope, Summary, analyze};
use haoping_table::Source;
use tempfile::TempDir;

use crate::support::*;

fn run_into(output: &Path, source: Source, scope: Scope) -> Result<Summary> {
    let options = Options { output: output.to_owned(), scope, ..Options::default() };
    analyze(&[source], &Keywords, &options, |_| ())
}

fn reviews(count: usize) -> Source {
    Source::bytes("评论.csv", csv(&vec![row(5, 0, "甲"); count]))
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap());
    files.map(|f| (f.file_name().into_string().unwrap(), fs::read(f.path()).unwrap())).collect()
}

#[test]
fn the_workbook_keeps_every_row_and_value_and_adds_the_results() {
    let header = "订单号,买家,评论内容,星级,评论时间,追评内容";
    let first = format!("012345678901234567890,=1+1,{COMPLAINT},5,2024-01-01 10:00:00,");
    let second = format!("7,小王,{PLACEHOLDER},5,2024-01-02 10:00:00,{COMPLAINT}");
    let run = Run::of(&format!("{header}\n{first}\n{first}\n{second}\n"));

    let book = run.workbook();
    let added = "报告编号,分析状态,情感倾向,正面概率,中性概率,负面概率,追评倾向,追评转差,与星级矛盾,建议回复,计入统计";
    assert_eq!(book.headers().join(","), format!("{header},{added}"));
    let lines: Vec<String> =
        book.map(|review| review.unwrap().cells.iter().map(|c| c.as_text()).collect::<Vec<_>>().join(",")).collect();
    let expected = [
        format!("{first},1,已分析,负面,0,0.1,0.9,,,是,是,是"),
        format!("{first},2,已分析,负面,0,0.1,0.9,,,是,,否：重复采集"),
        format!("{second},3,平台默认评价,,,,,负面,是,,是,是"),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_second_run_replaces_its_own_three_files_and_nothing_else() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    for count in [2, 3] {
        run_into(folder.path(), reviews(count), Scope::default()).unwrap();
    }
    let files = contents(folder.path());
    assert!(files.keys().eq(["notes.txt", "report.html", "reviews.xlsx", "summary.json"]));
    assert_eq!(files["notes.txt"], b"mine");
    let summary: serde_json::Value = serde_json::from_slice(&files["summary.json"]).unwrap();
    assert_eq!(summary["rows"]["read"], 3);
}

#[test]
fn a_file_of_the_users_with_one_of_our_names_is_not_replaced() {
    for name in ["report.html", "reviews.xlsx", "summary.json"] {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join(name), "mine").unwrap();
        let result = run_into(folder.path(), reviews(2), Scope::default());
        assert!(matches!(result, Err(Error::ForeignFile { .. })), "{name}");
        assert_eq!(contents(folder.path()), [(name.to_owned(), b"mine".to_vec())].into());
    }
}

#[test]
fn an_input_is_not_replaced_even_if_an_earlier_run_wrote_it() {
    let run = Run::of(&csv(&[row(5, 0, "甲")]));
    let (folder, before) = (run.folder.path(), contents(run.folder.path()));
    let result = run_into(folder, Source::Path(folder.join("reviews.xlsx")), Scope::default());
    assert!(result.unwrap_err().to_string().contains("one of the inputs"));
    assert_eq!(contents(folder), before);
}

#[test]
fn a_run_that_fails_late_leaves_everything_as_it_was() {
    let run = Run::of(&csv(&[row(5, 0, "甲")]));
    let (folder, before) = (run.folder.path(), contents(run.folder.path()));
    for output in [folder.to_owned(), folder.join("new/newer")] {
        let scope = Scope { products: vec!["乙".to_owned()], ..Scope::default() };
        assert!(matches!(run_into(&output, reviews(5), scope), Err(Error::NoSuchProduct { .. })));
        assert_eq!(contents(folder), before);
    }
}
