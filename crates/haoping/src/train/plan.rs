//! What a run starts from: a tokeniser, a network with its first weights, and the rows as tokens.

use haoping_nn::{ENCODER_PREFIX, EmbeddingConfig, Network, NetworkConfig, VECTORS_WEIGHT, Values, WeightSpec};
use haoping_text::{TextSettings, Tokenizer};
use rayon::prelude::*;

use super::row::{Row, TagSources};
use super::splits::Splits;
use super::vocabulary::{Reused, Vocabulary};
use super::{Settings, naive_bayes};
use crate::aspects::tags;
use crate::dataset::Taught;
use crate::polarity::find_label;
use crate::storage::Stored;
use crate::storage::huggingface::Pretrained;
use crate::storage::tensors::TensorFile;
use crate::{Dataset, Download, Error, Result, batching, hub};

const WINDOW: usize = 512;
/// Training holds all of a review's activations: about 0.7 MB a token with a base encoder.
pub const MOST_ENCODER_TOKENS: usize = 4096;

pub(super) struct Plan {
    pub tokenizer: Tokenizer,
    pub text: TextSettings,
    pub network: Network,
}

/// Where the first weights come from.
pub(super) enum Origin {
    Encoder(TensorFile),
    Vectors(Vocabulary),
    /// `classes` has the model's place for each new label that it knows.
    Model {
        tensors: TensorFile,
        classes: Vec<Option<usize>>,
        old_classes: usize,
    },
}

type Parts = (NetworkConfig, Tokenizer, TextSettings, Origin);

impl Plan {
    /// `with_tags` gives the network the head that finds aspects.
    pub fn new(
        settings: &Settings,
        train: &Dataset,
        with_tags: bool,
        reused: &mut Reused,
        progress: &dyn Fn(&Download),
    ) -> Result<(Self, Origin)> {
        let (config, tokenizer, text, origin) = match &settings.init {
            Some(name) => Self::adapted(Stored::find(name, None, progress)?, settings, train)?,
            None => Self::fresh(settings, train, reused, progress)?,
        };
        if let Some(layers) =
            config.encoder().map(|encoder| encoder.layers).filter(|&layers| settings.freeze_layers > layers)
        {
            let asked = settings.freeze_layers;
            return Err(Error::Setting(format!("--freeze-layers is {asked}, but the encoder has {layers} layers")));
        }
        let network = Network::new(NetworkConfig { tags: if with_tags { tags::COUNT } else { 0 }, ..config })?;
        Ok((Self { tokenizer, text, network }, origin))
    }

    fn adapted(Stored { manifest, tokenizer, tensors }: Stored, settings: &Settings, train: &Dataset) -> Result<Parts> {
        let config = NetworkConfig { classes: train.labels.len(), dropout: settings.dropout, ..manifest.network };
        let text = TextSettings { max_tokens: settings.max_tokens.or(manifest.text.max_tokens), ..manifest.text };
        let mut classes: Vec<_> = train.labels.iter().map(|label| find_label(&manifest.labels, label)).collect();
        // A Hugging Face model that only numbers its classes is taken to have the file's, in order.
        if manifest.labels.len() == classes.len() && manifest.labels.iter().all(|label| label.starts_with("LABEL_")) {
            classes = (0..classes.len()).map(Some).collect();
        }
        Ok((config, tokenizer()?, text, Origin::Model { tensors, classes, old_classes: manifest.labels.len() }))
    }

    fn fresh(settings: &Settings, train: &Dataset, reused: &mut Reused, progress: &dyn Fn(&Download)) -> Result<Parts> {
        let classes = train.labels.len();
        let (embedding, tokenizer, origin) = if let Some(name) = &settings.encoder {
            let Pretrained { encoder, tokenizer, tensors, .. } = Pretrained::read(&hub::locate(name, progress)?)?;
            (EmbeddingConfig::Encoder(encoder), tokenizer()?, Origin::Encoder(tensors))
        } else {
            let vocabulary = Vocabulary::new(settings, train, reused)?;
            let tokenizer = vocabulary.tokenizer(settings);
            let width = if settings.architecture.is_counted() { classes } else { vocabulary.width(settings) };
            (
                EmbeddingConfig::Vectors { vocabulary: tokenizer.vocab_size(), width },
                tokenizer,
                Origin::Vectors(vocabulary),
            )
        };
        let config = settings.architecture.network(embedding, settings.shape, classes, settings.dropout);
        let window = config.longest_window().map_or(WINDOW, |longest| longest.min(WINDOW));
        let text = TextSettings {
            clean: true,
            drop_stop_words: settings.drop_stop_words,
            window,
            max_tokens: settings.max_tokens,
        };
        Ok((config, tokenizer, text, origin))
    }

