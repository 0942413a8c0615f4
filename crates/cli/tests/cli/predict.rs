//! `haoping predict` and `haoping evaluate` with the built-in model.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

const FILE: &str = "评论ID,评论内容,追评内容,评分\n\
                    7,质量很好，物流也快,用了两天就坏了，太差了,5\n\
                    8,,,4\n\
                    9,此用户未填写评价内容,,5\n\
                    10,=太差了，退货\u{1b}[2J,,1\n";

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn json_lines_have_one_result_for_every_row() {
    let folder = folder_with("a.csv", FILE);
    let rows = lines(&stdout(folder.path(), &["predict", "a.csv", "--format", "jsonl"]));
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["ok", "empty", "placeholder", "ok"]);
    assert_eq!([&rows[0]["label"], &rows[0]["follow_up"]["label"]], ["positive", "negative"]);
    let total: f64 =
        ["positive", "neutral", "negative"].iter().map(|label| rows[0]["scores"][label].as_f64().unwrap()).sum();
    assert!((total - 1.0).abs() < 1e-5);
    assert_eq!(
        rows[2],
        json!({"row": 3, "id": "9", "status": "placeholder", "label": null, "scores": null, "aspects": [], "alerts": []})
    );

    let typed =
        lines(&stdout(folder.path(), &["predict", "--text", "", "--text", "质量很好，物流也快", "--format", "jsonl"]));
    assert_eq!(
        (&typed[0]["status"], &typed[1]["row"], &typed[1]["scores"]),
        (&json!("empty"), &json!(2), &rows[0]["scores"])
    );
}

#[test]
fn a_review_stays_text_in_the_terminal_and_in_a_spreadsheet() {
    let folder = folder_with("a.csv", FILE);
    let table = stdout(folder.path(), &["predict", "a.csv"]);
    assert!(table.contains("=太差了") && !table.contains('\u{1b}'), "{table}");
    stdout(folder.path(), &["predict", "a.csv", "-o", "out.csv"]);
    let csv = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert!(csv.starts_with("\u{feff}row,id,text,status,label,positive,neutral,negative,"), "{csv}");
    assert!(csv.contains(",'=太差了"), "{csv}");
}

#[test]
fn results_come_out_while_the_input_is_still_open_and_a_closed_pipe_is_no_error() {
    for format in ["jsonl", "csv", "table"] {
        let mut command = haoping(".".as_ref(), &["predict", "-", "--format", format]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let endless = std::thread::spawn(move || while input.write_all("物流很快，非常满意\n".as_bytes()).is_ok() {});
        let second = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
        assert!(second.contains("positive"), "{second}");
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), stderr(&output).as_str()), (Some(0), ""));
        endless.join().unwrap();
    }
}

#[test]
fn a_failed_run_leaves_the_input_and_an_earlier_output_alone() {
    let folder = folder_with("a.csv", "text,stars\n很好,5\n\"没有结尾,1\n");
    fs::write(folder.path().join("out.csv"), "earlier").unwrap();
    assert!(failure(folder.path(), &["predict", "a.csv", "-o", "out.csv"], 1).contains("line 3"));
    failure(folder.path(), &["predict", "out.csv", "-o", "out.csv"], 1);
    assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), "earlier");
}

#[test]
fn wrong_usage_ends_with_2_and_a_failure_with_1() {
    let here = ".".as_ref();
    failure(here, &["predict", "--text", "好", "--threads", "0"], 2);
    assert!(failure(here, &["predict", "missing.csv"], 1).contains("missing.csv"));
    assert!(failure(here, &["predict", "--text", "好", "--model", "./missing"], 1).contains("missing"));
    assert!(failure(here, &["predict", "--text", "好", "--device", "cuda"], 1).contains("--device cpu"));
}

#[test]
fn evaluate_scores_the_rows_that_have_text_by_their_stars() {
    let folder = folder_with("a.csv", &FILE.replace(",,1\n", ",,3\n"));
    let scores: Value = serde_json::from_str(&stdout(folder.path(), &["evaluate", "a.csv", "--json"])).unwrap();
    assert_eq!([&scores["rows"], &scores["accuracy"], &scores["weighted_f1"]], [&json!(2), &json!(0.5), &json!(0.5)]);
    assert_eq!(scores["dropped"], json!({"empty": 1, "placeholder": 1, "too_long": 0, "unlabelled": 0}));
    assert!(stdout(folder.path(), &["evaluate", "a.csv"]).contains("true \\ predicted"));
}
