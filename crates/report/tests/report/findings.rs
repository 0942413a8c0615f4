use haoping_report::stats::Unit;
use haoping_report::stats::overview::Change;
use haoping_report::{Options, Scope, last_day};

use crate::support::*;

/// 100 reviews on the 15th of each month of 2024, of which so many complain.
fn months(complaints: &[usize]) -> Vec<Row> {
    let month = |(month, &complaints): (usize, &usize)| {
        let date = date(&format!("2024-{}-15", month + 1));
        (0..100).map(move |at| Row { date, ..row(if at < complaints { 2 } else { 5 }, 0, "甲") })
    };
    complaints.iter().enumerate().flat_map(month).collect()
}

#[test]
fn a_rise_is_marked_with_its_figures_and_its_words() {
    let mut rows = months(&[10, 8, 12, 40, 36, 11]);
    for row in rows[300..330].iter_mut() {
        row.text = "漏水，失望".to_owned();
    }
    let trend = Run::of(&csv(&rows)).summary.findings.trend.unwrap();
    let marked: Vec<bool> = trend.periods.iter().map(|period| period.unusual_rise).collect();
    assert_eq!((trend.unit, marked), (Unit::Month, vec![false, false, false, true, true, false]));
    let [rise] = &trend.rises[..] else { panic!("{:?}", trend.rises) };
    assert_eq!((rise.first_period, rise.last_day), (date("2024-04-01"), date("2024-05-31")));
    assert_eq!((rise.negative.share, rise.usual_share), (Some(0.38), 0.1));
    let words: Vec<_> = rise.words.iter().map(|w| (w.word.as_str(), w.count.len())).collect();
    assert_eq!(words, [("漏水", 30)]);
}

#[test]
fn a_fall_is_no_rise() {
    let trend = Run::of(&csv(&months(&[30, 28, 5, 4, 6]))).summary.findings.trend.unwrap();
    assert!(trend.rises.is_empty());
}

#[test]
fn a_steady_shop_rarely_gets_a_finding() {
    let alarmed = (0..40).filter(|&seed| {
        let found = Run::of(&csv(&shop(seed, 900, |_, _| 0.15))).summary.findings;
        assert!(!found.collection.by_rating);
        let worse = found.products.unwrap().listed.iter().any(|p| p.worse_than_others);
        worse || !found.trend.unwrap().rises.is_empty()
    });
    assert!(alarmed.count() <= 2);
}

#[test]
fn a_handful_of_complaints_marks_no_month_and_ranks_no_product() {
    let mut rows = months(&[5, 5, 5]);
    rows[100..200].iter_mut().for_each(|row| row.product = "乙");
    rows.extend(vec![row(1, 100, "丙"); 8]);
    let found = Run::of(&csv(&rows)).summary.findings;
    assert!(found.trend.unwrap().rises.is_empty());
    let products = found.products.unwrap();
    assert_eq!((products.compared, products.too_small), (2, 1));
    assert!(products.listed.iter().all(|product| !product.worse_than_others));
}

#[test]
fn a_stray_date_does_not_flatten_the_trend() {
    let mut rows = months(&[10, 10, 10, 10]);
    rows.push(Row { date: date("2001"), ..row(5, 0, "甲") });
    let trend = Run::of(&csv(&rows)).summary.findings.trend.unwrap();
    assert_eq!((trend.unit, trend.periods.len(), trend.left_out.len()), (Unit::Month, 4, 1));
}

#[test]
fn only_the_product_that_is_worse_is_marked() {
    let rows = shop(7, 1200, |_, product| if product == "丙" { 0.4 } else { 0.1 });
    let listed = Run::of(&csv(&rows)).summary.findings.products.unwrap().listed;
    let marked: Vec<bool> = listed.iter().map(|product| product.worse_than_others).collect();
    assert_eq!((listed[0].name.as_str(), marked), ("丙", vec![true, false, false, false]));
}

#[test]
fn a_narrowed_report_has_the_same_products_period_before_beside_it() {
    let mut rows = months(&[10, 12, 40, 10]);
    rows.iter_mut().for_each(|row| row.product = "TCL 挂机");
    rows.extend(months(&[25, 25, 25, 25]));
    let march =
        Scope { since: Some(date("2024-03")), until: last_day("2024-03").ok(), products: vec!["ｔｃｌ".to_owned()] };
    let narrowed = |scope| Run::with(&csv(&rows), Options { scope, ..Options::default() }).unwrap();
    let found = narrowed(march.clone()).summary.findings;
    assert_eq!((found.counted.outside_scope, found.sentiment.negative.share), (700, Some(0.4)));
    let before = found.period_before.unwrap();
    assert_eq!((before.since, before.until), (date("2024-02-01"), date("2024-02-29")));
    assert_eq!((before.sentiment.negative.share, before.complaints), (Some(0.12), Change::Up));

    for (month, change) in
        [("2024-01", Change::TooFewReviews), ("2024-02", Change::NoClearChange), ("2024-04", Change::Down)]
    {
        let scope = Scope { since: Some(date(month)), until: last_day(month).ok(), ..march.clone() };
        assert_eq!(narrowed(scope).summary.findings.period_before.unwrap().complaints, change);
    }
}

