//! The words that drive a verdict.

use haoping::train::{Keep, Settings};
use haoping::{Architecture, LoadOptions, Model, Prediction};
use tempfile::TempDir;

use crate::support::*;

fn explained(model: &Model, texts: &[&str]) -> Vec<Prediction> {
    let mut predictions = model.predict(texts).unwrap();
    model.explain(texts, &mut predictions).unwrap();
    predictions
}

fn marked(prediction: &Prediction) -> String {
    prediction.explanation.as_ref().unwrap().iter().map(|mark| mark.text.as_str()).collect()
}

#[test]
fn a_marks_weight_is_the_fall_in_log_odds_without_it_in_every_architecture() {
    let text = "物流太慢了,退货";
    for &architecture in Architecture::ALL {
        let folder = TempDir::new().unwrap();
        train_into(folder.path(), &Settings { epochs: 20, keep: Keep::Last, ..tiny(architecture) }).unwrap();
        let model = load(folder.path()).unwrap();
        let prediction = explained(&model, &[text]).remove(0);
        let best = prediction.best().unwrap();
        let odds = |text: &str| {
            let mut others = scores(&model, &[text]);
            (others.remove(best) / others.iter().sum::<f32>()).ln()
        };
        let marks = prediction.explanation.unwrap();
        assert!(!marks.is_empty(), "{architecture}");
        for mark in marks {
            assert_eq!(text.chars().take(mark.end).skip(mark.start).collect::<String>(), mark.text);
            assert!((odds(text) - odds(&text.replace(&mark.text, "")) - mark.weight).abs() < 1e-2, "{architecture}");
        }
    }
}

#[test]
fn the_one_opinion_in_a_long_text_is_found() {
    let model = Model::builtin(&LoadOptions::default()).unwrap();
    let facts = "周一下单，周三签收，放在客厅靠窗的位置，型号是一点五匹，".repeat(4);
    let predictions = explained(&model, &[&format!("{facts}垃圾，{facts}"), "差", "", "。。。&amp;<br>"]);
    assert!(marked(&predictions[0]).contains("垃圾"), "{:?}", predictions[0]);
    assert_eq!(predictions[1..].iter().map(marked).collect::<Vec<_>>(), ["差", "", ""]);
}
