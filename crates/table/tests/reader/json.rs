//! JSON in its many shapes, and saved comment pages.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use haoping_table::{ReadOptions, Reviews, Source};
use serde_json::json;

use crate::{analyse, assert_refused, brief, open, read, texts};

const JD: &str = r#"{"score": 0, "maxPage": 9,
 "topFiveCommentVos": [{"content": "很好", "creationTime": "2024-03-09 18:05:00"}],
 "comments": [
  {"id": 1, "content": "很好", "score": 5, "creationTime": "2024-03-09 18:05:00", "referenceName": "空调",
   "replies": [{"content": "感谢您"}], "afterUserComment": {"id": 7, "content": "漏水了"}},
  {"id": 2, "content": "太吵", "score": 1, "creationTime": "2024-03-10 08:00:00", "referenceName": "空调",
   "afterUserComment": {"hAfterUserComment": {"content": "修好了"}}}]}"#;
const JD_REVIEWS: [&str; 2] =
    ["很好|+漏水了|5|2024-03-09 18:05:00|空调|#1", "太吵|+修好了|1|2024-03-10 08:00:00|空调|#2"];
const NEWER_JD: &str = r#"{"result": {"floors": [{"data": {"text": "好评度"}}, {"data": [{"commentInfo":
  {"commentId": "3", "commentData": "还行", "commentScore": "3", "commentDate": "2025-01-02 10:00:00"}}]}]}}"#;
const TMALL: &str = r#"jsonp128({"rateDetail": {"rateList": [{"id": 4, "rateContent": "猫爱吃", "auctionSku": "鸡肉味",
  "rateDate": "2024-05-01 09:00:00", "reply": "感谢您", "appendComment": {"content": "回购了"}}]}})"#;
const TMALL_REVIEW: &str = "猫爱吃|+回购了|2024-05-01 09:00:00|鸡肉味|#4";

