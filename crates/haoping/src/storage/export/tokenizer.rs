//! The tokenizer files of an export.

use std::collections::BTreeMap;

use haoping_text::{TextSettings, Tokenizer, WordPieceOptions};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cleaning;
use crate::Result;

const SPECIAL_TOKENS: [(&str, &str); 5] = [
    ("pad_token", "[PAD]"),
    ("unk_token", "[UNK]"),
    ("cls_token", "[CLS]"),
    ("sep_token", "[SEP]"),
    ("mask_token", "[MASK]"),
];

/// The forms of `vocabulary.json` that an encoder can have.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Saved {
    TokenizerJson(String),
    VocabTxt { options: WordPieceOptions, lines: String },
}

pub(super) struct ExportedTokenizer {
    /// `tokenizer.json`
    pub file: Value,
    /// `tokenizer_config.json`
    pub config: Value,
    /// The highest id plus one.
    pub size: usize,
    pub padding_id: u32,
    /// Ids, each with the id whose embedding it takes. Thousands of replacements in the normalizer would be slow.
    pub shared_rows: Vec<[usize; 2]>,
}

impl ExportedTokenizer {
    pub fn new(tokenizer: &Tokenizer, text: &TextSettings) -> Result<Self> {
        let unusable = |cause: serde_json::Error| haoping_text::Error::Vocabulary(cause.to_string());
        let mut file = serde_json::from_str(&tokenizer.to_json()).and_then(pipeline).map_err(unusable)?;
        let mut vocabulary = BTreeMap::<String, u32>::deserialize(file["model"]["vocab"].take()).map_err(unusable)?;
        let id = |token: &str| vocabulary.get(token).copied();
        let padding_id = id("[PAD]").unwrap_or(0);
        file["post_processor"] =
            json!({"type": "BertProcessing", "cls": ["[CLS]", id("[CLS]")], "sep": ["[SEP]", id("[SEP]")]});
        (file["truncation"], file["padding"]) = (Value::Null, Value::Null);

        let normalizer = file["normalizer"].clone();
        let lowercase = normalizer["lowercase"] == true;
        let mut config = json!({
            // BertTokenizer would put its own normalizer in place of the file's.
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
            "model_max_length": text.max_tokens.unwrap_or(usize::MAX).min(text.window),
            // A buyer's `[SEP]` is text.
            "split_special_tokens": text.clean,
            "do_lower_case": lowercase || text.clean,
            "strip_accents": normalizer["strip_accents"].as_bool().unwrap_or(lowercase),
            "tokenize_chinese_chars": normalizer["handle_chinese_chars"] != false,
        });
        for (role, token) in SPECIAL_TOKENS.into_iter().filter(|(_, token)| id(token).is_some()) {
            config[role] = token.into();
        }

        let (mut size, mut shared_rows) = (tokenizer.vocab_size(), Vec::new());
        if text.clean {
            let settings = TextSettings { max_tokens: None, ..text.clone() };
            let read_as = |c: char| match tokenizer.encode(&c.to_string(), &settings).ok()?.ids[..] {
                [_, id, _] if id != tokenizer.unknown_id() => Some(id),
                _ => None,
            };
            let stays = |c: char| read_as(c).is_some_and(|read| id(&c.to_string()) == Some(read));
            let mut steps = cleaning::normalizers(stays);
            steps.extend(Some(normalizer).filter(|normalizer| !normalizer.is_null()));
            file["normalizer"] = json!({"type": "Sequence", "normalizers": steps});
            for (c, read) in cleaning::lone_tokens().filter_map(|c| Some((c, read_as(c)?))) {
                let own = *vocabulary.entry(c.into()).or_insert(size as u32);
                size = size.max(own as usize + 1);
                shared_rows.extend((own != read).then_some([own as usize, read as usize]));
            }
        }
        file["model"]["vocab"] = json!(vocabulary);
        Ok(Self { file, config, size, padding_id, shared_rows })
    }
}

fn pipeline(saved: Saved) -> serde_json::Result<Value> {
    let (options, lines) = match saved {
        Saved::TokenizerJson(json) => return serde_json::from_str(&json),
        Saved::VocabTxt { options, lines } => (options, lines),
    };
    let vocabulary: BTreeMap<&str, u32> = lines.trim_start_matches('\u{FEFF}').lines().zip(0..).collect();
    let special = |(_, token): &(_, &str)| {
        Some(json!({
            "id": vocabulary.get(token)?, "content": token, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        }))
    };
    Ok(json!({
        "version": "1.0",
        "added_tokens": SPECIAL_TOKENS.iter().filter_map(special).collect::<Vec<_>>(),
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": true,
            "handle_chinese_chars": options.split_chinese,
            "strip_accents": options.strip_accents,
            "lowercase": options.lowercase,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocabulary,
        },
    }))
}
