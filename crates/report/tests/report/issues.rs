use haoping_report::stats::issues::Issues;
use haoping_report::stats::{Group, Unit};
use haoping_report::{Collected, Options, Scope, last_day};

use crate::support::*;
use crate::tagger::{OWN_NAME, Tagger};

fn says(text: &str, stars: u8, count: usize) -> Vec<Row> {
    vec![Row { text: text.to_owned(), ..row(stars, 0, "甲") }; count]
}

fn issues(run: &Run) -> &Issues {
    run.summary.findings.issues.as_ref().unwrap()
}

fn ranking(run: &Run) -> Vec<String> {
    issues(run).ranked.iter().map(|issue| format!("{} {}", issue.found.name.chinese, issue.found.count.len())).collect()
}

fn sizes(groups: &[Group]) -> Vec<usize> {
    groups.iter().map(Group::len).collect()
}

/// 60 reviews a month of each of two products. 乙 is noisy all year, and both leak in March.
fn two_faults() -> Vec<Row> {
    let month = |month: usize| {
        (0..120).map(move |at| {
            let product = ["甲", "乙"][at % 2];
            let (text, stars) = match at {
                ..30 if product == "乙" => (COMPLAINT, 2),
                30..50 => ("乱收费，失望", 1),
                50..90 if month == 3 => ("漏水，失望", 1),
                _ => (PRAISE, 5),
            };
            Row { text: text.to_owned(), stars, date: date(&format!("2024-{month}-15")), product }
        })
    };
    (1..=6).flat_map(month).collect()
}

