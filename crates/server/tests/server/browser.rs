//! The page in headless Chromium: `cargo test --workspace --test server -- --ignored`.

use std::fs;
use std::path::Path;

use haoping_server::{Access, Config};
use haoping_table::{ReadOptions, Reviews, Source};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::chromium::{Tab, wait};
use crate::support::*;

/// Also fails on any script error, and on anything that the page's policy had to block.
fn assert_nothing_came_from_outside(tab: &Tab, site: &Site) {
    let ours = format!("http://{}/", site.server.address());
    let urls: Vec<_> = tab.events.iter().filter_map(|event| event["params"]["request"]["url"].as_str()).collect();
    let is_ours = |url: &&str| url.trim_start_matches("blob:").starts_with(&ours) || url.starts_with("data:");
    assert!(!urls.is_empty() && urls.iter().all(is_ours), "{urls:?}");
    let is_fault = |event: &&Value| {
        event["method"] == "Runtime.exceptionThrown" || event["params"]["entry"]["source"] == "security"
    };
    assert_eq!(tab.events.iter().find(is_fault), None);
}

#[test]
#[ignore = "needs Chromium"]
fn a_typed_review_shows_its_verdict_aspects_and_words_as_text_on_a_phone() {
    let site = Site::start();
    let review = format!("😀<img src=x onerror=alert(1)>蓝牙太差了老是连不上，退货 {}", "a".repeat(80));
    let result = site.post("/v1/analyze", json!({"texts": [review], "explain": true})).json()["results"][0].take();
    let words: Vec<_> = result["explanation"].as_array().unwrap().iter().map(|mark| &mark["text"]).collect();

    let mut tab = Tab::open(&site, 360);
    tab.type_into("#review", &review);
    tab.wait_for("shown('mark')");
    let seen = tab.run("[texts('.headline b'), texts('.marked'), texts('mark'), texts('img')]");
    assert_eq!(seen, json!([["负面"], [review], words, []]));
    assert_eq!(tab.run("texts('.mentions li').some((line) => line.startsWith('连接负面 · 无法连接'))"), true);
    assert_eq!(tab.run("one('#options').open = true; one('html').scrollWidth - one('html').clientWidth"), 0);

    tab.type_into("#review", "此用户未填写评价内容");
    tab.wait_for("texts('#verdict')[0].includes('默认评价')");

    // Which words raise an alert is the model's affair, so this answer is made up.
    let mut alarming = result.clone();
    alarming["alerts"] = json!([{"kind": "danger", "start": 0, "end": 2, "text": "漏电"}]);
    tab.run(&format!(
        "window.fetch = async () => Response.json({{ results: [{alarming}] }}); one('#examples button').click()"
    ));
    tab.wait_for("texts('#verdict .problem').includes('▲ 涉及安全问题：漏电')");
    assert_nothing_came_from_outside(&tab, &site);
}

#[test]
#[ignore = "needs Chromium"]
fn a_dropped_export_becomes_a_report_to_read_and_a_workbook_to_download() {
    let site = Site::start();
    let mut tab = Tab::open(&site, 1200);
    tab.drop_file(&Path::new(EXAMPLE).canonicalize().unwrap());
    tab.wait_for("!!one('#report').contentDocument?.querySelector('#data + script')");
    let click_through = "const report = one('#report').contentDocument;
        report.querySelector('button.figure').click(); report.querySelector('dialog').open";
    assert_eq!(tab.run(click_through), true);

    let rows = |path: &Path| {
        let options = ReadOptions { text_column: Some("评价内容".into()), ..ReadOptions::default() };
        Reviews::open(&[Source::from_arg(path)], &options).unwrap().map(|row| row.unwrap().text).collect::<Vec<_>>()
    };
    assert_eq!(rows(&tab.download("#workbook", "reviews-分析结果.xlsx")), rows(Path::new(EXAMPLE)));
    assert!(fs::read_to_string(tab.download("#save", "reviews-分析报告.html")).unwrap().contains("评价分析报告"));
    assert_nothing_came_from_outside(&tab, &site);
}

#[test]
#[ignore = "needs Chromium"]
fn behind_a_key_an_upload_shows_progress_can_be_cancelled_and_a_wrong_column_mended() {
    let site = Site::with(Config { access: Access::Key("sesame".into()), ..Config::default() });
    let mut tab = Tab::open(&site, 1200);
    for (key, next) in [("芝麻", "shown('#wrong-key')"), ("sesame", "shown('#tools')")] {
        tab.type_into("#key", key);
        tab.run("one('#unlock button').click()");
        tab.wait_for(next);
    }

    let folder = TempDir::new().unwrap();
    let file = |name: &str, content: &str| {
        fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name)
    };
    tab.choose_file(&file("huge.csv", &huge_file()));
    tab.wait_for("one('#progress').value > 0 && texts('#step')[0].startsWith('已分析')");
    assert_eq!(tab.run("one('#cancel').click(); shown('#working')"), false);
    wait("the analysis to end", || site.scratch.path().read_dir().unwrap().next().is_none());

    tab.run("one('[name=text_column]').value = '正文'");
    tab.choose_file(&file("small.csv", SMALL_FILE));
    tab.wait_for("texts('#trouble')[0].includes('文件里的列有：评论内容、星级') && shown('#again')");
    tab.type_into("[name=text_column]", "评论内容");
    tab.run("one('#again').click()");
    tab.wait_for("shown('#result') && !shown('#trouble .problem') && !shown('#working')");
}
