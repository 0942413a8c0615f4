//! What every row of the architecture table must do.

use std::fs;

use haoping::compare::lineup;
use haoping::train::{Data, Preset, Settings, VectorSource, train};
use haoping::{Architecture, Dataset, Precision, Shape, Unit};
use tempfile::TempDir;

use crate::support::*;

#[test]
fn every_architecture_overfits_saves_loads_and_answers_alike_alone_and_in_a_batch() {
    let names: Vec<_> = Architecture::ALL.iter().map(|row| row.name()).chain(["ablation"]).collect();
    for contender in lineup(&names, Preset::Laptop).unwrap() {
        let (name, folder) = (contender.name, TempDir::new().unwrap());
        let tiny = tiny(contender.settings.architecture);
        let shape = Shape { transformer: contender.settings.shape.transformer, ..tiny.shape };
        let settings = Settings { shape, epochs: 100, patience: 100, learning_rate: 5e-3, ..tiny };
        train_into(&folder.path().join("first"), &settings).unwrap();
        fs::rename(folder.path().join("first"), folder.path().join("moved")).unwrap();

        let long = "物流很快,质量一般,但是安装师傅乱收费。".repeat(7);
        let texts: Vec<_> = ROWS.iter().map(|row| row.0).chain([long.as_str(), "😀"]).collect();
        for precision in [Precision::F32, Precision::Int8] {
            let [one, three] =
                [1, 3].map(|threads| load_on(&folder.path().join("moved"), runtime(threads, precision)).unwrap());
            // The rows hold 好 and 差 alone, which instance normalisation must not make equal.
            assert_eq!(one.evaluate(&rows(), |_| {}).unwrap().accuracy, 1.0, "{name} in {precision:?}");
            let alone: Vec<_> = texts.iter().flat_map(|text| scores(&one, &[text])).collect();
            assert!(largest_difference(&alone, &scores(&three, &texts)) < 1e-4, "{name} in {precision:?}");
        }
    }
}

#[test]
fn naive_bayes_gives_the_textbook_posterior() {
    let rows = Dataset::new("rows", [("好好差", "positive"), ("好", "positive"), ("差差", "negative")]).unwrap();
    let (folder, data) =
        (TempDir::new().unwrap(), Data { train: rows.clone(), dev: Some(rows), test: None, aspects: None });
    let settings = Settings { tokens: Unit::Characters, ..Settings::new(Architecture::NAIVE_BAYES) };
    train(data, &settings, &output(folder.path()), runtime(1, Precision::Auto), &()).unwrap();
    let (positive, negative) = (2.0 / 3.0 * (4.0 / 6.0) * (2.0 / 6.0), 1.0 / 3.0 * (1.0 / 4.0) * (3.0 / 4.0));
    let expected = [positive, negative].map(|share| share / (positive + negative));
    assert!(largest_difference(&scores(&load(folder.path()).unwrap(), &["好差新"]), &expected) < 1e-5);
}

#[test]
fn a_file_of_vectors_teaches_words_that_training_never_saw() {
    let folder = TempDir::new().unwrap();
    let (vectors, model) = (folder.path().join("words.vec"), folder.path().join("model"));
    fs::write(&vectors, "4 3\n好 1 1 0\n差 -1 -1 0\nNice 1 1 0\n糟糕 -1 -1 0\n").unwrap();
    let tiny = tiny("textcnn".parse().unwrap());
    train_into(&model, &Settings { tokens: Unit::Words, vectors: VectorSource::File(vectors), epochs: 15, ..tiny })
        .unwrap();
    let predictions = load(&model).unwrap().predict(&["nice", "糟糕"]).unwrap();
    assert_eq!([predictions[0].best(), predictions[1].best()], [Some(0), Some(2)]);
}
