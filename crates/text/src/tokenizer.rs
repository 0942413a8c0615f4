//! From a review to the token ids of its windows.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::characters::{self, Characters};
use crate::token_clauses::{add_marks, token_clauses};
use crate::windows::{gaps, window_lengths};
use crate::wordpiece::WordPiece;
use crate::words::stopped_characters;
use crate::{Clause, Span, Unit, WordPieceOptions, clean, words};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the vocabulary cannot be used ({0}); haoping reads its own and those of BERT and ERNIE")]
    Vocabulary(String),
    #[error("the vocabulary has no {0} token; use the vocab.txt or tokenizer.json of a BERT or ERNIE model")]
    MissingToken(String),
    #[error("a {setting} of {tokens} leaves no room for text; it must be at least {least} tokens")]
    NoRoom { setting: &'static str, tokens: usize, least: usize },
}

impl Error {
    pub(crate) fn vocabulary(cause: impl ToString) -> Self {
        Self::Vocabulary(cause.to_string())
    }
}

/// How a model reads text. Both lengths count `[CLS]` and `[SEP]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextSettings {
    /// Whether to [`clean`] first. Without it, WordPiece ids are those of transformers.
    pub clean: bool,
    /// Whether to leave out punctuation and [stop words](crate::is_stop_word), as both papers do.
    #[serde(default)]
    pub drop_stop_words: bool,
    /// The most tokens in one window.
    pub window: usize,
    /// Keeps the tokens that transformers keeps with this `max_length`, and drops the rest.
    pub max_tokens: Option<usize>,
}

/// The windows of one review, end to end. There is always one, and none is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub ids: Vec<u32>,
    pub window_lengths: Vec<usize>,
    /// Empty unless they were asked for. Their tokens add up to the ids.
    pub clauses: Vec<Clause>,
}

/// What a tokeniser was made from, which is also what is saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Characters(String),
    Words(Vec<String>),
    TokenizerJson(String),
    /// Saved as a `TokenizerJson` that holds the options. Rewriting the file would double the time to load it.
    #[serde(skip)]
    TokenizerJsonWith(String, WordPieceOptions),
    VocabTxt {
        options: WordPieceOptions,
        lines: String,
    },
}

#[derive(Clone, Debug)]
enum Kind {
    Characters(Characters),
    Words(HashMap<String, u32>),
    WordPiece(Box<WordPiece>),
}

#[derive(Clone, Debug)]
pub struct Tokenizer {
    source: Source,
    kind: Kind,
}

impl Tokenizer {
    /// Reads a WordPiece `tokenizer.json`, ignoring any truncation and padding that it asks for.
    pub fn from_tokenizer_json(json: &str) -> Result<Self, Error> {
        Self::from_source(Source::TokenizerJson(json.to_owned()))
    }

    /// As [`from_tokenizer_json`](Self::from_tokenizer_json), but `options` replace the file's own.
    /// That is how transformers' `BertTokenizer` treats those of `tokenizer_config.json`.
    pub fn from_tokenizer_json_with(json: &str, options: WordPieceOptions) -> Result<Self, Error> {
        Self::from_source(Source::TokenizerJsonWith(json.to_owned(), options))
    }

    /// Reads a `vocab.txt`, whose line numbers are the ids.
    pub fn from_vocab_txt(lines: &str, options: WordPieceOptions) -> Result<Self, Error> {
        let lines = lines.to_owned();
        Self::from_source(Source::VocabTxt { options, lines })
    }

    /// Gives `tokens` the ids from 1 on. Id 0 is the unknown token.
    pub fn from_tokens(unit: Unit, tokens: &[String]) -> Self {
        let source = match unit {
            Unit::Characters => Source::Characters(tokens.concat()),
            Unit::Words => Source::Words(tokens.to_vec()),
        };
        Self::from_source(source).expect("any list of tokens is a vocabulary")
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        Self::from_source(serde_json::from_str(json).map_err(Error::vocabulary)?)
    }

    pub fn to_json(&self) -> String {
        let saved = match &self.source {
            Source::TokenizerJsonWith(json, options) => {
                let mut file: Map<String, Value> = serde_json::from_str(json).expect("it was read as an object");
                file.insert("normalizer".to_owned(), json!(options.normalizer()));
                &Source::TokenizerJson(Value::Object(file).to_string())
            }
            source => source,
        };
        serde_json::to_string(saved).expect("strings and flags always serialise")
    }

    fn from_source(source: Source) -> Result<Self, Error> {
        let kind = match &source {
            Source::Characters(vocabulary) => Kind::Characters(Characters::new(vocabulary)),
            Source::Words(words) => Kind::Words(words.iter().cloned().zip(1..).collect()),
            Source::TokenizerJson(json) => Kind::WordPiece(WordPiece::from_tokenizer_json(json, None)?.into()),
            Source::TokenizerJsonWith(json, options) => {
                Kind::WordPiece(WordPiece::from_tokenizer_json(json, Some(*options))?.into())
            }
            Source::VocabTxt { options, lines } => Kind::WordPiece(WordPiece::from_vocab_txt(lines, *options)?.into()),
        };
        Ok(Self { source, kind })
    }

