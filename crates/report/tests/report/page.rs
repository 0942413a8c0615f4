use haoping::Prediction;
use haoping_report::{Classifier, Language, ModelCard, Options, Polarity, Result, Scope, analyze};
use haoping_table::Source;
use serde_json::Value;

use crate::support::*;
use crate::tagger::Tagger;

pub const MARKUP: &str = r#"</script><svg onload='document.title="ran"'><!--</title>"#;

/// Markup in the text, the follow-up, the product, a header, an issue's name and the file's name.
pub fn run_with_markup() -> Run {
    let cell = format!("\"{}\"", MARKUP.replace('"', "\"\""));
    let complaint = cell.replace("<!--", "<!--失望起火遥控器");
    let rows = format!("{complaint},5,{cell},{complaint}\n{PRAISE},5,乙,\n").repeat(40);
    let file = format!("评论内容,星级,商品名称<svg>,追评内容\n{rows}");
    let mut options = Options::default();
    options.read.product_column = Some("3".to_owned());
    Run::by(&Tagger::default(), &[Source::bytes("<svg onload=ran>.csv", file)], options).unwrap()
}

fn data(page: &str) -> Value {
    let start = page.split_once(r#"id="data">"#).unwrap().1;
    serde_json::from_str(start.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn markup_in_a_file_stays_text() {
    let page = run_with_markup().page();
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert_eq!((page.matches("<svg").count(), page.matches("<!--").count()), (1, 0));
    assert!(data(&page)["products"].as_array().unwrap().contains(&MARKUP.into()));
}

#[test]
fn neither_page_nor_summary_holds_a_buyer_a_phone_an_order_or_a_folder() {
    let row =
        "隔壁老王,U77881,失望，订单250309887766，电话13812345678，噪音大加微信laowang88,起火了快打 139-8765-4321\n";
    let file = format!("用户昵称,用户ID,评论内容,追评内容\n{}", row.repeat(40));
    let sources = [Source::bytes("home/xiaoli/评论.csv", file)];
    let run = Run::by(&Tagger::default(), &sources, Options::default()).unwrap();
    let written = run.page() + &serde_json::to_string(&run.summary).unwrap();
    assert!(written.contains("订单************，电话***********"));
    for secret in ["隔壁老王", "77881", "887766", "12345678", "laowang", "8765", "xiaoli"] {
        assert!(!written.contains(secret), "{secret}");
    }
}

#[test]
fn a_narrowed_page_holds_nothing_of_the_other_products() {
    let other = Row { text: "别家的评价".to_owned(), ..row(5, 0, "别家的商品") };
    let scope = Scope { products: vec!["甲".to_owned()], ..Scope::default() };
    let run = Run::with(&csv(&[other, row(1, 0, "甲")]), Options { scope, ..Options::default() });
    let page = run.unwrap().page();
    assert!(page.contains(COMPLAINT) && !page.contains("别家"));
}

/// More text than a page has room for.
pub fn run_with_a_sample() -> Run {
    let mut rows = vec![Row { text: "。".repeat(1400), ..row(5, 1, "甲") }; 2400];
    rows[1234] = row(1, 0, "甲");
    Run::of(&csv(&rows))
}

#[test]
fn a_large_file_gives_a_small_page_that_keeps_the_rare_reviews() {
    let page = run_with_a_sample().page();
    assert!(page.len() < 10_000_000, "{} bytes", page.len());
    let data = data(&page);
    let reviews = data["reviews"].as_array().unwrap();
    assert!((1000..2400).contains(&reviews.len()));
    assert!(reviews.iter().any(|review| review["t"] == COMPLAINT));
}

#[test]
fn the_english_page_has_no_chinese_but_the_files_own() {
    let mut rows = shop(8, 900, |day, product| if day > 300 || product == "乙" { 0.4 } else { 0.05 });
    for row in &mut rows {
        row.text = if row.stars < 3 { "noisy 噪音失望 起火" } else { "quiet" }.to_owned();
    }
    let scope = Scope { since: Some(date("2024-03")), ..Scope::default() };
    for collected in [Default::default(), haoping_report::Collected::ByRating] {
        let options = Options { language: Language::English, scope: scope.clone(), collected, ..Options::default() };
        let plain = Run::with(&csv(&rows), options.clone()).unwrap().page();
        let page = plain + &Tagger::default().run_with(&csv(&rows), Options { explain: true, ..options }).page();
        let own = "噪音起火失望甲乙丙丁评论内容星级时间商品名称";
        let chinese = |c: &char| matches!(c, '\u{3000}'..='\u{9fff}' | '，' | '：' | '（');
        let stray: String = page.chars().filter(chinese).filter(|&c| !own.contains(c)).collect();
        assert_eq!(stray, "");
    }
}

#[test]
fn a_file_with_nothing_to_analyse_still_gets_a_sound_page() {
    let page = Tagger::run(&format!("评论内容,星级\n{PLACEHOLDER},5\n")).page();
    assert!(page.contains("样本太少") && !page.contains("NaN") && !page.contains("inf%"));
}

#[test]
fn a_model_with_two_classes_shows_no_neutral_share() {
    struct TwoClasses;
    impl Classifier for TwoClasses {
        fn card(&self) -> Result<ModelCard> {
            Ok(ModelCard { labels: vec![Polarity::Positive, Polarity::Negative], ..ModelCard::default() })
        }
        fn classify(&self, texts: &[&str]) -> Result<Vec<Prediction>> {
            let mut predictions = Keywords.classify(texts)?;
            predictions.iter_mut().for_each(|prediction| _ = prediction.scores.remove(1));
            Ok(predictions)
        }
        fn explain(&self, texts: &[&str], predictions: &mut [Prediction]) -> Result<()> {
            Keywords.explain(texts, predictions)
        }
    }
    let file = csv(&[row(5, 0, "甲"), row(1, 0, "甲")]);
    let run = Run::of(&file);
    assert!(run.page().contains("tile neutral"));
    let options = Options { output: run.folder.path().to_owned(), ..Options::default() };
    analyze(&[Source::bytes("评论.csv", file)], &TwoClasses, &options, |_| ()).unwrap();
    assert!(!run.page().contains("tile neutral") && run.page().contains("只分正面和负面"));
}
