//! BERT and ERNIE checkpoints as transformers writes them.

use std::collections::BTreeMap;
use std::path::Path;

use haoping_nn::{Activation, ENCODER_PREFIX, EmbeddingConfig, EncoderConfig};
use haoping_text::{TextSettings, Tokenizer, WordPieceOptions};
use serde::Deserialize;

use super::manifest::{FORMAT_VERSION, Manifest};
use super::tensors::TensorFile;
use super::{ReadTokenizer, Stored, WEIGHTS_FILE, read_json, read_text};
use crate::{Architecture, Error, Result, Shape};

pub(crate) const CONFIG_FILE: &str = "config.json";

/// The defaults are those of transformers.
#[derive(Deserialize)]
#[serde(default)]
struct Config {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    hidden_act: String,
    hidden_dropout_prob: f32,
    attention_probs_dropout_prob: f32,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    use_task_id: bool,
    task_type_vocab_size: usize,
    layer_norm_eps: f32,
    position_embedding_type: Option<String>,
    is_decoder: bool,
    problem_type: Option<String>,
    id2label: Option<BTreeMap<usize, String>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            model_type: "bert".into(),
            vocab_size: 30522,
            hidden_size: 768,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            intermediate_size: 3072,
            hidden_act: "gelu".into(),
            hidden_dropout_prob: 0.1,
            attention_probs_dropout_prob: 0.1,
            max_position_embeddings: 512,
            type_vocab_size: 2,
            use_task_id: false,
            task_type_vocab_size: 3,
            layer_norm_eps: 1e-12,
            position_embedding_type: None,
            is_decoder: false,
            problem_type: None,
            id2label: None,
        }
    }
}

impl Config {
    fn encoder(&self) -> std::result::Result<EncoderConfig, String> {
        if !["bert", "ernie"].contains(&self.model_type.as_str()) {
            return Err(format!("its model_type is {:?}, and haoping reads bert and ernie", self.model_type));
        }
        if self.is_decoder || self.position_embedding_type.as_ref().is_some_and(|kind| kind != "absolute") {
            return Err("haoping reads only encoders with absolute positions".into());
        }
        let activation = match self.hidden_act.as_str() {
            "gelu" => Activation::Gelu,
            "relu" => Activation::Relu,
            other => return Err(format!("its hidden_act is {other:?}, and haoping has gelu and relu")),
        };
        Ok(EncoderConfig {
            vocabulary: self.vocab_size,
            width: self.hidden_size,
            layers: self.num_hidden_layers,
            heads: self.num_attention_heads,
            feed_forward: self.intermediate_size,
            activation,
            positions: self.max_position_embeddings,
            token_types: self.type_vocab_size,
            task_types: (self.model_type == "ernie" && self.use_task_id).then_some(self.task_type_vocab_size),
            norm_epsilon: self.layer_norm_eps,
            dropout: self.hidden_dropout_prob,
            attention_dropout: self.attention_probs_dropout_prob,
        })
    }
}

#[derive(Default, Deserialize)]
struct TokenizerConfig {
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
}

/// A pretrained encoder, with its tensors under haoping's names.
pub(crate) struct Pretrained {
    pub encoder: EncoderConfig,
    pub tokenizer: ReadTokenizer,
    pub tensors: TensorFile,
    config: Config,
}

impl Pretrained {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG_FILE);
        if !path.exists() {
            return Err(Error::MissingFile { folder: folder.into(), wanted: "config.json, so it is not an encoder" });
        }
        let config: Config = read_json(&path)?;
        let encoder = config.encoder().map_err(|cause| Error::bad_file(&path, cause))?;
        let (tensors, folder, size) =
            (read_tensors(folder)?.renamed(canonical_name), folder.to_owned(), encoder.vocabulary);
        let tokenizer = Box::new(move || match read_tokenizer(&folder)? {
            tokenizer if tokenizer.vocab_size() <= size => Ok(tokenizer),
            tokenizer => Err(Error::bad_file(
                &path,
                format!("its vocab_size is {size}, but there are {} tokens", tokenizer.vocab_size()),
            )),
        });
        Ok(Self { encoder, tokenizer, tensors, config })
    }
}

