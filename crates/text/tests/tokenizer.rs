use haoping_text::{Error, TextSettings, Tokenizer, Unit, WordPieceOptions};
use serde_json::json;

/// ERNIE's order of special tokens, a token that is white space, and `$` twice.
const TOKENS: [&str; 22] = [
    "[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]", "\u{2028}", "$", "好", "差", "很", "，", ",", "。", "ok", "##ay",
    "[", "]", "sep", "贓", "$", "a", "##a",
];

const CASED: WordPieceOptions = WordPieceOptions { lowercase: false, strip_accents: None, split_chinese: true };

fn pieces() -> Tokenizer {
    Tokenizer::from_vocab_txt(&TOKENS.join("\n"), CASED).unwrap()
}

fn settings(clean: bool, window: usize) -> TextSettings {
    TextSettings { clean, drop_stop_words: false, window, max_tokens: None }
}

/// The tokens by name, a space between them.
fn spelled(tokenizer: &Tokenizer, text: &str, settings: &TextSettings) -> String {
    let ids = tokenizer.encode(text, settings).unwrap().ids;
    ids.iter().map(|&id| TOKENS[id as usize]).collect::<Vec<_>>().join(" ")
}

#[test]
fn line_numbers_are_ids_and_the_later_of_two_equal_lines_wins() {
    for lines in [TOKENS.join("\n"), format!("\u{FEFF}{}\r\n", TOKENS.join("\r\n"))] {
        let tokenizer = Tokenizer::from_vocab_txt(&lines, CASED).unwrap();
        let encoded = tokenizer.encode("好$okay", &settings(false, 16)).unwrap();
        assert_eq!(encoded.ids, [1, 7, 19, 13, 14, 2]);
        assert_eq!(tokenizer.vocab_size(), 22);
    }
}

#[test]
fn capitals_are_unknown_unless_something_lowers_them() {
    let uncased = Tokenizer::from_vocab_txt(&TOKENS.join("\n"), Default::default()).unwrap();
    assert_eq!(spelled(&pieces(), "OK", &settings(false, 8)), "[CLS] [UNK] [SEP]");
    assert_eq!(spelled(&pieces(), "OK", &settings(true, 8)), "[CLS] ok [SEP]");
    assert_eq!(spelled(&uncased, "ÓK", &settings(false, 8)), "[CLS] ok [SEP]");
}

#[test]
fn a_special_token_in_a_cleaned_review_stays_text() {
    assert_eq!(spelled(&pieces(), "[SEP]", &settings(true, 8)), "[CLS] [ sep ] [SEP]");
    assert_eq!(spelled(&pieces(), "[SEP]", &settings(false, 8)), "[CLS] [SEP] [SEP]");
}

#[test]
fn cleaning_loses_no_character_that_the_vocabulary_knows() {
    assert_eq!(spelled(&pieces(), "贓赃", &settings(true, 8)), "[CLS] 贓 [UNK] [SEP]");
}

#[test]
fn cleaned_commas_of_either_width_are_the_chinese_token() {
    assert_eq!(spelled(&pieces(), "好,差，", &settings(true, 8)), "[CLS] 好 ， 差 ， [SEP]");
}

/// A file that lower-cases, cuts and pads.
fn tokenizer_json() -> String {
    let vocab: serde_json::Map<_, _> =
        TOKENS.iter().zip(0..).map(|(token, id)| (token.to_string(), json!(id))).collect();
    let file = json!({
        "version": "1.0",
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_to_multiple_of": null,
            "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"},
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
            "strip_accents": null, "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocab},
    });
    file.to_string()
}

#[test]
fn given_options_replace_those_of_a_tokenizer_json() {
    let tokenizer = Tokenizer::from_tokenizer_json_with(&tokenizer_json(), CASED).unwrap();
    let loaded = Tokenizer::from_json(&tokenizer.to_json()).unwrap();
    assert_eq!(spelled(&loaded, "好OK", &settings(false, 16)), "[CLS] 好 [UNK] [SEP]");
}

#[test]
fn truncation_and_padding_in_a_tokenizer_json_are_ignored() {
    let tokenizer = Tokenizer::from_tokenizer_json(&tokenizer_json()).unwrap();
    for tokenizer in [Tokenizer::from_json(&tokenizer.to_json()).unwrap(), tokenizer] {
        assert_eq!(spelled(&tokenizer, "很好OK", &settings(false, 16)), "[CLS] 很 好 ok [SEP]");
        assert_eq!(tokenizer.vocab_size(), 22);
    }
}

