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
use crate::{Cleaned, Error, Span, is_han};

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
    /// Whether each Chinese character is one token, whatever stands around it.
    han_stands_alone: bool,
}

impl WordPiece {
    /// `options` replace the file's own.
    pub fn from_tokenizer_json(json: &str, options: Option<WordPieceOptions>) -> Result<Self, Error> {
        let mut pipeline: Pipeline = serde_json::from_str(json).map_err(Error::vocabulary)?;
        if let Some(options) = options {
            pipeline.with_normalizer(Some(options.normalizer())).map_err(Error::vocabulary)?;
        }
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
            han_stands_alone: han_stands_alone(&pipeline),
            pipeline,
        })
    }

    pub fn vocab_size(&self) -> usize {
        // Ids with no gaps spare a copy of the vocabulary.
        let (pieces, added) = (self.pipeline.get_model(), self.pipeline.get_added_vocabulary().get_vocab());
        let count = pieces.get_vocab_size() as u32;
        let is_dense = (0..count).all(|id| pieces.id_to_token(id).is_some());
        let highest = if is_dense { count.checked_sub(1) } else { pieces.get_vocab().into_values().max() };
        highest.max(added.values().copied().max()).map_or(0, |id| id as usize + 1)
    }

    /// The tokens that transformers gives, without `[CLS]` and `[SEP]` around them.
    pub fn verbatim(&self, text: &str) -> Result<(Vec<u32>, Vec<Span>), Error> {
        self.tokens(text, |text| self.pipeline.encode_char_offsets(text, false))
    }

    /// The tokens of a cleaned text, with spans in that text.
    pub fn cleaned(&self, cleaned: &Cleaned, original: &str) -> Result<(Vec<u32>, Vec<Span>), Error> {
        let (mut ids, spans) = self.tokens(cleaned.text(), |text| self.without_special_tokens(text))?;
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

    /// The pipeline takes most of a microsecond for a character, so it gets only what lies between the Chinese ones.
    fn tokens(
        &self,
        text: &str,
        encode: impl Fn(&str) -> tokenizers::Result<Encoding>,
    ) -> Result<(Vec<u32>, Vec<Span>), Error> {
        let stands_alone = |c| self.han_stands_alone && is_han(c);
        let (mut ids, mut spans, mut at) = (Vec::new(), Vec::new(), 0);
        for part in text.split_inclusive(stands_alone) {
            let other = part.strip_suffix(stands_alone).unwrap_or(part);
            if !other.is_empty() {
                let encoding = encode(other).map_err(Error::vocabulary)?;
                ids.extend(encoding.get_ids());
                spans.extend(encoding.get_offsets().iter().map(|&(start, end)| at + start..at + end));
                at += other.chars().count();
            }
            if other.len() < part.len() {
                ids.push(self.pipeline.get_model().token_to_id(&part[other.len()..]).unwrap_or(self.unknown));
                spans.push(at..at + 1);
                at += 1;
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

fn han_stands_alone(pipeline: &Pipeline) -> bool {
    let is_self_contained =
        |token: &AddedToken| token.content.is_ascii() && !(token.single_word || token.lstrip || token.rstrip);
    matches!(pipeline.get_normalizer(), Some(NormalizerWrapper::BertNormalizer(bert)) if bert.handle_chinese_chars)
        && matches!(pipeline.get_pre_tokenizer(), Some(PreTokenizerWrapper::BertPreTokenizer(_)))
        && pipeline.get_added_vocabulary().get_added_tokens_decoder().values().all(is_self_contained)
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const VOCABULARY: &str = "[UNK]\n[CLS]\n[SEP]\n好\n##好\n差\n，\n[\na\n##a\ne\ni\n㐀";

    fn assert_same_as_the_pipeline(pieces: WordPiece) {
        let fragments = "好|差|慢|㐀|\u{F900}|，|a|A|é|İ|\u{301}|\u{200B}|\0| |\n|😀|[SEP]|[";
        let fragments: Vec<_> = fragments.split('|').collect();
        let (whole, mut rng) = (WordPiece { han_stands_alone: false, ..pieces.clone() }, ChaCha8Rng::seed_from_u64(1));
        for _ in 0..1000 {
            let text: String = (0..rng.random_range(0..12)).map(|_| *fragments.choose(&mut rng).unwrap()).collect();
            assert_eq!(pieces.verbatim(&text).unwrap(), whole.verbatim(&text).unwrap(), "{text:?}");
        }
    }

    #[test]
    fn chinese_characters_get_the_tokens_that_the_pipeline_would_give() {
        for (lowercase, split_chinese) in [(true, true), (false, true), (true, false)] {
            let options = WordPieceOptions { lowercase, strip_accents: None, split_chinese };
            assert_same_as_the_pipeline(WordPiece::from_vocab_txt(VOCABULARY, options).unwrap());
        }
    }

    #[test]
    fn an_added_token_of_chinese_characters_stays_whole() {
        let mut pipeline = WordPiece::from_vocab_txt(VOCABULARY, WordPieceOptions::default()).unwrap().pipeline;
        pipeline.add_tokens([AddedToken::from("好差", false)]).unwrap();
        let pieces = WordPiece::new(pipeline).unwrap();
        assert_eq!((pieces.verbatim("差好差").unwrap().0, pieces.vocab_size()), (vec![5, 13], 14));
    }
}
