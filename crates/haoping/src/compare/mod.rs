//! Several architectures, each trained with several seeds on one split, side by side.

mod lineup;
mod paired;
mod records;

use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use lineup::{Contender, SETS, lineup};
pub use paired::{Pair, Spread};

use crate::train::splits::Splits;
use crate::train::{self, Data, Epoch, Event, Observer, Output, Reused, Settings};
use crate::{Error, Evaluation, LoadOptions, Model, Result, Runtime};
use records::Records;

/// Of the training file, the share that is held out when there is no test file.
const TEST_SHARE: f64 = 0.2;

/// One trained model, measured on the test rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub seed: u64,
    pub evaluation: Evaluation,
    /// For each test row, a place in the labels.
    pub predicted: Vec<usize>,
    pub history: Vec<Epoch>,
    pub reviews_per_second: f64,
    /// The size of the model's folder.
    pub bytes: u64,
}

/// One contender's runs. The scores are weighted by class.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub settings: serde_json::Value,
    pub precision: Spread,
    pub recall: Spread,
    pub f1: Spread,
    /// Word vectors and training steps, without the dev rows.
    pub training_seconds: f64,
    pub reviews_per_second: f64,
    pub bytes: f64,
    #[serde(skip)]
    pub runs: Vec<Run>,
    pub seeds: Vec<u64>,
}

impl Row {
    fn new(name: String, settings: serde_json::Value, runs: Vec<Run>) -> Self {
        let spread = |of: fn(&Run) -> f64| Spread::of(runs.iter().map(of));
        Self {
            name,
            settings,
            precision: spread(|run| run.evaluation.weighted_precision),
            recall: spread(|run| run.evaluation.weighted_recall),
            f1: spread(|run| run.evaluation.weighted_f1),
            training_seconds: spread(|run| run.history.iter().map(|epoch| epoch.setup_seconds + epoch.seconds).sum())
                .mean,
            reviews_per_second: spread(|run| run.reviews_per_second).mean,
            bytes: spread(|run| run.bytes as f64).mean,
            seeds: runs.iter().map(|run| run.seed).collect(),
            runs,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub data: String,
    pub labels: Vec<String>,
    /// Of the training, dev and test rows.
    pub sizes: [usize; 3],
    /// Highest weighted F1 first.
    pub rows: Vec<Row>,
    pub pairs: Vec<Pair>,
}

impl Comparison {
    pub fn pair(&self, first: &Row, second: &Row) -> Option<&Pair> {
        self.pairs.iter().find(|pair| pair.first == first.name && pair.second == second.name)
    }
}

/// Trains whatever `folder` does not hold yet, as `folder/NAME/seed-N`, and compares all that it then
/// holds. The rows are split once, by the first contender's settings.
pub fn compare(
    data: Data,
    contenders: &[Contender],
    folder: &Path,
    runtime: Runtime,
    observer: &dyn Observer,
) -> Result<Comparison> {
    let first = &contenders.first().ok_or_else(|| Error::Setting("--arch names nothing to compare".into()))?.settings;
    for Contender { name, settings, seeds } in contenders {
        settings.check(runtime)?;
        if !(1..=100).contains(seeds) {
            return Err(Error::Setting("--seeds must be from 1 to 100".into()));
        }
        if (settings.two_class, settings.drop_repeats) != (first.two_class, first.drop_repeats) {
            return Err(Error::Setting(format!(
                "{name} needs other rows than {}; choose one paper's --preset",
                contenders[0].name
            )));
        }
    }
    let pool = runtime.start()?;
    let test_share = if first.test_share > 0.0 { first.test_share } else { TEST_SHARE };
    let splits = pool.install(|| Splits::new(data, &Settings { test_share, ..first.clone() }))?;
    observer.event(Event::Data { labels: &splits.train.labels, splits: &pool.install(|| splits.summary()) });
    let (train, dev, test) = (splits.train, splits.dev, splits.test.expect("test rows were asked for"));
    let records = Records::open(folder, [&train, &dev, &test])?;
    contenders.iter().try_for_each(|contender| records.claim(contender))?;

    // Seed by seed, since runs with one seed have the same word vectors.
    let mut reused = Reused::for_several_runs();
    for index in 0..contenders.iter().map(|contender| contender.seeds).max().unwrap_or(0) {
        for contender in contenders.iter().filter(|contender| index < contender.seeds) {
            let seed = contender.settings.seed.wrapping_add(index);
            if records.has(&contender.name, seed) {
                continue;
            }
            observer.event(Event::Contender { name: &contender.name, seed });
            let output = Output { folder: records.model(&contender.name, seed), resume: true, overwrite: false };
            let data = Data { dev: Some(dev.clone()), ..Data::new(train.clone()) };
            let settings = Settings { seed, ..contender.settings.clone() };
            match train::train_reusing(data, &settings, &output, runtime, observer, &mut reused) {
                // An earlier command was stopped after training it, and before measuring it.
                Ok(_) | Err(Error::ModelExists(_)) => {}
                Err(error) => return Err(error),
            }
            let model = Model::open(&output.folder, &LoadOptions { runtime, ..LoadOptions::default() })?;
            let started = Instant::now();
            let predicted = model
                .classify(&test, |done| observer.event(Event::Scoring { split: "test", done, rows: test.rows() }))?;
            let reviews_per_second = test.rows() as f64 / started.elapsed().as_secs_f64();
            let evaluation = Evaluation::new(&test.labels, &test.truth(), &predicted);
            let (history, bytes) = records::describe(&output.folder)?;
            records.add(&contender.name, &Run { seed, evaluation, predicted, history, reviews_per_second, bytes })?;
        }
    }
    let mut rows = records.rows(test.rows(), test.labels.len())?;
    rows.sort_by(|a, b| b.f1.mean.total_cmp(&a.f1.mean).then_with(|| a.name.cmp(&b.name)));
    let pairs = pool.install(|| paired::pairs(&rows, &test.truth(), test.labels.len()));
    Ok(Comparison {
        sizes: [&train, &dev, &test].map(|rows| rows.rows()),
        data: train.name,
        labels: train.labels,
        rows,
        pairs,
    })
}
