use haoping::{Dataset, LoadOptions, Model, Precision, Status};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

fn builtin(threads: usize, precision: Precision) -> Model {
    Model::builtin(&LoadOptions { runtime: runtime(threads, precision), ..LoadOptions::default() }).unwrap()
}

#[test]
fn every_text_gets_one_result_in_order() {
    let too_long = "好".repeat(32_768);
    let texts = ["质量很好，物流也快", " \n", "此用户未填写评价内容", &too_long, "用了两天就坏了，太差了"];
    let model = builtin(2, Precision::Auto);
    let results: Vec<_> = model.predict(&texts).unwrap().iter().map(|result| (result.status, result.best())).collect();
    let unscored = [Status::Empty, Status::Placeholder, Status::TooLong].map(|status| (status, None));
    assert_eq!(results, [&[(Status::Ok, Some(0))][..], &unscored, &[(Status::Ok, Some(2))]].concat());
    assert!(model.predict(&[""; 0]).unwrap().is_empty());
}

#[test]
fn scores_depend_on_neither_the_batch_nor_the_threads() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut text = |_| (0..rng.random_range(1..90)).map(|_| ROWS.choose(&mut rng).unwrap().0).collect::<String>();
    let texts: Vec<_> = (0..40).map(&mut text).collect();
    for precision in [Precision::F32, Precision::Int8] {
        let one = builtin(1, precision);
        let alone: Vec<_> = texts.iter().flat_map(|text| scores(&one, &[text])).collect();
        assert!(largest_difference(&alone, &scores(&builtin(3, precision), &texts)) < 1e-4, "{precision:?}");
    }
}

#[test]
fn a_complaint_after_many_windows_counts_unless_the_text_is_cut() {
    let praise = "物流很快,质量不错。".repeat(120);
    let texts = [praise.clone(), praise + "但是安装师傅乱收费,太差了,退货!"];
    let difference = |model: Model| largest_difference(&scores(&model, &texts[..1]), &scores(&model, &texts[1..]));
    for name in ["bert", "format-1-ebla", "format-1-transformer"] {
        let open = |max_tokens| {
            Model::load(fixture(name).to_str().unwrap(), &LoadOptions { max_tokens, ..Default::default() })
        };
        assert!(difference(open(None).unwrap()) > 0.0, "{name}");
        assert_eq!(difference(open(Some(300)).unwrap()), 0.0, "{name}");
    }
    let model = builtin(2, Precision::Auto);
    assert!(scores(&model, &texts[1..])[2] > scores(&model, &texts[..1])[2]);
}

#[test]
fn evaluation_matches_labels_by_meaning_and_refuses_strange_ones() {
    let model = builtin(2, Precision::Auto);
    let rows = [("用了两天就坏了，太差了", "差评"), ("质量很好，物流也快", "Positive"), ("", "差评"), ("还行", " ")];
    let rows = Dataset::new("rows", rows).unwrap();
    assert_eq!((rows.dropped().empty, rows.dropped().unlabelled), (1, 1));
    assert_eq!(model.evaluate(&rows, |_| {}).unwrap().confusion, [[1, 0, 0], [0, 0, 0], [0, 0, 1]]);
    assert!(message(model.evaluate(&Dataset::new("rows", [("好", "spam")]).unwrap(), |_| {})).contains("\"spam\""));
}