#[test]
fn windows_end_at_clauses_and_the_last_words_are_read() {
    assert_eq!(
        spelled(&pieces(), "很好，很很很好。很很差", &settings(true, 10)),
        "[CLS] 很 好 ， 很 很 很 好 。 [SEP] [CLS] 很 很 差 [SEP]"
    );
}

#[test]
fn windows_are_balanced() {
    let lengths = |text: &str| pieces().encode(text, &settings(true, 102)).unwrap().window_lengths;
    assert_eq!(lengths(&"好".repeat(100)), [102]);
    assert_eq!(lengths(&"好".repeat(201)), [69, 69, 69]);
    // The only clause boundary would leave a window of one token.
    assert_eq!(lengths(&format!("{}。差", "好".repeat(99))), [53, 52]);
}

#[test]
fn a_window_does_not_end_inside_a_word() {
    assert_eq!(
        spelled(&pieces(), "好好aaa好好好", &settings(true, 8)),
        "[CLS] 好 好 a ##a ##a [SEP] [CLS] 好 好 好 [SEP]"
    );
}

#[test]
fn a_token_limit_counts_both_marks() {
    let cut = TextSettings { max_tokens: Some(4), ..settings(false, 16) };
    assert_eq!(spelled(&pieces(), "很好很差", &cut), "[CLS] 很 好 [SEP]");
}

#[test]
fn a_limit_with_no_room_for_text_is_refused() {
    let cut = TextSettings { max_tokens: Some(2), ..settings(true, 16) };
    for settings in [cut, settings(true, 2)] {
        let error = pieces().encode("好", &settings).unwrap_err();
        assert!(matches!(error, Error::NoRoom { tokens: 2, least: 3, .. }), "{error}");
    }
}

#[test]
fn text_with_no_tokens_still_gives_a_window() {
    let characters = Tokenizer::from_tokens(Unit::Characters, &["好".into()]);
    assert_eq!(spelled(&pieces(), "\u{200B}", &settings(false, 8)), "[CLS] [SEP]");
    assert_eq!(characters.encode("<br>", &settings(true, 8)).unwrap().ids, [0]);
}

#[test]
fn plain_vocabularies_number_their_tokens_from_one() {
    let ids = |unit, tokens: &[&str], drop_stop_words| {
        let tokenizer = Tokenizer::from_tokens(unit, &tokens.iter().map(|&token| token.into()).collect::<Vec<_>>());
        let tokenizer = Tokenizer::from_json(&tokenizer.to_json()).unwrap();
        let settings = TextSettings { drop_stop_words, ..settings(true, 16) };
        (tokenizer.encode("A的质量，不好", &settings).unwrap().ids, tokenizer.vocab_size())
    };
    assert_eq!(ids(Unit::Characters, &["好", "a", "的"], false), (vec![2, 3, 0, 0, 0, 0, 1], 4));
    assert_eq!(ids(Unit::Characters, &["好", "a", "的"], true), (vec![0, 0, 0, 1], 4));
    assert_eq!(ids(Unit::Words, &["不好", "质量"], false), (vec![0, 0, 2, 0, 1], 3));
    assert_eq!(ids(Unit::Words, &["不好", "质量"], true), (vec![2, 1], 3));
}

#[test]
fn a_saved_vocab_txt_keeps_its_ids_and_options() {
    let loaded = Tokenizer::from_json(&pieces().to_json()).unwrap();
    assert_eq!(loaded.encode("$OK a", &settings(false, 8)).unwrap().ids, [1, 19, 4, 20, 2]);
}

#[test]
fn a_vocabulary_of_another_kind_is_an_error() {
    let error = Tokenizer::from_vocab_txt("<s>\n</s>\n好", CASED).unwrap_err();
    assert!(error.to_string().contains("no [CLS] token"), "{error}");
    let bpe = r#"{"model": {"type": "BPE", "vocab": {}, "merges": []}}"#;
    for json in [bpe, "{}", "", "[1"] {
        assert!(matches!(Tokenizer::from_tokenizer_json(json), Err(Error::Vocabulary(_))));
        assert!(matches!(Tokenizer::from_json(json), Err(Error::Vocabulary(_))));
    }
}

#[test]
fn a_tokenizer_can_be_shared_between_threads() {
    let tokenizer = pieces();
    let encode = || spelled(&tokenizer, "好", &settings(true, 8));
    let elsewhere = std::thread::scope(|scope| scope.spawn(encode).join().unwrap());
    assert_eq!(elsewhere, "[CLS] 好 [SEP]");
}
