use std::cmp::Reverse;

use haoping_report::stats::collection::Sign;
use haoping_report::{Collected, Options, Scope};
use haoping_table::{ReadOptions, Source};
use rand::seq::SliceRandom;

use crate::support::*;

fn signs(rows: &[Row]) -> Vec<Sign> {
    let collection = Run::of(&csv(rows)).summary.findings.collection;
    collection.evidence.into_iter().map(|evidence| evidence.sign).collect()
}

/// What a script gets from a steady shop when it fetches the newest `cap` of each product's tabs.
fn fetched_by_tab(cap: usize) -> Vec<Row> {
    let all = shop(1, 12_000, |_, _| 0.06);
    let mut rows = Vec::new();
    for product in ["甲", "乙", "丙", "丁"] {
        for tab in [4..=5, 2..=3, 1..=1] {
            let listed = all.iter().rev().filter(|r| r.product == product && tab.contains(&r.stars));
            rows.extend(listed.take(cap).cloned());
        }
    }
    rows
}

#[test]
fn a_file_fetched_tab_by_tab_gets_no_trend_ranking_or_intervals() {
    let scope = Scope { since: Some(date("2024-07")), ..Scope::default() };
    let run = Run::with(&csv(&fetched_by_tab(237)), Options { scope, ..Options::default() }).unwrap();
    let page = run.page();
    let found = run.summary.findings;
    assert!(found.collection.by_rating);
    assert!(found.trend.is_none() && found.products.is_none() && found.period_before.is_none());
    assert_eq!((found.sentiment.negative.interval, found.stars.unwrap().mean), (None, None));
    let mix = found.complaint_mix.unwrap();
    let noise = mix.columns.iter().position(|word| word == "噪音").unwrap();
    assert_eq!(mix.by_product.len(), 4);
    let before = mix.period_before.unwrap();
    assert_eq!((before.key.1, &before.mentions[noise]), (date("2024-06-30"), &before.reviews));
    assert!(mix.by_product.iter().all(|row| row.mentions[noise] == row.reviews));
    assert!(page.find("按评分分别采集").unwrap() < page.find(r#"id="findings""#).unwrap());
}

#[test]
fn it_is_recognised_shuffled_and_without_its_products_or_stars() {
    let mut rows = fetched_by_tab(237);
    rows.shuffle(&mut random(2));
    let none = || Some("none".to_owned());
    for read in [
        ReadOptions::default(),
        ReadOptions { product_column: none(), ..ReadOptions::default() },
        ReadOptions { product_column: none(), stars_column: none(), ..ReadOptions::default() },
    ] {
        let run = Run::with(&csv(&rows), Options { read, ..Options::default() }).unwrap();
        assert!(run.summary.findings.collection.by_rating);
    }
}

/// `counts` rows of one to five stars, each kind spread over the same 300 days, shuffled.
fn with_counts(counts: [u64; 5]) -> Vec<Row> {
    let kinds = (1..).zip(counts);
    let mut rows: Vec<Row> =
        kinds.flat_map(|(stars, n)| (0..n).map(move |at| row(stars, at * 300 / n, "甲"))).collect();
    rows.shuffle(&mut random(3));
    rows
}

#[test]
fn counts_give_it_away_where_dates_do_not() {
    let capped = |good, middling, bad| [Sign::Capped { good, middling, bad }];
    assert_eq!(signs(&with_counts([100, 20, 31, 4, 96])), capped(100, 51, 100));
    assert_eq!(signs(&with_counts([412, 60, 133, 9, 981])), capped(990, 193, 412));
    assert_eq!(signs(&with_counts([80, 80, 80, 80, 80])), capped(160, 160, 80));
    assert_eq!(signs(&with_counts([90, 14, 23, 0, 0])), [Sign::NoPraise { good: 0, rows: 127 }]);
    let extremes = Sign::OnlyExtremes { one_star: 211, five_star: 317 };
    assert_eq!(signs(&with_counts([211, 0, 0, 0, 317])), [extremes]);
}

#[test]
fn a_file_of_complaints_alone_still_gets_their_mix() {
    let mix = Run::of(&csv(&with_counts([90, 14, 0, 0, 0]))).summary.findings.complaint_mix.unwrap();
    assert_eq!((mix.columns[0].as_str(), mix.overall.mentions[0].len()), ("噪音", 104));
}

#[test]
fn bad_ratings_in_a_block_between_other_ratings_give_it_away() {
    let mut rows = with_counts([64, 11, 17, 30, 403]);
    rows.sort_by_key(|row| [1, 2, 2, 0, 0][usize::from(row.stars) - 1]);
    assert_eq!(signs(&rows), [Sign::Block { rows: 64, first_row: 434 }]);
}

#[test]
fn so_does_a_middle_tab_of_mixed_stars_beside_them() {
    let mut rows = with_counts([301, 31, 47, 20, 404]);
    rows.sort_by_key(|row| [2, 1, 1, 0, 0][usize::from(row.stars) - 1]);
    assert_eq!(signs(&rows), [Sign::Block { rows: 301, first_row: 503 }]);
    rows.sort_by_key(|row| row.stars);
    assert_eq!(signs(&rows), []);
}

#[test]
fn one_small_listing_of_nothing_but_bad_ratings_gives_it_away() {
    let mut rows = shop(20, 2000, |_, _| 0.1);
    rows.extend((0..60).map(|day| row(1, day * 6, "戊")));
    rows.shuffle(&mut random(21));
    assert_eq!(signs(&rows), [Sign::NoPraise { good: 0, rows: 60 }]);
}

#[test]
fn one_input_file_for_each_rating_gives_it_away() {
    let (good, bad) = (with_counts([0, 0, 0, 41, 702]), with_counts([44, 0, 0, 0, 0]));
    let sources = [Source::bytes("好评.csv", csv(&good)), Source::bytes("差评.csv", csv(&bad))];
    let run = Run::from_sources(&sources, Options::default()).unwrap();
    assert_eq!(run.summary.findings.collection.evidence[0].part.as_deref(), Some("差评.csv"));
}

#[test]
fn a_complete_export_is_not_one_however_it_is_sorted() {
    let sorts: [fn(&mut [Row]); 5] = [
        |rows| rows.sort_by_key(|row| row.stars),
        |rows| rows.sort_by_key(|row| Reverse(row.stars)),
        |rows| rows.sort_by_key(|row| (row.product, row.stars)),
        |rows| rows.sort_by_key(|row| (Reverse(row.stars), row.product)),
        |rows| rows.sort_by_key(|row| (row.date.to_string()[..7].to_owned(), row.stars)),
    ];
    let mut rows = shop(4, 2000, |day, _| if (213..244).contains(&day) { 0.6 } else { 0.1 });
    let trend = |rows: &[Row]| serde_json::to_value(Run::of(&csv(rows)).summary.findings.trend).unwrap();
    let in_date_order = trend(&rows);
    assert_eq!(in_date_order["rises"][0]["first_period"], "2024-08-01");
    for sort in sorts {
        sort(&mut rows);
        assert_eq!(trend(&rows), in_date_order);
    }
}

#[test]
fn real_bad_news_and_real_recoveries_are_not_taken_for_it() {
    let stories: [fn(u64, &str) -> f64; 6] = [
        |day, _| if day < 120 { 0.8 } else { 0.05 },
        |day, _| if day < 330 { 0.5 } else { 0.05 },
        |day, _| if day < 330 { 0.02 } else { 0.95 },
        |day, _| if day < 200 { 0.0 } else { 0.3 },
        |_, product| if product == "乙" { 0.75 } else { 0.05 },
        |_, _| 0.45,
    ];
    for (seed, story) in (10..).zip(stories) {
        assert_eq!(signs(&shop(seed, 1500, story)), [], "seed {seed}");
    }
    // A sale multiplies the reviews of a healthy shop.
    let mut rows = shop(5, 1000, |_, _| 0.12);
    rows.extend((0..1500).map(|at| row(if at % 50 == 0 { 1 } else { 5 }, 350 + at % 10, "甲")));
    assert_eq!(signs(&rows), []);
}

#[test]
fn very_many_bad_ratings_with_no_other_sign_bring_a_caution() {
    let run = Run::of(&csv(&with_counts([301, 31, 47, 20, 404])));
    assert!(run.summary.findings.trend.is_some());
    assert!(run.page().contains("请先确认数据是怎样采集的"));
}

#[test]
fn the_user_has_the_last_word() {
    let has_trend = |rows: &[Row], collected| {
        let run = Run::with(&csv(rows), Options { collected, ..Options::default() }).unwrap();
        run.summary.findings.trend.is_some()
    };
    assert!(has_trend(&fetched_by_tab(237), Collected::Together));
    assert!(!has_trend(&shop(6, 1000, |_, _| 0.1), Collected::ByRating));
}
