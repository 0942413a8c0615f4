//! Drives reports in headless Chromium: `cargo test --workspace --test report -- --ignored`.
//! It runs `$CHROMIUM`, or else `chromium` from the `PATH`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::page::{MARKUP, run_with_a_sample, run_with_markup};
use crate::support::*;
use crate::tagger::Tagger;

/// Opens the report in a frame `width` wide, and returns what `steps`, a function body in
/// JavaScript, returns. `harness.html` defines the helpers that it may use.
fn drive(run: &Run, width: u32, steps: &str) -> Value {
    let folder = run.folder.path();
    let harness = include_str!("harness.html").replace("WIDTH", &width.to_string());
    fs::write(folder.join("harness.html"), harness.replace("STEPS", steps)).unwrap();
    let program = std::env::var_os("CHROMIUM").unwrap_or_else(|| "chromium".into());
    let output = Command::new(program)
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .args(is_root(run).then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.join("profile").display()))
        .arg(folder.join("harness.html"))
        .output()
        .expect("install Chromium, or set CHROMIUM to its path");
    let dom = String::from_utf8_lossy(&output.stdout);
    let result = dom.split_once("<xmp>").and_then(|(_, rest)| rest.split_once("</xmp>"));
    let (result, _) = result.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    serde_json::from_str(result).unwrap()
}

/// Chromium does not start as root with its sandbox on. We own the folder that we made.
#[cfg(unix)]
fn is_root(run: &Run) -> bool {
    std::os::unix::fs::MetadataExt::uid(&run.folder.path().metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Run) -> bool {
    false
}

fn eventful_shop() -> Vec<Row> {
    shop(9, 1500, |day, product| if (213..244).contains(&day) || product == "乙" { 0.5 } else { 0.08 })
}

#[test]
#[ignore = "needs Chromium"]
fn every_number_opens_as_many_reviews_as_it_says() {
    let steps = r#"
        const numbers = all("button.figure").filter((b) => /^[\d,]+$/.test(b.textContent));
        const wrong = numbers.filter((number) => {
          number.click();
          return text('#drawer-count') !== `共 ${number.textContent} 条`;
        });
        one(".tile.negative .figure").click();
        const firstPage = all('#drawer .review').length;
        while (!one('#drawer-more').hidden) one('#drawer-more').click();
        const tags = all('#drawer header .tag').map((tag) => tag.textContent);
        one('#close').click();
        return [numbers.length > 40, wrong.length, firstPage, tags.length, [...new Set(tags)], one('#drawer').open];"#;
    let rows = eventful_shop();
    let complaints = rows.iter().filter(|row| row.stars <= 2).count();
    let seen = drive(&Tagger::run(&csv(&rows)), 1200, steps);
    assert_eq!(seen, json!([true, 0, 50, complaints, ["负面"], false]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_word_is_marked_in_its_reviews_and_search_finds_any_spelling() {
    let mut rows = eventful_shop();
    rows[7].text = "连不上WiFi，失望".to_owned();
    let steps = r#"
        one('.cloud [data-word="噪音"]').dispatchEvent(new MouseEvent("click", { bubbles: true }));
        const marks = [...new Set(all("mark").map((mark) => mark.textContent))];
        return [marks, search("ｗｉｆｉ 失望"), text("mark"), search('#8'), search("乙"), search("@乙").length];"#;
    let found = json!(["连不上WiFi，失望"]);
    let seen = drive(&Run::of(&csv(&rows)), 1200, steps);
    assert_eq!(seen, json!([["噪音"], found, "WiFi", found, [], 50]));
}

#[test]
#[ignore = "needs Chromium"]
fn an_issue_marks_its_clauses_and_narrows_any_list() {
    let mut rows = eventful_shop();
    rows[..20].iter_mut().for_each(|row| row.text = "😀好看，到处漏水，噪音很大，失望".to_owned());
    let steps = r#"
        const marks = () => [...new Set(all('#drawer mark').map((mark) => mark.textContent))];
        all('#issues .name button')[1].click();
        const ofIssue = marks();
        one(".aspects .positive[data-topic='p8.'] button").click();
        const ofPraise = marks();
        one(".tile.negative .figure").click();
        const unmarked = marks();
        one('#topic').selectedIndex = 2;
        one('#topic').dispatchEvent(new Event("change"));
        return [ofIssue, ofPraise, unmarked, one('#topic').selectedOptions[0].text, all('#drawer .review').length, marks()];"#;
    let seen = drive(&Tagger::run(&csv(&rows)), 1200, steps);
    assert_eq!(seen, json!([["到处漏水"], ["😀好看"], [], "漏水、漏液 (20)", 20, ["到处漏水"]]));
}

#[test]
#[ignore = "needs Chromium"]
fn markup_in_reviews_is_shown_and_never_run() {
    let steps = r#"
        all("button[data-figure]").forEach((button) => button.click());
        search("onload");
        return [page.title === "ran", all("svg").length, text('#drawer .product')];"#;
    assert_eq!(drive(&run_with_markup(), 1200, steps), json!([false, 1, MARKUP]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_sample_is_called_a_sample() {
    let steps = r#"
        one(".tile.positive .figure").click();
        const many = text('#drawer-count');
        one(".tile.negative .figure").click();
        return [many.startsWith("共 2,399 条，本页只收录了其中"), text('#drawer-count')];"#;
    assert_eq!(drive(&run_with_a_sample(), 1200, steps), json!([true, "共 1 条"]));
}

#[test]
#[ignore = "needs Chromium"]
fn nothing_sticks_out_of_a_phones_screen() {
    let mut rows = eventful_shop();
    for row in rows.iter_mut().filter(|row| row.product == "乙") {
        row.product = "某某牌1.5匹新一级能效变频冷暖自清洁壁挂式空调挂机KFR-35GW/ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        row.text += &format!("起火起诉遥控器{}", "a".repeat(200));
    }
    let steps = "return page.documentElement.scrollWidth - page.documentElement.clientWidth;";
    for collected in [Default::default(), haoping_report::Collected::ByRating] {
        let options = haoping_report::Options { collected, ..Default::default() };
        assert_eq!(drive(&Tagger::default().run_with(&csv(&rows), options), 360, steps), json!(0));
    }
}
