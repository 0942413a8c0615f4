//! Training, told to Python's log.

use haoping::train::{Data, Event, Observer, Settings};
use haoping::{Architecture, Error};
use haoping_cli::{ColumnOptions, OF_A_NEW_NETWORK, RunOptions, RuntimeOptions, SettingsOptions, architecture_parser};
use haoping_table::Source;
use pyo3::prelude::*;

use crate::job::{self, Caller};
use crate::options::{Reviews, parse, read_dataset};

#[derive(clap::Args)]
struct Training {
    #[arg(long, default_value = "ebla", value_parser = architecture_parser(), ignore_case = true)]
    arch: Architecture,
    #[arg(long, conflicts_with_all = OF_A_NEW_NETWORK)]
    init: Option<String>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    settings: SettingsOptions,
    #[command(flatten)]
    runtime: RuntimeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[pyfunction]
pub fn train(
    py: Python,
    train: Reviews,
    dev: Option<Reviews>,
    test: Option<Reviews>,
    arguments: Vec<String>,
) -> PyResult<()> {
    let Training { arch, init, run, settings, runtime, columns } = parse(arguments)?;
    let (train, dev, test) = (Source::from(train), dev.map(Source::from), test.map(Source::from));
    job::run(py, move |caller| {
        let defaults = match &init {
            Some(model) => Settings::adapting(model, &|_| caller.leave_if_given_up())?,
            None => Settings::with_preset(arch, settings.preset()),
        };
        let read = |source: Source| read_dataset(&source, &columns, caller);
        let (train, dev, test) = (read(train)?, dev.map(read).transpose()?, test.map(read).transpose()?);
        let (data, output) = (Data { train, dev, test, aspects: run.aspects()? }, run.output());
        let outcome = haoping::train::train(data, &settings.apply(defaults), &output, runtime.runtime(), caller);
        if let Err(Error::Interrupted { step, steps }) = outcome {
            caller
                .warn(format!("stopped at step {step} of {steps}; the same call with resume=True goes on from there"));
        }
        Ok(outcome.map(drop)?)
    })
}

impl Observer for Caller {
    fn event(&self, event: Event) {
        match event {
            Event::Download(_) => self.leave_if_given_up(),
            Event::Data { splits, .. } => {
                for split in splits {
                    let (name, rows, overlap) = (split.split, split.class_counts.iter().sum::<usize>(), split.overlap);
                    self.inform(format!("{rows} {name} rows (dropped: {})", split.dropped));
                    if overlap > 0 {
                        self.warn(format!("{overlap} {name} rows are also trained on, which flatters their score"));
                    }
                }
            }
            Event::Epoch(epoch) => self.inform(format!(
                "epoch {}: loss {:.4}, dev loss {:.4}, dev weighted F1 {:.4}",
                epoch.epoch, epoch.train_loss, epoch.dev_loss, epoch.dev_weighted_f1
            )),
            _ => {}
        }
    }

    fn should_stop(&self) -> bool {
        self.gave_up()
    }
}
