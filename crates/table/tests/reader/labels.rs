//! Labels for training and evaluation.

use std::fs;

use haoping_table::{Purpose, ReadOptions, Result, Reviews, Source};

use crate::{assert_refused, brief, purpose, read_with};

fn learn(file: &str, names: &[&str]) -> Result<Vec<String>> {
    let labels = (!names.is_empty()).then(|| names.iter().map(|name| name.to_string()).collect());
    let options = ReadOptions { labels, ..purpose(Purpose::Learn) };
    read_with("a.txt", file, &options).map(|reviews| brief(&reviews))
}

#[test]
fn integer_labels_are_never_guessed() {
    for file in
        ["label,review\n1,很好\n0,很差\n", "很好\t1\n很差\t0\n", "很好\t5\n很差\t1\n", "text,label,stars\n好,1,5\n"]
    {
        assert_refused(learn(file, &[]), &["a.txt", "integers", "--labels"]);
    }
}

#[test]
fn names_go_to_the_integers_from_the_lowest_up() {
    let names = ["差", "中", "好"];
    for [low, middle, high] in [["0", "1", "2"], ["-1", "0", "1"], ["1.0", "2.0", "3.0"]] {
        let file = format!("text,label\n甲,{high}\n乙,{low}\n丙,{middle}\n");
        assert_eq!(learn(&file, &names).unwrap(), ["甲|好", "乙|差", "丙|中"]);
        let without_middle = format!("text,label\n甲,{high}\n乙,{low}\n");
        assert_eq!(learn(&without_middle, &names).unwrap(), ["甲|好", "乙|差"]);
    }
    let late = format!("text,label\n{}乙,-1\n", "甲,0\n丙,1\n".repeat(800));
    assert_eq!(learn(&late, &names).unwrap()[0], "甲|中");
}

#[test]
fn names_that_do_not_fit_are_refused() {
    assert_refused(learn("text,label\n甲,0\n乙,1\n丙,2\n", &["差", "好"]), &["0, 1, 2", "--labels"]);
    assert_refused(learn("text,label\n甲,差\n乙,中\n", &["差", "好"]), &["line 3", "\"中\""]);
    assert_refused(learn("text,label\n甲,0\n", &["好", "好"]), &["must all differ"]);
    assert_refused(learn("text,label\n甲,0.93\n", &[]), &["line 2", "\"0.93\""]);
    assert_refused(learn("很好\n很差\n", &[]), &["--label-column", "--stars-column"]);
}

#[test]
fn class_txt_names_the_labels_of_the_files_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("class.txt"), "\u{feff}positive\r\nneutral\r\nnegative\r\n\r\n").unwrap();
    fs::write(folder.path().join("dev.txt"), "很差\t2\n很好\t0\n").unwrap();
    let reviews = Reviews::open(&[Source::Path(folder.path().join("dev.txt"))], &purpose(Purpose::Learn)).unwrap();
    assert_eq!(reviews.class_names().unwrap(), ["positive", "neutral", "negative"]);
    assert_eq!(brief(&reviews.collect::<Result<Vec<_>>>().unwrap()), ["很差|negative", "很好|positive"]);
}

#[test]
fn stars_win_over_the_platforms_words_but_not_over_labels() {
    assert_eq!(learn("text,label,stars\n甲,中评,2\n", &[]).unwrap(), ["甲|2"]);
    assert_eq!(learn("text,类别,stars\n甲,空调,2\n", &[]).unwrap(), ["甲|2"]);
    assert_eq!(learn("text,label\n甲,中评\n", &[]).unwrap(), ["甲|中评"]);
    assert_eq!(learn("text,label,stars\n甲,Neutral ,2\n乙,,1\n", &[]).unwrap(), ["甲|neutral|2", "乙|1"]);
}

#[test]
fn any_words_can_be_labels() {
    assert_eq!(
        learn("物流\t送得太慢了\n质量\t用了两天就坏了\n", &[]).unwrap(),
        ["送得太慢了|物流", "用了两天就坏了|质量"]
    );
}
