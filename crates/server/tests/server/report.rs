use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use haoping_server::limits;
use haoping_table::{ReadOptions, Reviews, Source};
use serde_json::{Value, json};

use crate::support::*;

fn is_empty(folder: &Path) -> bool {
    folder.read_dir().unwrap().next().is_none()
}

#[test]
fn an_upload_gets_progress_and_what_analyze_writes_and_nothing_is_kept() {
    let site = Site::start();
    let files = [("一.csv", SMALL_FILE), ("二.csv", "评论内容,星级\n噪音太大,2\n")];
    let reply = site.upload(&files, &[("lang", "EN"), ("since", "")]);
    assert!(is_empty(site.scratch.path()));
    let event = |line| serde_json::from_str::<Value>(line).unwrap();
    let events: Vec<_> = reply.body.lines().map(event).collect();
    let [.., scored, writing, done] = &events[..] else { panic!("{}", reply.body) };
    assert_eq!([scored, writing], [&json!({"event": "scored", "rows": 4, "share": 1.0}), &json!({"event": "writing"})]);

    let (output, language) = (site.scratch.path().to_owned(), haoping_report::Language::English);
    let options = haoping_report::Options { output, language, ..Default::default() };
    haoping_report::analyze(&files.map(|(name, text)| Source::bytes(name, text)), &model(), &options, drop).unwrap();
    let written = |name| fs::read_to_string(options.output.join(name)).unwrap();
    assert_eq!(done["report"], written("report.html"));
    assert_eq!(done["summary"], serde_json::from_str::<Value>(&written("summary.json")).unwrap());
    let workbook = Source::bytes("reviews.xlsx", BASE64_STANDARD.decode(done["workbook"].as_str().unwrap()).unwrap());
    let first_column = ReadOptions { text_column: Some("1".into()), ..ReadOptions::default() };
    assert_eq!(Reviews::open(&[workbook], &first_column).unwrap().last().unwrap().unwrap().text, "噪音太大");
}

#[test]
fn a_file_that_cannot_be_analysed_gets_the_cause_and_advice_and_nothing_is_kept() {
    let site = Site::start();
    let early = site.upload(&[("a.csv", SMALL_FILE)], &[("text_column", "正文")]);
    assert!(early.refusal(422, "Validation").contains("正文"));
    assert!(early.json()["advice"].as_str().unwrap().ends_with("文件里的列有：评论内容、星级"));
    let late = site.upload(&[("a.csv", "评论内容,商品名称\n制冷很快,空调\n")], &[("product", "冰箱")]);
    assert_eq!((late.status, &late.json()["event"]), (200, &json!("failed")));
    assert!(late.json()["advice"].as_str().unwrap().contains("冰箱"));
    assert!(is_empty(site.scratch.path()));

    site.upload(&[], &[("lang", "zh")]).refusal(400, "Empty");
    site.upload(&[("a.csv", "")], &[]).refusal(422, "Validation");
    site.upload(&[("a.csv", SMALL_FILE)], &[("lang", "fr")]).refusal(422, "Validation");
    site.upload(&[("a.csv", ""); limits::UPLOAD_FILES + 1], &[]).refusal(413, "TooLarge");
    assert!(site.send("POST /v1/report", &[], SMALL_FILE.as_bytes()).refusal(422, "Validation").contains("curl -F"));
}

#[test]
fn a_huge_upload_holds_up_no_small_request_and_leaves_nothing_when_its_client_does() {
    let site = Site::start();
    let upload = site.open("POST /v1/report", &[FORM], &form(&[("a.csv", &huge_file())], &[]));
    assert!(BufReader::new(&upload).lines().any(|line| line.unwrap().contains("scored")));
    for _ in 0..10 {
        assert_eq!(site.post("/v1/analyze", json!({"texts": ["噪音太大"], "explain": true})).status, 200);
    }
    let folder = site.scratch.path().read_dir().unwrap().next().expect("the report is still being made").unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.metadata().unwrap()) & 0o777, 0o700);
    drop(upload);
    site.server.stop();
    assert!(!folder.path().exists());
}

#[test]
fn an_upload_beyond_those_in_hand_gets_a_429_until_one_ends() {
    let site = Site::start();
    let body = form(&[("a.csv", SMALL_FILE)], &[]);
    let begin = |_| {
        let mut stream = site.connect();
        let head = format!("{FORM}\r\nConnection: close\r\nExpect: 100-continue\r\nContent-Length: {}", body.len());
        write!(stream, "POST /v1/report HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
        std::io::Read::read_exact(&mut stream, &mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        stream
    };
    let mut in_hand: Vec<_> = (0..limits::UPLOADS).map(begin).collect();
    site.upload(&[("a.csv", SMALL_FILE)], &[]).refusal(429, "Overloaded");
    in_hand[0].write_all(&body).unwrap();
    assert_eq!(Reply::read(&in_hand[0]).status, 200);
    assert_eq!(site.upload(&[("a.csv", SMALL_FILE)], &[]).json()["event"], "done");
}