    /// The highest id plus one.
    pub fn vocab_size(&self) -> usize {
        match &self.kind {
            Kind::Characters(characters) => characters.vocab_size(),
            Kind::Words(ids) => ids.values().max().map_or(1, |&id| id as usize + 1),
            Kind::WordPiece(pieces) => pieces.vocab_size(),
        }
    }

    pub fn unknown_id(&self) -> u32 {
        match &self.kind {
            Kind::Characters(_) | Kind::Words(_) => characters::UNKNOWN,
            Kind::WordPiece(pieces) => pieces.unknown,
        }
    }

    /// Text that is longer than a window is read whole, in windows of about equal length that end
    /// where clauses do.
    pub fn encode(&self, text: &str, settings: &TextSettings) -> Result<Encoded, Error> {
        Ok(self.frame(self.tokenize(text, settings, false)?))
    }

    /// As [`encode`](Self::encode), with the clauses. One that has no token is left out.
    pub fn encode_with_clauses(&self, text: &str, settings: &TextSettings) -> Result<Encoded, Error> {
        Ok(self.frame(self.tokenize(text, settings, true)?))
    }

    /// The tokens that open and close each window.
    fn marks(&self) -> Option<[u32; 2]> {
        match &self.kind {
            Kind::Characters(_) | Kind::Words(_) => None,
            Kind::WordPiece(pieces) => Some([pieces.cls, pieces.sep]),
        }
    }

    fn mark_count(&self) -> usize {
        self.marks().map_or(0, |marks| marks.len())
    }

    fn frame(&self, Tokens { ids, lengths, mut clauses }: Tokens) -> Encoded {
        let Some([open, close]) = self.marks() else {
            return Encoded { ids, window_lengths: lengths, clauses };
        };
        add_marks(&mut clauses, &lengths);
        let (mut framed, mut rest) = (Vec::with_capacity(ids.len() + 2 * lengths.len()), &ids[..]);
        for &length in &lengths {
            let window;
            (window, rest) = rest.split_at(length);
            framed.extend([&[open], window, &[close]].into_iter().flatten());
        }
        Encoded { ids: framed, window_lengths: lengths.iter().map(|length| length + 2).collect(), clauses }
    }

    /// How many tokens of text a limit leaves room for.
    fn room(&self, setting: &'static str, tokens: usize) -> Result<usize, Error> {
        let least = self.mark_count() + 1;
        if tokens < least {
            return Err(Error::NoRoom { setting, tokens, least });
        }
        Ok(tokens - self.mark_count())
    }

    fn tokenize(&self, text: &str, settings: &TextSettings, with_clauses: bool) -> Result<Tokens, Error> {
        let capacity = self.room("window", settings.window)?;
        let kept = self.room("token limit", settings.max_tokens.unwrap_or(usize::MAX))?;
        let cleaned = settings.clean.then(|| clean(text));
        let read = cleaned.as_ref().map_or(text, |cleaned| cleaned.text());
        let (mut ids, mut spans) = match (&self.kind, &cleaned) {
            (Kind::Characters(characters), _) => characters.tokens(read),
            (Kind::Words(ids), _) => {
                let id = |word: &str| ids.get(word).copied().unwrap_or(characters::UNKNOWN);
                words(read).into_iter().map(|word| (id(word.text), word.span)).unzip()
            }
            (Kind::WordPiece(pieces), Some(cleaned)) => pieces.cleaned(cleaned, text)?,
            (Kind::WordPiece(pieces), None) => pieces.verbatim(text)?,
        };
        if settings.drop_stop_words {
            let stopped = stopped_characters(read);
            (ids, spans) =
                ids.into_iter().zip(spans).filter(|(_, span)| stopped.get(span.start) != Some(&true)).unzip();
        }
        // A network needs something to pool.
        if ids.is_empty() && self.marks().is_none() {
            (ids, spans) = (vec![characters::UNKNOWN], vec![Span::default()]);
        }
        ids.truncate(kept);
        spans.truncate(kept);
        let lengths =
            if ids.len() <= capacity { vec![ids.len()] } else { window_lengths(&gaps(read, &spans), capacity) };
        let mut clauses = if with_clauses { token_clauses(read, &spans) } else { Vec::new() };
        if let Some(cleaned) = &cleaned {
            clauses.iter_mut().for_each(|clause| clause.span = cleaned.original(clause.span.clone()));
        }
        Ok(Tokens { ids, lengths, clauses })
    }
}

/// A review's tokens and the lengths of its windows, without `[CLS]` and `[SEP]`.
struct Tokens {
    ids: Vec<u32>,
    lengths: Vec<usize>,
    clauses: Vec<Clause>,
}
