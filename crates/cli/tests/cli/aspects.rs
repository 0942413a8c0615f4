//! Aspects, terms and explanations in `predict`; `distill` and `train --init`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn first_line(text: &str) -> Value {
    serde_json::from_str(text.lines().next().unwrap()).unwrap()
}

#[test]
fn offsets_in_a_follow_up_count_from_the_start_of_its_cell() {
    let cell = "外观很漂亮 8天后追评：物流太慢";
    let folder = folder_with("a.csv", &format!("评论内容\n{cell}\n"));
    let row = first_line(&stdout(folder.path(), &["predict", "a.csv", "--format", "jsonl", "--explain"]));
    let late = json!({"aspect": "logistics", "polarity": "negative", "issue": "slow-delivery", "start": 12, "end": 16, "text": "物流太慢"});
    assert_eq!(row["follow_up"]["aspects"], json!([late]));
    for mark in [&row["explanation"][0], &row["follow_up"]["explanation"][0]] {
        let [start, end] = ["start", "end"].map(|key| mark[key].as_u64().unwrap() as usize);
        assert_eq!(mark["text"], cell.chars().take(end).skip(start).collect::<String>());
    }
    let table = stdout(folder.path(), &["predict", "a.csv", "--explain"]);
    assert!(table.contains("慢】") && table.contains("(logistics- slow-delivery)"), "{table}");
}

#[test]
fn a_users_terms_add_an_aspect_and_an_issue() {
    let terms = "[aspects.remote]\nterms = ['遥控器']\n[issues.odour]\naspect = 'quality'\nterms = ['异味']";
    let folder = folder_with("terms.toml", terms);
    let found = |text| stdout(folder.path(), &["predict", "--text", text, "--terms", "terms.toml"]);
    assert!(found("遥控器很好用").contains("remote+") && found("遥控器太难用了").contains("remote-"));
    assert!(found("异味很重").contains("quality- odour") && !found("没有异味，暂时没发现异味").contains("odour"));
    let as_notepad_saves_it: Vec<_> = format!("\u{feff}{terms}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path().join("terms.toml"), as_notepad_saves_it).unwrap();
    assert!(found("遥控器很好用").contains("remote+"));
    fs::write(folder.path().join("terms.toml"), "[aspects.remote]\nterms = 遥控器").unwrap();
    assert!(failure(folder.path(), &["predict", "--text", "好", "--terms", "terms.toml"], 1).contains("line 2"));
}

#[test]
fn a_student_learns_from_reviews_with_no_labels() {
    let folder = folder_with(
        "a.txt",
        &["质量很好，非常满意\n", "太差了，退货\n", "很喜欢\n", "垃圾\n", "非常好\n", "太差\n"].concat(),
    );
    let small = ["--hidden-size", "8", "--layers", "1", "--pairs", "0", "--epochs", "40", "--learning-rate", "0.02"];
    stdout(folder.path(), &[&["distill", "a.txt", "--teacher", "built-in", "-o", "student"], &small[..]].concat());
    let label = |text| {
        first_line(&stdout(folder.path(), &["predict", "--model", "student", "--format", "jsonl", "--text", text]))["label"].clone()
    };
    assert_eq!([label("质量很好，非常满意"), label("太差了，退货")], ["positive", "negative"]);
    assert!(!folder.path().join("student.checkpoint").exists());
    let refusal =
        failure(folder.path(), &["distill", "a.txt", "--teacher", "built-in", "-o", "cnn", "--arch", "textcnn"], 2);
    assert!(refusal.contains("cannot learn aspects"), "{refusal}");
}

#[test]
fn the_built_in_model_is_adapted_to_a_shops_own_meaning() {
    let folder =
        folder_with("a.csv", "text,label\n真臭,positive\n够臭,positive\n很好,positive\n不臭,negative\n太差,negative\n");
    stdout(folder.path(), &["train", "a.csv", "--dev", "a.csv", "--init", "built-in", "-o", "tofu"]);
    let table = stdout(folder.path(), &["predict", "--model", "tofu", "--text", "真臭", "--text", "物流太慢"]);
    assert!(table.lines().nth(1).unwrap().contains("positive") && table.contains("slow-delivery"), "{table}");
    assert!(
        failure(folder.path(), &["train", "a.csv", "--init", "built-in", "--arch", "rcnn", "-o", "x"], 2)
            .contains("--arch")
    );
}