    fn row(&self, text: &str, label: Option<usize>, taught: Option<Taught>, tags: &TagSources) -> Result<Row> {
        let tokens = batching::encode(&self.tokenizer, &self.text, self.network.config(), text)?;
        Ok(Row { tags: tags.tags(text, &tokens), tokens, label, taught })
    }

    pub fn encode(&self, rows: &Dataset, tags: &TagSources) -> Result<Vec<Row>> {
        rows.examples
            .par_iter()
            .map(|example| self.row(&example.text, Some(example.label), example.taught.clone(), tags))
            .collect()
    }

    /// The training rows and any other marked reviews, without those that would not fit in memory.
    pub fn encode_for_training(&self, splits: &mut Splits, tags: &TagSources) -> Result<Vec<Row>> {
        let mut encoded = self.encode(&splits.train, tags)?;
        if let Some(marked) = &tags.marked {
            let others = splits.absent(marked.0.keys().map(String::as_str).collect());
            encoded.extend(others.par_iter().map(|text| self.row(text, None, None, tags)).collect::<Result<Vec<_>>>()?);
        }
        let fits = |row: &Row| self.network.config().encoder().is_none() || row.tokens.ids.len() <= MOST_ENCODER_TOKENS;
        let (mut fitting, rows) = (encoded.iter().map(fits), &mut splits.train);
        rows.dropped.too_long += rows.examples.extract_if(.., |_| fitting.next() == Some(false)).count();
        encoded.retain(fits);
        if encoded.is_empty() {
            return Err(Error::Data(format!("every review is over {MOST_ENCODER_TOKENS} tokens; set --max-tokens")));
        }
        Ok(encoded)
    }

    pub fn initial_weights(
        &self,
        origin: Origin,
        settings: &Settings,
        train: &[Row],
        reused: &mut Reused,
    ) -> Result<Vec<Values>> {
        let specs = self.network.weights();
        let fresh = |spec: &WeightSpec| Box::new(spec.initial_values(settings.seed)) as Values;
        match origin {
            Origin::Encoder(file) => {
                let values = |spec: &WeightSpec| {
                    // A checkpoint saved for masked-word prediction has no pooler.
                    let excused = spec.name.contains(".pooler.") && file.shape(&spec.name).is_none();
                    if spec.name.starts_with(ENCODER_PREFIX) && !excused {
                        file.get(&spec.name, &spec.shape)
                    } else {
                        Ok(fresh(spec))
                    }
                };
                // Collected first, so that the error is always that of the first faulty tensor.
                specs.par_iter().map(values).collect::<Vec<_>>().into_iter().collect()
            }
            Origin::Model { tensors, classes, old_classes } => {
                let values = |spec: &WeightSpec| match spec.name.split('.').next() {
                    Some("tagger") if tensors.shape(&spec.name).is_none() => Ok(fresh(spec)),
                    Some("classifier") => {
                        let old = tensors.get(&spec.name, &[&[old_classes], &spec.shape[1..]].concat())?;
                        let (mut values, width) = (spec.initial_values(settings.seed), spec.size() / classes.len());
                        for (row, class) in values.chunks_mut(width).zip(&classes) {
                            class
                                .iter()
                                .for_each(|class| row.copy_from_slice(&(*old).as_ref()[class * width..][..width]));
                        }
                        Ok(Box::new(values) as Values)
                    }
                    _ => tensors.get(&spec.name, &spec.shape),
                };
                specs.iter().map(values).collect()
            }
            Origin::Vectors(_) if settings.architecture.is_counted() => Ok(naive_bayes::weights(&self.network, train)),
            Origin::Vectors(vocabulary) => {
                let values = |spec: &WeightSpec| {
                    let mut values = spec.initial_values(settings.seed);
                    if spec.name == VECTORS_WEIGHT {
                        vocabulary.fill(&mut values, settings, reused)?;
                        // A pair that training never meets then adds nothing.
                        values[(spec.shape[0] - settings.shape.pairs) * spec.shape[1]..].fill(0.0);
                    }
                    Ok(Box::new(values) as Values)
                };
                specs.iter().map(values).collect()
            }
        }
    }
}
