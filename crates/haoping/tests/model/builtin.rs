//! The built-in model on sentences that its recipe keeps out of its training.

use std::collections::BTreeMap;

use haoping::{LoadOptions, Model, Polarity, Prediction};

/// A kind, what a reader would say, and the sentence. A kind may be an aspect.
const SENTENCES: &str = include_str!("sentences.tsv");
/// These must all be right. Of each kind, four in five must be.
const EXAMPLES: [&str; 7] = [
    "一般般",
    "收到了，还没用",
    "三天才到",
    "这空调声音大",
    "这音箱声音大，很带劲",
    "外机起火",
    "自带漏电保护开关，用着放心",
];

fn builtin() -> Model {
    Model::builtin(&LoadOptions::default()).unwrap()
}

fn is_right(model: &Model, kind: &str, expected: &str, prediction: &Prediction) -> bool {
    if kind == "alert" {
        return prediction.alerts.first().map_or("none", |alert| alert.kind.as_str()) == expected;
    }
    if model.taxonomy().aspect(kind).is_none() {
        return model.labels()[prediction.best().unwrap()] == expected;
    }
    let (polarity, issue) =
        expected.split_once(' ').map_or((expected, None), |(polarity, issue)| (polarity, Some(issue)));
    let of_aspect = || prediction.aspects.iter().filter(|mention| mention.aspect == kind);
    of_aspect().all(|mention| mention.polarity.as_str() == polarity)
        && of_aspect().any(|mention| mention.issue.as_deref() == issue)
}

#[test]
fn it_reads_hard_sentences_as_a_reader_would() {
    let model = builtin();
    let mut kinds: BTreeMap<&str, (usize, Vec<&str>)> = BTreeMap::new();
    for line in SENTENCES.lines() {
        let [kind, expected, text] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let group = if model.taxonomy().aspect(kind).is_some() { "aspects" } else { kind };
        let (count, missed) = kinds.entry(group).or_default();
        *count += 1;
        missed.extend((!is_right(&model, kind, expected, &model.predict(&[text]).unwrap()[0])).then_some(text));
    }
    println!("{kinds:#?}");
    for (kind, (count, missed)) in kinds {
        assert!(5 * missed.len() <= count && !missed.iter().any(|text| EXAMPLES.contains(text)), "{kind}: {missed:?}");
    }
}

#[test]
fn one_review_can_praise_one_thing_and_damn_another_at_exact_offsets() {
    let text = "😀&amp;<br>外觀很漂亮！！　物流太慢";
    let mentions = builtin().predict(&[text]).unwrap().remove(0).aspects;
    let found: Vec<_> = mentions.iter().map(|mention| (&*mention.aspect, mention.polarity, &*mention.text)).collect();
    assert_eq!(
        found,
        [("appearance", Polarity::Positive, "外觀很漂亮"), ("logistics", Polarity::Negative, "物流太慢")]
    );
    assert_eq!([mentions[0].start, mentions[0].end, mentions[1].start, mentions[1].end], [10, 15, 18, 22]);
}

#[test]
fn it_takes_at_most_ten_megabytes() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/builtin")).unwrap();
    assert!(folder.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= 10_000_000);
}