#[test]
fn issues_rank_by_the_reviews_that_complain_at_any_stars() {
    let rows = [
        says("漏水，失望", 1, 6),
        says("好看，就是噪音大", 5, 5),
        says("噪音大，晚上噪音更大", 3, 3),
        says("箱子破了", 4, 4),
    ];
    let run = Tagger::run(&csv(&rows.concat()));
    assert_eq!(ranking(&run), ["噪音大 8", "漏水、漏液 6", "包装方面的问题 4"]);
    let noise = &issues(&run).ranked[0];
    assert_eq!((sizes(&noise.by_stars), noise.with_high_stars.len()), (vec![0, 0, 3, 0, 5], 5));
    assert_eq!((noise.mean_stars, noise.share), (Some(4.25), Some(8.0 / 18.0)));
    let details = run.section("details");
    assert!(
        details.contains(r#"好看，<mark class="clause">就是噪音大</mark>"#) && details.contains("#12"),
        "{details}"
    );
}

#[test]
fn a_review_counts_once_with_its_follow_up_and_its_copies() {
    let twice = "漏水,2024-01-01 10:00,还是漏水\n".repeat(2);
    let run = Tagger::run(&format!("评论内容,评论时间,追评内容\n{twice}{PLACEHOLDER},2024-01-02 10:00,漏水了\n"));
    assert_eq!(ranking(&run), ["漏水、漏液 2"]);
    assert_eq!(issues(&run).ranked[0].share, Some(1.0));
}

#[test]
fn a_complaint_is_of_the_other_kind_only_if_the_review_names_no_issue_of_its_aspect() {
    let run = Tagger::run("评论内容,追评内容\n质量差，漏水,\n质量差,漏水\n质量差，噪音大，质量差,\n");
    assert_eq!(ranking(&run), ["漏水、漏液 2", "质量方面的其他问题 1", "噪音大 1"]);
    assert_eq!(issues(&run).aspects[0].complaints.len(), 3);
}

#[test]
fn what_the_file_hardly_mentions_is_counted_but_out_of_sight() {
    let rows = [says(COMPLAINT, 1, 400), says("好看", 5, 50), says("好吃", 5, 3), says("假货", 1, 3)];
    let run = Tagger::run(&csv(&rows.concat()));
    let page = run.page();
    assert_eq!(["外观", "口味", "正品", "物流"].map(|name| page.contains(name)), [true, false, false, false]);
    let found = issues(&run);
    assert_eq!((found.rare[0].aspect.as_str(), found.with_rare.len()), ("authenticity", 3));
    let aspects = found.aspects.iter().map(|a| (a.aspect.as_str(), a.complaints.len(), a.praise.len(), a.rare));
    let expected = [
        ("performance", 400, 0, false),
        ("authenticity", 3, 0, true),
        ("appearance", 0, 50, false),
        ("taste", 0, 3, true),
    ];
    assert_eq!(aspects.collect::<Vec<_>>(), expected);
}

#[test]
fn phrases_come_from_the_issues_own_clauses_and_are_counted_in_every_review() {
    let rows =
        [says("外观很漂亮，外机噪音太大了", 1, 2000), says("噪音像拖拉机", 2, 700), says("噪音吵13812345678", 2, 300)];
    let run = Tagger::run(&csv(&rows.concat()));
    let phrases = issues(&run).ranked[0].phrases.iter().map(|found| (found.phrase.as_str(), found.count.len()));
    assert_eq!(phrases.collect::<Vec<_>>(), [("外机噪音太大", 2000), ("噪音像拖拉机", 700), ("噪音吵", 300)]);
}

#[test]
fn an_issue_is_traced_to_its_product_or_month_and_an_even_one_to_neither() {
    let run = Tagger::run(&csv(&two_faults()));
    assert_eq!(ranking(&run), ["安装额外收费 120", "噪音大 90", "漏水、漏液 40"]);
    let places = issues(&run).ranked.iter().map(|issue| {
        let product = issue.worst_product.as_ref().map(|worst| (worst.key.as_str(), worst.share.share));
        (product, issue.worst_period.as_ref().map(|worst| worst.key))
    });
    assert!(places.eq([(None, None), (Some(("乙", Some(0.25))), None), (None, Some(date("2024-03")))]));

    let mix = issues(&run).mix.as_ref().unwrap();
    assert_eq!((mix.unit, mix.columns.join(" ")), (Some(Unit::Month), "extra-fees noise leak".to_owned()));
    assert_eq!((mix.by_period[2].reviews.len(), sizes(&mix.by_period[2].mentions)), (120, vec![20, 15, 40]));
    assert_eq!((mix.by_product[1].key.as_str(), sizes(&mix.by_product[1].mentions)), ("甲", vec![60, 0, 20]));
}

#[test]
fn a_narrowed_report_ranks_its_own_period_beside_the_one_before() {
    let scope = Scope { since: Some(date("2024-04")), until: last_day("2024-04").ok(), products: Vec::new() };
    let run = Tagger::default().run_with(&csv(&two_faults()), Options { scope, ..Options::default() });
    assert_eq!(ranking(&run), ["安装额外收费 20", "噪音大 15"]);
    let before = issues(&run).mix.as_ref().unwrap().period_before.as_ref().unwrap();
    assert_eq!((before.key.0, before.reviews.len(), sizes(&before.mentions)), (date("2024-03"), 120, vec![20, 15]));
}

#[test]
fn in_a_file_collected_by_rating_no_share_depends_on_how_much_praise_was_fetched() {
    let seen = |rows: &[Row]| {
        let options = Options { collected: Collected::ByRating, ..Options::default() };
        let run = Tagger::default().run_with(&csv(rows), options);
        assert!(!run.section("aspects").contains("抱怨占比") && run.summary.findings.complaint_mix.is_none());
        serde_json::json!([&issues(&run).ranked, &issues(&run).mix])
    };
    let few = seen(&two_faults());
    assert_eq!(few, seen(&[two_faults(), says(PRAISE, 5, 900)].concat()));
    assert_eq!([&few[0][0]["share_of_complaining"], &few[1]["overall"]["reviews"]], [0.48, 250.0]);
}

#[test]
fn the_workbook_has_alerts_issues_and_a_column_per_aspect() {
    let run = Tagger::run("评论内容,追评内容\n制冷很快，噪音大，好看,起火了，箱子破了，我要起诉\n还没用,\n");
    for (header, first) in [
        ("风险提示", "安全风险；法律维权"),
        ("风险语句", "起火了；我要起诉"),
        ("提到的问题", "包装方面的问题；噪音大"),
        ("方面：使用效果", "有褒有贬"),
        ("方面：外观", "正面"),
        ("方面：包装", "负面"),
        ("方面：物流", ""),
    ] {
        assert_eq!(run.column(header), [first, ""], "{header}");
    }
}

#[test]
fn a_users_own_issue_ranks_like_the_others_and_its_name_stays_text() {
    let run = Tagger::run(&csv(&[two_faults(), says("遥控器失灵", 2, 200)].concat()));
    assert_eq!(ranking(&run)[0], format!("{OWN_NAME} 200"));
    assert!(run.section("issues").contains("=&#60;svg onload") && !run.page().contains("<svg onload"));
    assert_eq!(run.column("提到的问题").last().unwrap(), OWN_NAME);
    assert_eq!(run.column(&format!("方面：{OWN_NAME}")).last().unwrap(), "负面");
}

#[test]
fn a_phrase_keeps_its_negation() {
    let rows = [
        says("漏水也不解决问题", 1, 3),
        says("漏水了没有解决问题", 1, 2),
        says("漏水一直没解决问题", 1, 2),
        says("漏水无法解决问题", 1, 2),
    ];
    let run = Tagger::run(&csv(&rows.concat()));
    let phrases: Vec<_> = issues(&run).ranked[0].phrases.iter().map(|found| &found.phrase).collect();
    assert!(!phrases.is_empty() && phrases.iter().all(|phrase| !phrase.starts_with("解决")), "{phrases:?}");
}