/// A fine-tuned `…ForSequenceClassification` model. `names` replace labels that are mere numbers.
pub(crate) fn classifier(name: &str, folder: &Path, names: Option<&[String]>) -> Result<Stored> {
    let Pretrained { encoder, tokenizer, tensors, config } = Pretrained::read(folder)?;
    let Some(&[classes, _]) = tensors.shape("classifier.weight") else {
        return Err(Error::NotAClassifier { name: name.into() });
    };
    let path = folder.join(CONFIG_FILE);
    if classes < 2 || config.problem_type.is_some_and(|kind| kind != "single_label_classification") {
        return Err(Error::bad_file(&path, "haoping reads classifiers that choose one label of two or more"));
    }
    let unnamed: Vec<_> = (0..classes).map(|index| format!("LABEL_{index}")).collect();
    let labels = match (config.id2label.map_or(unnamed.clone(), |labels| labels.into_values().collect()), names) {
        (labels, _) if labels.len() != classes => {
            return Err(Error::bad_file(&path, format!("it names {} labels for {classes} classes", labels.len())));
        }
        (labels, Some(names)) if labels == unnamed && names.len() != classes => {
            return Err(Error::Setting(format!("--labels has {} names, and the model {classes} classes", names.len())));
        }
        (labels, Some(names)) if labels == unnamed => names.into(),
        (labels, _) => labels,
    };
    let manifest = Manifest {
        format_version: FORMAT_VERSION,
        architecture: Architecture::ENCODER.to_string(),
        labels,
        text: TextSettings { clean: false, drop_stop_words: false, window: encoder.positions, max_tokens: None },
        network: Architecture::ENCODER.network(EmbeddingConfig::Encoder(encoder), Shape::default(), classes, 0.0),
        training: None,
        scores: None,
    };
    Ok(Stored { manifest, tokenizer, tensors })
}

fn read_tokenizer(folder: &Path) -> Result<Tokenizer> {
    let [json, vocabulary, settings] =
        ["tokenizer.json", "vocab.txt", "tokenizer_config.json"].map(|name| folder.join(name));
    let settings = if settings.exists() { read_json(&settings)? } else { TokenizerConfig::default() };
    let options = WordPieceOptions {
        lowercase: settings.do_lower_case.unwrap_or(true),
        strip_accents: settings.strip_accents,
        split_chinese: settings.tokenize_chinese_chars.unwrap_or(true),
    };
    if json.exists() {
        Tokenizer::from_tokenizer_json_with(&read_text(&json)?, options).map_err(|cause| Error::bad_file(&json, cause))
    } else if vocabulary.exists() {
        Tokenizer::from_vocab_txt(&read_text(&vocabulary)?, options)
            .map_err(|cause| Error::bad_file(&vocabulary, cause))
    } else {
        Err(Error::MissingFile { folder: folder.into(), wanted: "tokenizer.json or vocab.txt" })
    }
}

fn read_tensors(folder: &Path) -> Result<TensorFile> {
    let [safe, pickled] = [WEIGHTS_FILE, "pytorch_model.bin"].map(|name| folder.join(name));
    if safe.exists() {
        TensorFile::open(&safe)
    } else if pickled.exists() {
        TensorFile::open_pytorch(&pickled)
    } else {
        Err(Error::MissingFile { folder: folder.into(), wanted: "model.safetensors or pytorch_model.bin" })
    }
}

/// An encoder's tensors start with `bert.`, `ernie.` or nothing, and older norms say `gamma` and `beta`.
fn canonical_name(name: &str) -> String {
    let name = name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias");
    let bare = name.strip_prefix("ernie.").unwrap_or(&name);
    let in_encoder = ["embeddings.", "encoder.", "pooler."].iter().any(|part| bare.starts_with(part));
    if in_encoder { format!("{ENCODER_PREFIX}{bare}") } else { name }
}
