use haoping_report::{Options, Rows, Scope};

use crate::support::*;

const LONG: &str = "安装师傅很准时，制冷也快，满意";

#[test]
fn every_row_is_in_exactly_one_line_of_the_accounts() {
    let too_long = "好".repeat(haoping_text::MAX_CHARS + 1);
    let run = Run::of(&format!(
        "评论内容,星级,评论时间\n\
         {PRAISE},5,2024-01-01 10:00\n{PRAISE},5,2024-01-01 10:00\n{COMPLAINT},1,2024-01-02 10:00\n\
         {PLACEHOLDER},5,2024-01-03 10:00\n{PLACEHOLDER},5,2024-01-03 10:00\n\
         ,4,2024-01-04 10:00\n{too_long},5,2024-01-05 10:00\n"
    ));
    let expected = Rows { read: 7, ok: 3, empty: 1, placeholder: 2, too_long: 1, repeats: 2 };
    assert_eq!(run.summary.rows, expected);
    let counted = serde_json::to_value(&run.summary.findings.counted).unwrap();
    let expected = serde_json::json!({"rows": 5, "analysed": 2, "placeholder": 1, "empty": 1,
        "too_long": 1, "repeats": 2, "outside_scope": 0});
    assert_eq!(counted, expected);
    assert_eq!(run.summary.findings.sentiment.negative.share, Some(0.5));
}

#[test]
fn star_shares_include_rows_with_no_text() {
    let run = Run::of(&format!("评论内容,星级\n{PRAISE},5\n{PLACEHOLDER},5\n,5\n{COMPLAINT},1\n"));
    let stars = run.summary.findings.stars.unwrap();
    assert_eq!(stars.mean, Some(4.0));
    let five = &stars.levels[0];
    assert_eq!((five.share.share, five.positive.len(), five.not_analysed.len()), (Some(0.75), 1, 2));
}

#[test]
fn buyers_who_write_the_same_still_count() {
    let repeats = |csv: String| Run::of(&csv).summary.rows.repeats;
    let twice = |header: &str, a: &str, b: &str| repeats(format!("{header}\n{a}\n{b}\n"));
    let dated = "评论内容,星级,评论时间,商品名称";
    for same in ["好,5,2024-01-01,甲", "好,5,2024-01-01 00:00:00,甲"] {
        assert_eq!(twice(dated, same, same), 0, "{same}");
    }
    let timed = "好,5,2024-01-01 10:00,甲";
    assert_eq!(twice(dated, timed, timed), 1);
    for other in ["好,4,2024-01-01 10:00,甲", "好,5,2024-01-01 10:01,甲", "好,5,2024-01-01 10:00,乙"] {
        assert_eq!(twice(dated, timed, other), 0, "{other}");
    }
    assert_eq!(twice("评论ID,评论内容", "9001,好", "9001,好"), 1);
    assert_eq!(twice("评论ID,评论内容", "9001,好", "9002,好"), 0);
    let both = "评论ID,评论内容,评论时间";
    assert_eq!(twice(both, "9001,好,2024-01-01 10:00", "9002,好,2024-01-01 10:00"), 0);
    let long = |id| format!("{id},{LONG},2024-01-01 10:00");
    assert_eq!(twice(both, &long(9001), &long(9002)), 1);
}

#[test]
fn a_follow_up_that_only_the_later_copy_has_is_kept() {
    let first = format!("{PRAISE},2024-01-01 10:00");
    let run = Run::of(&format!("评论内容,评论时间,追评内容\n{first},\n{first},{COMPLAINT}\n"));
    assert_eq!(run.summary.rows.repeats, 1);
    assert_eq!(run.summary.findings.attention.follow_ups_turning_negative.len(), 1);
}

#[test]
fn a_filter_that_matches_nothing_is_an_error_that_says_what_is_there() {
    let file = csv(&[row(5, 0, "美的 KFR-35"), row(5, 40, "格力 云佳")]);
    let message =
        |file: &str, scope| Run::with(file, Options { scope, ..Options::default() }).err().unwrap().to_string();
    let product = Scope { products: vec!["海尔".to_owned()], ..Scope::default() };
    assert!(message(&file, product.clone()).ends_with("美的 KFR-35; 格力 云佳"));
    let since = Scope { since: Some(date("2025")), ..Scope::default() };
    assert!(message(&file, since.clone()).ends_with("from 2024-01-01 to 2024-02-10"));
    let backwards = Scope { until: Some(date("2024")), ..since.clone() };
    assert!(message(&file, backwards).contains("is after --until"));
    assert!(message("评论内容\n好\n", since).contains("--date-column"));
    assert!(message("评论内容\n好\n", product).contains("--product-column"));
}
