//! An `encoder` model as a Hugging Face folder.

mod cleaning;
mod tokenizer;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use haoping_nn::{ENCODER_PREFIX, EncoderConfig, Network, NetworkConfig, Pooling};
use serde_json::{Value, json};

use super::huggingface::CONFIG_FILE;
use super::manifest::Manifest;
use super::writing::{self, Form};
use super::{Stored, WEIGHTS_FILE, write_text};
use crate::{Download, Error, Result};
use tokenizer::ExportedTokenizer;

const WORD_TABLE: &str = "word_embeddings.weight";

/// Writes the model `name` as a new `folder` that transformers loads as a sequence classifier, with the scores of
/// [`Precision::F32`](crate::Precision::F32). Returns notes on what the folder cannot hold.
pub fn export(name: &str, folder: &Path, progress: &dyn Fn(&Download)) -> Result<Vec<String>> {
    if folder.symlink_metadata().is_ok() {
        return Err(Error::OutputOccupied(folder.into()));
    }
    let stored = Stored::find(name, None, progress)?;
    let manifest = &stored.manifest;
    let encoder = exportable(name, manifest)?;
    let tokenizer = ExportedTokenizer::new(&(stored.tokenizer)()?, &manifest.text)?;
    let encoder = EncoderConfig { vocabulary: encoder.vocabulary.max(tokenizer.size), ..encoder.clone() };

    // The folder appears whole, by one rename.
    let target = std::path::absolute(folder).map_err(Error::io(folder))?;
    let parent = target.parent().unwrap_or(&target);
    let beside = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(Error::io(parent))?;
    let draft = beside.path().join("model");
    fs::create_dir(&draft).map_err(Error::io(&draft))?;
    write_weights(&draft.join(WEIGHTS_FILE), &stored, &encoder, &tokenizer.shared_rows)?;
    let config = config(&encoder, manifest, tokenizer.padding_id);
    for (file, json) in
        [(CONFIG_FILE, &config), ("tokenizer.json", &tokenizer.file), ("tokenizer_config.json", &tokenizer.config)]
    {
        write_text(&draft.join(file), &format!("{json:#}\n"))?;
    }
    fs::rename(&draft, &target).map_err(Error::io(folder))?;
    Ok(notes(manifest))
}

fn exportable<'a>(name: &str, manifest: &'a Manifest) -> Result<&'a EncoderConfig> {
    let network = &manifest.network;
    let Some(encoder) = network.encoder().filter(|_| network.pooling == Pooling::Cls && network.hidden.is_none())
    else {
        return Err(Error::Setting(format!(
            "{name} has the architecture {}, which transformers lacks; export a model trained with --arch encoder",
            manifest.architecture
        )));
    };
    if manifest.text.drop_stop_words {
        return Err(Error::Setting(format!(
            "{name} drops stop words, which transformers cannot do, so all its scores would change; \
             train it without --drop-stop-words or a paper's --preset"
        )));
    }
    Ok(encoder)
}

/// As `model_type` and as the start of a class's name. ERNIE without a task embedding is BERT.
fn family(encoder: &EncoderConfig) -> (&'static str, &'static str) {
    if encoder.task_types.is_some() { ("ernie", "Ernie") } else { ("bert", "Bert") }
}

fn config(encoder: &EncoderConfig, manifest: &Manifest, padding_id: u32) -> Value {
    let (model_type, class) = family(encoder);
    // By way of its shortest spelling, since 0.1 as an f64 is 0.10000000149.
    let number = |value: f32| value.to_string().parse::<f64>().ok();
    let mut config = json!({
        "architectures": [format!("{class}ForSequenceClassification")],
        "model_type": model_type,
        "vocab_size": encoder.vocabulary,
        "hidden_size": encoder.width,
        "num_hidden_layers": encoder.layers,
        "num_attention_heads": encoder.heads,
        "intermediate_size": encoder.feed_forward,
        "hidden_act": encoder.activation,
        "hidden_dropout_prob": number(encoder.dropout),
        "attention_probs_dropout_prob": number(encoder.attention_dropout),
        "max_position_embeddings": encoder.positions,
        "type_vocab_size": encoder.token_types,
        "layer_norm_eps": number(encoder.norm_epsilon),
        "pad_token_id": padding_id,
        "problem_type": "single_label_classification",
        "id2label": manifest.labels.iter().enumerate().collect::<BTreeMap<_, _>>(),
        "label2id": manifest.labels.iter().zip(0..).collect::<BTreeMap<_, usize>>(),
    });
    if let Some(tasks) = encoder.task_types {
        (config["use_task_id"], config["task_type_vocab_size"]) = (true.into(), tasks.into());
    }
    config
}

fn write_weights(path: &Path, stored: &Stored, encoder: &EncoderConfig, shared_rows: &[[usize; 2]]) -> Result<()> {
    let network = Network::new(NetworkConfig { tags: 0, ..stored.manifest.network.clone() })?;
    let specs = network.weights();
    let values = specs.iter().map(|spec| stored.tensors.get(&spec.name, &spec.shape)).collect::<Result<Vec<_>>>()?;
    let (prefix, width) = (format!("{}.", family(encoder).0), encoder.width);
    let mut tensors = Vec::new();
    for (spec, values) in specs.iter().zip(&values) {
        let (name, values) = (spec.name.replacen(ENCODER_PREFIX, &prefix, 1), (**values).as_ref());
        if !name.ends_with(WORD_TABLE) {
            tensors.extend(writing::store(&name, &spec.shape, Cow::Borrowed(values), Form::F32));
            continue;
        }
        let mut table = values.to_vec();
        table.resize(encoder.vocabulary * width, 0.0);
        for &[to, from] in shared_rows {
            table[to * width..][..width].copy_from_slice(&values[from * width..][..width]);
        }
        tensors.extend(writing::store(&name, &[encoder.vocabulary, width], table.into(), Form::F32));
    }
    writing::write(path, &tensors, Some(HashMap::from([("format".into(), "pt".into())])))
}

fn notes(Manifest { network, text, .. }: &Manifest) -> Vec<String> {
    let mut notes = Vec::new();
    if network.tags > 0 {
        notes.push("the head that finds aspects and alerts is left out; the export gives labels and scores".into());
    }
    notes.push(match text.max_tokens.filter(|&tokens| tokens <= text.window) {
        Some(tokens) => format!("give the tokenizer truncation=True, as this model reads only {tokens} tokens"),
        None => format!(
            "give the tokenizer truncation=True; it then cuts a review at {} tokens, where haoping reads on",
            text.window
        ),
    });
    if text.clean {
        notes.push(
            "rare HTML entities and tags, and traditional characters that depend on their neighbours (後, 於), \
             are not cleaned as haoping cleans them, so such reviews score a little differently"
                .into(),
        );
    }
    notes
}