#[test]
fn each_kind_of_review_lands_in_the_right_lists() {
    // To answer; low stars and no text; high stars, negative; low stars, positive; turns negative.
    for (text, stars, follow_up, expected) in [
        (PRAISE, 5, "", [0, 0, 0, 0, 0]),
        (LUKEWARM, 5, "", [0, 0, 0, 0, 0]),
        (PLACEHOLDER, 5, "", [0, 0, 0, 0, 0]),
        (COMPLAINT, 3, "", [1, 0, 0, 0, 0]),
        (PRAISE, 3, "", [0, 0, 0, 0, 0]),
        (COMPLAINT, 4, "", [1, 0, 1, 0, 0]),
        (MILD_COMPLAINT, 5, "", [1, 0, 0, 0, 0]),
        (LUKEWARM, 3, "", [1, 0, 0, 0, 0]),
        (PRAISE, 2, "", [1, 0, 0, 1, 0]),
        (PLACEHOLDER, 1, "", [0, 1, 0, 0, 0]),
        (PRAISE, 5, COMPLAINT, [1, 0, 0, 0, 1]),
        (PRAISE, 5, MILD_COMPLAINT, [1, 0, 0, 0, 0]),
        (PLACEHOLDER, 5, COMPLAINT, [1, 0, 0, 0, 1]),
        (COMPLAINT, 1, COMPLAINT, [1, 0, 0, 0, 0]),
    ] {
        let file = format!("评论内容,星级,追评内容\n{PRAISE},5,{PRAISE}\n{text},{stars},{follow_up}\n");
        let lists = Run::of(&file).summary.findings.attention;
        let sizes = [
            lists.to_answer,
            lists.low_stars_without_text,
            lists.high_stars_negative_text,
            lists.low_stars_positive_text,
            lists.follow_ups_turning_negative,
        ];
        assert_eq!(sizes.map(|list| list.len()), expected, "{text} {stars} {follow_up}");
    }
}

#[test]
fn a_model_that_often_opposes_the_stars_is_put_in_doubt() {
    let in_doubt = |opposed: usize| {
        let mut rows = [vec![row(5, 0, "甲"); 50], vec![row(3, 0, "甲"); 9]].concat();
        rows[..opposed].iter_mut().for_each(|row| row.text = COMPLAINT.to_owned());
        let run = Run::of(&csv(&rows));
        (run.page().contains("请先抽查"), run.summary.findings.stars.unwrap().opposed_by_model.share)
    };
    assert_eq!([in_doubt(2), in_doubt(10)], [(false, Some(0.04)), (true, Some(0.2))]);
}

#[test]
fn three_stars_with_a_complaint_count_as_negative_and_oppose_nothing() {
    let complaint = Row { text: COMPLAINT.to_owned(), ..row(3, 0, "甲") };
    let found = Run::of(&csv(&[vec![row(5, 0, "甲"); 50], vec![complaint; 30]].concat())).summary.findings;
    let opposed = found.stars.unwrap().opposed_by_model;
    assert_eq!((found.sentiment.negative.count.len(), opposed.count.len(), opposed.of), (30, 0, 50));
}

#[test]
fn words_count_reviews_and_leave_out_what_both_sides_say() {
    let praise = "外形外观：空调漂亮，漂亮\n".repeat(40);
    let complaints = "空调漏水，失望\n".repeat(15) + &"空调不制冷，失望\n".repeat(10) + "空调生锈，失望\n";
    let words = Run::of(&format!("评论内容\n{praise}{complaints}")).summary.findings.words;
    let listed = |side: &[haoping_report::stats::words::Keyword]| -> Vec<String> {
        side.iter().map(|keyword| format!("{} {}", keyword.word, keyword.count.len())).collect()
    };
    assert_eq!(listed(&words.of_complaints), ["失望 26", "漏水 15", "不制冷 10"]);
    assert_eq!(listed(&words.complaint_subjects), ["空调 26", "漏水 15", "不制冷 10"]);
    assert_eq!(listed(&words.of_praise), ["漂亮 40"]);
    assert_eq!((words.top[0].word.as_str(), words.top[0].count.len()), ("空调", 66));
}

#[test]
fn neither_the_products_name_nor_a_word_of_praise_is_a_subject_of_complaint() {
    let says = |text: &str, stars, count| vec![Row { text: text.to_owned(), ..row(stars, 0, "某牌空调") }; count];
    let rows = [says("空调漏水，失望", 1, 9), says("漂亮，失望", 1, 5), says("漂亮", 5, 20)].concat();
    let subjects = Run::of(&csv(&rows)).summary.findings.words.complaint_subjects;
    assert!(subjects.iter().map(|keyword| &keyword.word).eq(["漏水"]));
}

#[test]
fn lengths_count_characters() {
    let texts = [3, 10, 11, 300].map(|length| "好".repeat(length)).join("\n");
    let lengths = Run::of(&format!("评论内容\n{texts}\n好\n")).summary.findings.lengths.positive;
    let counts: Vec<usize> = lengths.counts.iter().map(|bin| bin.len()).collect();
    assert_eq!((counts, lengths.median), (vec![3, 1, 0, 0, 0, 1], Some(10)));
}
