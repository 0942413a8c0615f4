use std::sync::atomic::Ordering;

use haoping_report::{Collected, Options};
use serde_json::json;

use crate::support::*;
use crate::tagger::Tagger;

fn marked(clause: &str) -> String {
    format!(r#"<mark class="clause">{clause}</mark>"#)
}

#[test]
fn one_alert_among_many_reviews_comes_before_everything_else() {
    let mut rows = shop(1, 600, |_, _| 0.2);
    rows[41] = Row { text: "很好看，就是外机起火了".to_owned(), ..row(5, 0, "甲") };
    let options = Options { collected: Collected::ByRating, ..Options::default() };
    let run = Tagger::default().run_with(&csv(&rows), options);
    let alerts = run.section("alerts");
    assert!(alerts.contains("#42") && alerts.contains(&format!("很好看，{}", marked("就是外机起火了"))), "{alerts}");
    let page = run.page();
    let places = ["alerts", "by-rating", "issues", "findings"].map(|id| page.find(&format!(" id=\"{id}\"")).unwrap());
    assert!(places.is_sorted());
}

#[test]
fn an_alert_in_a_follow_up_counts_even_if_only_a_later_copy_has_it() {
    let first = format!("{PRAISE},2024-01-01 10:00");
    let rows = format!("{first},还不错\n{first},起火了，我要起诉\n{PLACEHOLDER},2024-01-02 10:00,起火\n");
    let run = Tagger::run(&format!("评论内容,评论时间,追评内容\n{rows}"));
    let expected = json!({"reviews": 2, "danger": {"count": 2, "rows": [1, 3]}, "legal": {"count": 1, "rows": [1]}});
    assert_eq!(json!(run.summary.findings.alerts), expected);
    assert_eq!(run.summary.findings.attention.to_answer.len(), 2);
    assert!(run.section("alerts").contains(&marked("我要起诉")));
}

#[test]
fn a_clause_is_marked_after_markup_emoji_and_any_length_of_praise() {
    let text = format!("😀<b>好</b>&amp;{}，外机起火快打13812345678，就这样", "很好".repeat(2000));
    let alerts = Tagger::run(&format!("评论内容\n{text}\n")).section("alerts");
    assert!(alerts.contains(&format!("很好，{}，就这样</p>", marked("外机起火快打***********"))), "{alerts}");
    assert!(alerts.contains("<p>…") && alerts.len() < 3000);
}

#[test]
fn the_page_quotes_a_bounded_number_and_the_workbook_has_them_all() {
    let run = Tagger::run(&format!("评论内容\n{}我要起诉\n", "起火了\n".repeat(150)));
    let alerts = run.section("alerts");
    assert_eq!([marked("起火了"), marked("我要起诉")].map(|mark| alerts.matches(&mark).count()), [100, 1]);
    assert!(alerts.contains("全部 150 条见 reviews.xlsx"));
    assert_eq!(run.column("风险提示").iter().filter(|cell| *cell == "安全风险").count(), 150);
}

#[test]
fn only_a_model_that_looks_for_alerts_gives_an_all_clear() {
    let file = csv(&[row(5, 0, "甲")]);
    let said = |run: Run| ["模型没有发现", "没有排查"].map(|words| run.page().contains(words));
    assert_eq!([said(Tagger::run(&file)), said(Run::of(&file))], [[true, false], [false, true]]);
    assert!(Run::of(&file).summary.findings.alerts.is_none());
}

#[test]
fn only_the_quoted_reviews_are_explained_and_only_on_request() {
    let file = format!("评论内容,追评内容\n{}很好,起火了太失望\n", format!("{COMPLAINT},\n").repeat(500));
    let run = |explain| {
        let tagger = Tagger::default();
        (tagger.run_with(&file, Options { explain, ..Options::default() }), tagger.explained.load(Ordering::Relaxed))
    };
    let ((plain, none), (explained, some)) = (run(false), run(true));
    assert!(none == 0 && !plain.page().contains(r#"<b class="reason">"#));
    assert!((3..20).contains(&some), "{some}");
    let reason = r#"<b class="reason">失望</b>"#;
    assert!(explained.section("alerts").contains(&marked(reason)));
    let quotes = explained.section("attention");
    assert_eq!(quotes.matches(reason).count(), quotes.matches("<article").count());
}
