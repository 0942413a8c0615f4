//! Seeded property tests: offsets lead back to the original, whatever stands before them.

use haoping_text::{Span, TextSettings, Tokenizer, Unit, clauses, clean, without_form_prompts, words};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const FRAGMENTS: [&str; 44] = [
    "好",
    "物流很快",
    "質量",
    "售後",
    "𠮷",
    "😀",
    "👨‍👩‍👧",
    "❤️",
    "🇨🇳",
    "👍🏽",
    "(╯°□°）╯︵ ┻━┻",
    "(๑•̀ㅂ•́)و✧",
    "(>_<)",
    "Σ(ﾟДﾟ)",
    "<3",
    "<",
    ">",
    "<br>",
    "</b>",
    "<a href=\"x\">",
    "&",
    "&amp;",
    "&hellip;",
    "&#128512;",
    ";",
    "\\",
    "\\n",
    "\r\n",
    " ",
    "\u{3000}",
    "\u{200B}",
    "\0",
    "\u{FFFD}",
    "İ",
    "é",
    "ＯＫ",
    "Pro",
    "1.5",
    "，",
    "。",
    "！",
    "”",
    "[SEP]",
    "外形外观：",
];

/// Found in no fragment, and in both vocabularies.
const NEEDLE: char = '慢';

fn reviews() -> impl Iterator<Item = String> {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    (0..400).map(move |_| {
        let mut review = String::new();
        for _ in 0..rng.random_range(0..40) {
            review.push_str(FRAGMENTS.choose(&mut rng).unwrap());
            if rng.random_bool(0.2) {
                review.push(NEEDLE);
            }
        }
        review
    })
}

fn slice(text: &str, span: &Span) -> String {
    assert!(span.start <= span.end && span.end <= text.chars().count(), "{span:?} of {text:?}");
    text.chars().take(span.end).skip(span.start).collect()
}

fn needles(text: &str) -> Vec<Span> {
    let found = text.chars().enumerate().filter(|&(_, c)| c == NEEDLE);
    found.map(|(at, _)| at..at + 1).collect()
}

#[test]
fn each_cleaned_character_comes_from_its_span() {
    for review in reviews() {
        let cleaned = clean(&review);
        let mut start = 0;
        for (at, c) in cleaned.text().chars().enumerate() {
            let span = cleaned.original(at..at + 1);
            assert!(span.start >= start, "{review:?}");
            start = span.start;
            // Between two traditional characters, white space is kept and 後 is converted.
            let alone = clean(&format!("說{}說", slice(&review, &span)));
            assert!(alone.text().contains(c) || c == '後', "{c:?} at {span:?} of {review:?}");
        }
        let found = needles(cleaned.text()).into_iter().map(|span| cleaned.original(span));
        assert_eq!(found.collect::<Vec<_>>(), needles(&review), "{review:?}");
    }
}

#[test]
fn clauses_and_words_cover_all_but_white_space() {
    for review in reviews() {
        for pieces in [clauses(&review), words(&review)] {
            for piece in &pieces {
                assert_eq!(slice(&review, &piece.span), piece.text);
            }
            let joined = pieces.iter().flat_map(|piece| piece.text.split_whitespace());
            assert_eq!(joined.collect::<String>(), review.split_whitespace().collect::<String>());
        }
    }
}

#[test]
fn blanking_form_prompts_moves_nothing() {
    for review in reviews() {
        assert_eq!(needles(&without_form_prompts(&review)), needles(&review));
    }
}

#[test]
fn windows_and_clauses_hold_every_token_once() {
    let vocabulary = "[UNK]\n慢\n[CLS]\n[SEP]\n好\n，\n,\nok\npro\n##pro\n😀\n";
    let pieces = Tokenizer::from_vocab_txt(vocabulary, Default::default()).unwrap();
    let characters = Tokenizer::from_tokens(Unit::Characters, &["慢", "好", "😀"].map(String::from));
    let needle_id = 1;
    for (tokenizer, marks) in [(pieces, 1), (characters, 0)] {
        for (number, review) in reviews().enumerate() {
            let read = |window| {
                let clean = number % 2 == 0;
                let settings = TextSettings { clean, drop_stop_words: false, window, max_tokens: None };
                let encoded = tokenizer.encode_with_clauses(&review, &settings).unwrap();
                assert_eq!(encoded.ids, tokenizer.encode(&review, &settings).unwrap().ids);
                let mut rest = &encoded.ids[..];
                for clause in &encoded.clauses {
                    let own;
                    (own, rest) = rest.split_at(clause.tokens);
                    let count = own.iter().filter(|&&id| id == needle_id).count();
                    assert!(!own.is_empty() && count == needles(&slice(&review, &clause.span)).len(), "{review:?}");
                }
                assert!(rest.is_empty(), "{review:?}");
                let mut tokens = encoded.ids.into_iter();
                let mut content = Vec::new();
                for length in encoded.window_lengths {
                    assert!((1..=window).contains(&length), "{review:?}");
                    let window: Vec<_> = tokens.by_ref().take(length).collect();
                    content.extend_from_slice(&window[marks..length - marks]);
                }
                assert_eq!(tokens.next(), None);
                content
            };
            let whole = read(usize::MAX);
            assert_eq!(read(2 * marks + 1 + number % 23), whole, "{review:?}");
            assert_eq!(whole.into_iter().filter(|&id| id == needle_id).count(), needles(&review).len());
        }
    }
}