#[test]
fn every_layout_of_records_gives_the_same_reviews() {
    let layouts = [
        r#"[{"text": "很好", "stars": 5}, {"stars": 1, "text": "很差"}]"#,
        "{\"text\": \"很好\", \"stars\": 5, \"x\": NaN}\n\n{\"text\": \"\\u5f88\\u5dee\", \"stars\": \"1\"}",
        r#"{"message": "ok", "data": {"list": [{"text": "很好", "stars": 5}, {"text": "很差", "stars": 1}]}}"#,
        r#"[{"review": {"text": "很好", "stars": 5}}, {"review": {"text": "很差", "stars": 1}}]"#,
        r#"{"text": ["很好", "很差"], "stars": [5, 1]}"#,
        r#"{"text": {"0": "很好", "1": "很差"}, "stars": {"0": 5, "1": 1}}"#,
        r#"{"0": {"text": "很好", "stars": 5}, "1": {"text": "很差", "stars": 1}}"#,
        r#"{"columns": ["text", "stars"], "data": [["很好", 5], ["很差", 1]]}"#,
        r#"[["text", "stars"], ["很好", 5], ["很差", 1]]"#,
    ];
    for file in layouts {
        assert_eq!(brief(&read("standard input", file)), ["很好|5", "很差|1"], "{file}");
    }
    assert_eq!(texts("a.json", r#"["很好", null, "很差"]"#), ["很好", "", "很差"]);
}

#[test]
fn a_record_without_text_is_still_a_row() {
    let file = "{\"text\": null, \"comments\": []}\n{}\n{\"text\": \"好\", \"comments\": [{\"text\": \"同感\"}]}";
    assert_eq!(texts("a.jsonl", file), ["", "", "好"]);
}

#[test]
fn reviews_inherit_the_product_that_encloses_them() {
    let file = r#"[{"id": 9, "product": "空调", "reviews": [{"text": "很好"}]}, {"product": "冰箱", "reviews": []}]"#;
    assert_eq!(brief(&read("a.json", file)), ["很好|空调"]);
}

#[test]
fn long_ids_and_half_emoji_survive() {
    let reviews = read("a.jsonl", r#"{"id": 123456789012345678901234, "text": "好\ud83d"}"#);
    assert_eq!(reviews[0].id.as_deref(), Some("123456789012345678901234"));
    assert!(reviews[0].text.starts_with("好\u{fffd}"));
}

#[test]
fn a_key_that_first_appears_late_is_found() {
    let file = "{\"text\": \"好\"}\n".repeat(1500) + r#"{"text": "好", "追评": "坏了"}"#;
    assert_eq!(brief(&read("a.jsonl", file))[1500], "好|+坏了");
}

#[test]
fn comment_pages_give_follow_ups_and_no_replies() {
    let file = format!("fetchJSON_comment98({JD});\ncb({{\"code\": 605}});cb({{\"comments\": []}});{NEWER_JD}");
    let options = ReadOptions { keep_cells: true, ..ReadOptions::default() };
    let reviews: Vec<_> = open("pages.txt", file, &options).unwrap().map(Result::unwrap).collect();
    assert_eq!(brief(&reviews), [JD_REVIEWS[0], JD_REVIEWS[1], "还行|3|2025-01-02 10:00:00|#3"]);
    assert_eq!(reviews.iter().map(|review| review.place.line).collect::<Vec<_>>(), [4, 6, 8]);
    assert!(!format!("{reviews:?}").contains("感谢您"));
    assert_eq!(brief(&read("page.js", TMALL)), [TMALL_REVIEW]);
}

#[test]
fn a_har_file_gives_its_comment_pages_and_nothing_else() {
    let gbk = BASE64_STANDARD.encode(encoding_rs::GBK.encode(JD).0);
    let contents = [
        json!({"text": "<html>content creationTime</html>"}),
        json!({"text": r#"{"ads": [{"content": "快来买"}], "creationTime": 1}"#}),
        json!({"size": 0}),
        json!({"text": gbk, "encoding": "base64"}),
        json!({"text": TMALL}),
    ];
    let entries: Vec<_> = contents.iter().map(|content| json!({"response": {"content": content}})).collect();
    let file = json!({"log": {"comment": "", "entries": entries}}).to_string();
    assert_eq!(brief(&read("a.har", file)), [JD_REVIEWS[0], JD_REVIEWS[1], TMALL_REVIEW]);
}

#[test]
fn broken_json_is_reported_with_its_line() {
    for broken in ["{\"text\": \"好}", "{\"text\": \"好\"", "{'text': '好'}", "oops", "5"] {
        let file = format!("{{\"text\": \"好\"}}\n{broken}\n");
        assert_refused(analyse("a.jsonl", file), &["a.jsonl, line 2:", "JSON"]);
    }
    assert_refused(analyse("a.json", "[{\"text\": \"好\"},"), &["ends before"]);
}

#[test]
fn a_key_is_found_however_many_like_records_come_first() {
    let usual = "{\"text\": \"好\", \"note\": \"a\"}\n".repeat(1500);
    for (last, key) in [("\"追评\": \"坏了\"", "追评"), ("\"note\": {\"text\": \"坏了\"}", "note.text")] {
        let file = format!("{usual}{{\"text\": \"好\", {last}}}\n");
        let reviews = crate::open("a.jsonl", file, &Default::default()).unwrap();
        assert_eq!(reviews.headers(), ["text", "note", key]);
    }
}

#[test]
fn quotes_and_backslashes_are_read_wherever_the_file_is_cut_into_pieces() {
    let text = "\\\"\\\\\"}".repeat(12_000);
    for shift in 0..11 {
        let file = " ".repeat(shift) + &serde_json::json!([{"text": text}, {"text": "好\\"}]).to_string();
        assert_eq!(crate::texts("a.json", file), [text.as_str(), "好\\"]);
    }
}

#[test]
fn a_broken_record_after_many_like_it_is_refused_at_once_with_its_line() {
    for (broken, line) in [("{\"text\": 好}\n", 3001), ("{\n\"text\": \"5\"寸屏\"\n}\n", 3002)] {
        let file = Source::bytes("a.jsonl", "{\"text\": \"好\"}\n".repeat(3000) + broken);
        let error = Reviews::open(&[file], &ReadOptions::default()).err().unwrap().to_string();
        assert!(error.contains(&format!("line {line}")), "{error}");
    }
}
