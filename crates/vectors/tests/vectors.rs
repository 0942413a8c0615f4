use haoping_text::{Corpus, CorpusBuilder, Unit};
use haoping_vectors::{Error, Format, Objective, Prediction, Settings, Vectors, train};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const TOPICS: [[char; 5]; 2] = [['冷', '热', '风', '温', '静'], ['甜', '咸', '辣', '香', '鲜']];

/// Each text keeps to one topic.
fn corpus() -> Corpus {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut text = |_| {
        let topic = TOPICS[rng.random_range(0..2)];
        (0..8).map(|_| topic.choose(&mut rng).unwrap()).collect::<String>()
    };
    let mut builder = CorpusBuilder::new(Unit::Characters, false);
    builder.add(&(0..400).map(&mut text).chain(["罕".into()]).collect::<Vec<_>>());
    builder.finish()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn on_threads(threads: usize, settings: &Settings) -> Vectors {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| train(&corpus(), settings, &|_| {})).unwrap()
}

#[test]
fn words_of_one_topic_end_up_together_by_every_method() {
    for (prediction, threads) in
        [Prediction::SkipGram, Prediction::Cbow].into_iter().flat_map(|p| [(p, 2), (p, 3), (p, 16)])
    {
        for objective in [Objective::NegativeSamples(5), Objective::HierarchicalSoftmax] {
            let vectors =
                on_threads(threads, &Settings { width: 20, sample: 0.0, prediction, objective, ..Settings::default() });
            assert_eq!(vectors.words.len(), 10, "the rare word is left out");
            let topic = |word: &str| word.starts_with(TOPICS[0]);
            for ((first, a), (second, b)) in vectors.iter().flat_map(|a| vectors.iter().map(move |b| (a, b))) {
                let alike = cosine(a, b) > 0.8;
                assert_eq!(alike, topic(first) == topic(second), "{prediction:?} {objective:?} {first} {second}");
            }
        }
    }
}

#[test]
fn the_seed_and_the_thread_count_fix_the_vectors() {
    let settings = Settings { width: 8, epochs: 2, ..Settings::default() };
    assert_eq!(on_threads(3, &settings), on_threads(3, &settings));
    assert_ne!(on_threads(3, &settings), on_threads(3, &Settings { seed: 2, ..settings.clone() }));
}

fn read_all(bytes: &[u8]) -> Result<Vectors, Error> {
    Vectors::read(bytes, |_, word| Some(word.into()))
}

#[test]
fn both_formats_read_back_exactly() {
    let vectors = on_threads(1, &Settings { width: 7, epochs: 1, ..Settings::default() });
    for format in [Format::Text, Format::Binary] {
        let mut bytes = Vec::new();
        vectors.write(&mut bytes, format).unwrap();
        assert_eq!(read_all(&bytes).unwrap(), vectors);
    }
}

#[test]
fn other_writers_files_are_read() {
    // Words that are white space, a line that is not UTF-8, trailing spaces and Windows line ends.
    let text =
        ["4 2\r\n好 1 -2 \r\n\u{3000} 3e-1 4\n".as_bytes(), b"\xff\xfe 5 6\n", "a\u{a0}b 7 8".as_bytes()].concat();
    let words = ["好", "\u{3000}", "a\u{a0}b"].map(String::from).into();
    assert_eq!(read_all(&text).unwrap(), Vectors { words, width: 2, values: vec![1.0, -2.0, 0.3, 4.0, 7.0, 8.0] });
    // gensim puts no line break after a binary entry.
    let binary = [&b"2 1\na "[..], &1.5f32.to_le_bytes(), b"b ", &2.5f32.to_le_bytes()].concat();
    assert_eq!(read_all(&binary).unwrap().values, [1.5, 2.5]);
}

#[test]
fn damaged_files_are_refused_with_the_cause() {
    let error = |text: &str| read_all(text.as_bytes()).unwrap_err();
    assert!(matches!(error("好 1 2\n"), Error::NoHeader(_)));
    assert!(matches!(error("1 99999999999\n"), Error::NoHeader(_)));
    assert!(matches!(error("99999999999 2\n好 1 2\n"), Error::CutShort { found: 1, .. }));
    assert!(matches!(error("2 2\n好 1 2\n差 3\n"), Error::BadEntry { number: 2, width: 2 }));
    assert!(matches!(error("2 2\n好 1 2\n差 3 nan\n"), Error::BadEntry { number: 2, width: 2 }));
}
