//! The tokeniser of BERT and ERNIE.

use serde::{Deserialize, Serialize};
use tokenizers::models::bpe::Vocab;
use tokenizers::models::wordpiece::WordPiece as Pieces;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{
    AddedToken, DecoderWrapper, Encoding, Model, Normalizer, NormalizerWrapper, OffsetType, PostProcessorWrapper,
    PreTokenizedString, PreTokenizer, PreTokenizerWrapper, TokenizerImpl,
};

use crate::clean::plain_form;
use crate::{Cleaned, Error, Span};

/// What `tokenizer_config.json` calls `do_lower_case`, `strip_accents` and
/// `tokenize_chinese_chars`. The default is that of transformers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordPieceOptions {
    pub lowercase: bool,
    /// `None` follows `lowercase`.
    pub strip_accents: Option<bool>,
    pub split_chinese: bool,
}

impl Default for WordPieceOptions {
    fn default() -> Self {
        Self { lowercase: true, strip_accents: None, split_chinese: true }
    }
}

impl WordPieceOptions {
    pub(crate) fn normalizer(self) -> BertNormalizer {
        BertNormalizer::new(true, self.split_chinese, self.strip_accents, self.lowercase)
    }
}

type Pipeline = TokenizerImpl<Pieces, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;

const SPECIAL_TOKENS: [&str; 5] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];

#[derive(Clone, Debug)]
pub(crate) struct WordPiece {
    pipeline: Pipeline,
    pub cls: u32,
    pub sep: u32,
    pub unknown: u32,
    /// Ids of ASCII marks, each with the id of the form that Chinese prose uses.
    chinese_marks: Vec<(u32, u32)>,
}

impl WordPiece {
    pub fn from_tokenizer_json(json: &str) -> Result<Self, Error> {
        let mut pipeline: Pipeline = serde_json::from_str(json).map_err(Error::vocabulary)?;
        pipeline.with_padding(None).with_truncation(None).map_err(Error::vocabulary)?;
        Self::new(pipeline)
    }

    pub fn from_vocab_txt(lines: &str, options: WordPieceOptions) -> Result<Self, Error> {
        // Lines are not trimmed, as some tokens are white space. Of two equal lines the later wins.
        let lines = lines.trim_start_matches('\u{FEFF}').lines();
        let vocabulary: Vocab = lines.map(String::from).zip(0..).collect();
        let pieces = Pieces::builder().vocab(vocabulary).build();
        let mut pipeline = Pipeline::new(pieces.map_err(Error::vocabulary)?);
        pipeline.with_normalizer(Some(options.normalizer())).map_err(Error::vocabulary)?;
        pipeline.with_pre_tokenizer(Some(BertPreTokenizer));
        let special: Vec<_> = SPECIAL_TOKENS
            .into_iter()
            .filter(|name| pipeline.token_to_id(name).is_some())
            .map(|name| AddedToken::from(name, true))
            .collect();
        pipeline.add_special_tokens(special).map_err(Error::vocabulary)?;
        Self::new(pipeline)
    }

    fn new(pipeline: Pipeline) -> Result<Self, Error> {
        let required = |name: &str| pipeline.token_to_id(name).ok_or_else(|| Error::MissingToken(name.to_owned()));
        let id = |c: char| pipeline.token_to_id(&c.to_string());
        Ok(Self {
            cls: required("[CLS]")?,
            sep: required("[SEP]")?,
            unknown: required(&pipeline.get_model().unk_token)?,
            chinese_marks: "，！？；：（）".chars().filter_map(|mark| id(plain_form(mark)).zip(id(mark))).collect(),
            pipeline,
        })
    }

    pub fn vocab_size(&self) -> usize {
        let highest = self.pipeline.get_vocab(true).into_values().max();
        highest.map_or(0, |id| id as usize + 1)
    }

    /// The tokens that transformers gives, without `[CLS]` and `[SEP]` around them.
    pub fn verbatim(&self, text: &str) -> Result<(Vec<u32>, Vec<Span>), Error> {
        let encoding = self.pipeline.encode_char_offsets(text, false);
        Ok(ids_and_spans(&encoding.map_err(Error::vocabulary)?))
    }

    /// The tokens of a cleaned text, with spans in that text.
    pub fn cleaned(&self, cleaned: &Cleaned, original: &str) -> Result<(Vec<u32>, Vec<Span>), Error> {
        let encoding = self.without_special_tokens(cleaned.text());
        let (mut ids, spans) = ids_and_spans(&encoding.map_err(Error::vocabulary)?);
        let mut written: Option<Vec<char>> = None;
        for (id, span) in ids.iter_mut().zip(&spans) {
            if *id == self.unknown {
                // A vocabulary may hold a traditional character and lack its simplified form.
                let written = written.get_or_insert_with(|| original.chars().collect());
                if let [c] = written[cleaned.original(span.clone())] {
                    *id = self.pipeline.token_to_id(&c.to_string()).unwrap_or(*id);
                }
            } else if let Some((_, mark)) = self.chinese_marks.iter().find(|pair| pair.0 == *id) {
                // Cleaning makes both widths ASCII, but the encoder learned from Chinese prose.
                *id = *mark;
            }
        }
        Ok((ids, spans))
    }

    /// The pipeline less its first step, which would take a buyer's `[SEP]` for the real one.
    fn without_special_tokens(&self, text: &str) -> tokenizers::Result<Encoding> {
        let mut text = PreTokenizedString::from(text);
        if let Some(normalizer) = self.pipeline.get_normalizer() {
            text.normalize(|part| normalizer.normalize(part))?;
        }
        if let Some(splitter) = self.pipeline.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut text)?;
        }
        text.tokenize(|word| self.pipeline.get_model().tokenize(word.get()))?;
        text.into_encoding(None, 0, OffsetType::Char)
    }
}

fn ids_and_spans(encoding: &Encoding) -> (Vec<u32>, Vec<Span>) {
    let spans = encoding.get_offsets().iter().map(|&(start, end)| start..end);
    (encoding.get_ids().to_vec(), spans.collect())
}
