//! `haoping analyze` with the built-in model, as a user runs it.

use std::fs;
use std::path::Path;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{EXAMPLE, folder_with, haoping, stdout};

fn analyze(folder: &Path, args: &[&str]) -> Output {
    haoping(folder, &[&["analyze"], args].concat()).output().unwrap()
}

fn succeeds(folder: &Path, args: &[&str]) -> String {
    stdout(folder, &[&["analyze"], args].concat())
}

fn summary(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("summary.json")).unwrap()).unwrap()
}

#[test]
fn the_example_needs_no_options_and_gives_up_what_was_planted_in_it() {
    let folder = TempDir::new().unwrap();
    let printed = succeeds(folder.path(), &[EXAMPLE]);
    assert!(printed.contains("text: 评价内容, stars: 评分, date: 评价时间, product: 商品名称"), "{printed}");
    assert!(printed.contains("672 read: 622 analysed, 40 placeholder, 10 collected twice"), "{printed}");

    let output = folder.path().join("reviews-report");
    assert!(output.join("report.html").is_file() && output.join("reviews.xlsx").is_file());
    let summary = summary(&output);
    let rows = json!({"read": 672, "ok": 630, "empty": 0, "placeholder": 42, "too_long": 0, "repeats": 10});
    assert_eq!(summary["rows"], rows);
    assert_eq!(summary["model"]["hash"].as_str().unwrap().len(), 64);
    assert_eq!(summary["trend"]["rises"][0]["first_period"], "2026-11-01");
    let alerted = |kind: &str, row: u64| summary["alerts"][kind]["rows"].as_array().unwrap().contains(&json!(row));
    assert!([102, 330, 590].iter().all(|&row| alerted("danger", row)), "{}", summary["alerts"]);
    assert!(alerted("legal", 214) && alerted("legal", 422) && !alerted("danger", 423), "{}", summary["alerts"]);
    let worst = &summary["products"]["listed"][0];
    assert_eq!((&worst["name"], &worst["worse_than_others"]), (&json!("青禾 破壁机 P2"), &json!(true)));
}

#[test]
fn options_narrow_the_report_and_put_it_in_english() {
    let file = "评价内容,评价时间,商品名称\n很好,2024-02-29,甲牌\n很好,2024-03-31,甲牌\n很好,2024-03-02,乙牌\n";
    let folder = folder_with("a.csv", file);
    let narrowing = ["--since", "2024-03", "--until", "2024-03", "--product", "甲"];
    succeeds(folder.path(), &[&["a.csv", "-o", "out", "--lang", "en"], &narrowing[..]].concat());
    let summary = summary(&folder.path().join("out"));
    assert_eq!([&summary["counted"]["analysed"], &summary["period_before"]["analysed"]], [1, 1]);
    assert_eq!(summary["columns"]["stars"], Value::Null);
    assert!(fs::read_to_string(folder.path().join("out/report.html")).unwrap().contains(r#"<html lang="en">"#));
}

#[test]
fn a_users_own_issue_is_ranked_and_its_quotes_are_explained() {
    let folder = folder_with("a.csv", &format!("评价内容\n{}很好，非常满意\n", "豆浆糊底太差了，非常失望\n".repeat(3)));
    let terms = "[issues.scorching]\nname = '容易糊底'\naspect = 'performance'\nterms = ['糊底']";
    fs::write(folder.path().join("terms.toml"), terms).unwrap();
    let printed = succeeds(folder.path(), &["a.csv", "--terms", "terms.toml", "--explain"]);
    assert!(printed.contains("容易糊底: 3 of the reviews"), "{printed}");
    let page = fs::read_to_string(folder.path().join("a-report/report.html")).unwrap();
    let (_, details) = page.split_once(r#"<section id="details">"#).unwrap();
    assert!(details.contains(r#"<mark class="clause">"#) && details.contains(r#"<b class="reason">"#));
}

#[test]
fn escape_codes_in_a_file_do_not_reach_the_terminal() {
    let folder = folder_with("a.csv", "\u{1b}[2J内容,评分\n很好,5\n");
    let printed = succeeds(folder.path(), &["a.csv", "--text-column", "1"]);
    assert!(printed.contains("[2J内容") && !printed.contains('\u{1b}'), "{printed}");
}

#[test]
fn a_failure_names_its_cause_and_leaves_nothing() {
    let folder = folder_with("a.csv", "评价内容\n很好\n");
    for (args, code, cause) in [
        (&["missing.csv"][..], 1, "missing.csv"),
        (&["a.csv", "--since", "2024"], 1, "--date-column"),
        (&["a.csv", "--since", "03/09/2024"], 2, "2024-03-09"),
        (&["a.csv", "-o", "a.csv"], 1, "cannot write a.csv"),
        (&[], 2, "<FILE>"),
    ] {
        let output = analyze(folder.path(), args);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{message}");
        assert!(message.contains(cause), "{message}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
