//! What a GPU adds to the fixtures: buckets, bf16, its own dropout, and whole runs. Without CUDA, on the stand-in.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};

use haoping_nn::{BodyConfig, Pooling};
use tempfile::TempDir;

use super::*;
use crate::train::{Data, Event, Keep, Observer, Output, train};
use crate::{Dataset, Device, Error, LoadOptions, Model, Runtime, Unit};

const DEVICE: Device = if cfg!(feature = "cuda") { Device::Cuda } else { Device::StandIn };
/// Invented, in the characters that the fixture checkpoints know.
const ROWS: [(&str, &str); 6] = [
    ("好", "positive"),
    ("物流很快,满意", "positive"),
    ("质量一般。", "neutral"),
    ("安装一般", "neutral"),
    ("差", "negative"),
    ("太慢了,退货", "negative"),
];

/// Asks a run to stop once it has done a number of steps.
struct StopAfter(AtomicU64);

impl Observer for StopAfter {
    fn event(&self, event: Event) {
        self.0.fetch_sub(u64::from(matches!(event, Event::Step { .. })), Ordering::Relaxed);
    }

    fn should_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}

fn tiny(architecture: Architecture, epochs: usize) -> Settings {
    let encoder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/ernie-1.0");
    Settings {
        encoder: architecture.has_encoder().then(|| encoder.to_str().unwrap().into()),
        embedding_size: 12,
        shape: Shape { hidden: Some(8), ..Shape::default() },
        tokens: Unit::Characters,
        epochs,
        least_steps: 0,
        patience: epochs,
        batch_size: 3,
        learning_rate: 2e-2,
        keep: Keep::Last,
        ..Settings::new(architecture)
    }
}

/// Trains, or goes on training, for at most `steps`. Gives each epoch's loss on the training rows.
fn run(settings: &Settings, folder: &Path, device: Device, steps: u64) -> crate::Result<Vec<f32>> {
    let rows = Dataset::new("rows", ROWS)?;
    let data = Data { train: rows.clone(), dev: Some(rows), test: None, aspects: None };
    let output = Output { folder: folder.into(), resume: true, ..Output::default() };
    let runtime = Runtime { device, ..Runtime::default() };
    let history = train(data, settings, &output, runtime, &StopAfter(steps.into()))?.history;
    Ok(history.iter().map(|epoch| epoch.dev_loss as f32).collect())
}

fn load(name: &str, device: Device, precision: crate::Precision) -> crate::Result<Model> {
    Model::load(name, &LoadOptions { runtime: Runtime { device, precision, threads: None }, ..LoadOptions::default() })
}

fn assert_answers_as_on_the_cpu(name: &str, context: &str) {
    let scores = |device, precision| {
        let predictions = load(name, device, precision).unwrap().predict(&ROWS.map(|row| row.0)).unwrap();
        predictions.into_iter().flat_map(|prediction| prediction.scores).collect::<Vec<_>>()
    };
    let expected = scores(Device::Cpu, crate::Precision::F32);
    assert_close(&scores(DEVICE, crate::Precision::F32), &expected, 1e-4, context);
    assert_close(&scores(DEVICE, crate::Precision::Auto), &expected, 0.03, context);
}

#[test]
fn the_backends_agree_on_reviews_of_very_different_lengths() {
    let reviews: [&[usize]; 5] = [&[2], &[140, 9], &[1], &[66], &[5, 3, 5]];
    let rows =
        ["ebla.bert", "encoder.bert", "rcnn.vectors", "bilstm.vectors", "textcnn.vectors", "transformer.vectors"];
    for (row, kind) in rows.map(|name| name.split_once('.').unwrap()) {
        let mut fixture = Fixture::read(row, kind);
        let mut config = fixture.network.config().clone();
        if let EmbeddingConfig::Encoder(encoder) = &mut config.embedding {
            encoder.positions = 140;
        }
        for body in &mut config.body {
            match body {
                BodyConfig::Transformer(block) => block.length = 140,
                BodyConfig::Bilstm { layers, .. } => *layers = 1,
                BodyConfig::Convolutions { .. } => {}
            }
        }
        let (mut batch, vocabulary) = (Batch::default(), config.vocabulary());
        for windows in reviews {
            let tokens = batch.tokens()..batch.tokens() + windows.iter().sum::<usize>();
            batch.push(&tokens.map(|place| (place * place / 7 % vocabulary) as u32).collect::<Vec<_>>(), windows);
        }
        let classes = (0..reviews.len() * CLASSES).map(|index| f32::from(index % 4 == 0)).collect();
        let targets = Targets { classes, ..Targets::default() };
        fixture.network = Network::new(config).unwrap();
        let network = || fixture.network.clone();
        let values = || network().weights().iter().map(|spec| Box::new(spec.initial_values(1)) as Values).collect();
        let mut cpu = CpuLearner::new(network(), values(), 0, Precision::F32, Kernels::Best);
        let mut candle = oracle(network(), values(), 0);
        let learners: [&mut dyn Learner; 2] = [&mut candle, &mut cpu];
        let [loss, expected] = learners.map(|learner| learner.accumulate(&batch, &targets, Some(7)).unwrap());
        assert_close(&[loss], &[expected], 1e-4, &fixture.name);
        fixture.check_gradients(&candle, 1e-3, |index, _| cpu.read(index, Part::Gradient).unwrap().unwrap().into());
    }
}

#[test]
fn logits_and_gradients_in_bf16_stay_near_pytorch() {
    for fixture in fixtures() {
        let mut learner =
            Candle::learner(ACCELERATOR, fixture.network.clone(), fixture.values(), 0, Precision::Bf16).unwrap();
        assert_close(&learner.logits(&fixture.batch).unwrap().classes, &fixture.expect("logits"), 0.03, &fixture.name);
        // Rounding can change which token a maximum comes from, and with it a whole gradient.
        if fixture.network.config().pooling != Pooling::Max {
            learner.accumulate(&fixture.batch, &fixture.targets, None).unwrap();
            fixture.check_gradients(&learner, 0.06, |_, name| fixture.expect(&format!("{name}:gradient")));
        }
    }
}

#[test]
fn steps_too_small_for_bf16_are_kept_and_frozen_weights_are_not_rounded() {
    let mut fixture = Fixture::read("ebla", "bert");
    fixture.case.learning_rate = 1e-6;
    let mut learner =
        Candle::learner(ACCELERATOR, fixture.network.clone(), fixture.values(), 1, Precision::Bf16).unwrap();
    fixture.step(&mut learner, 1);
    for (index, (spec, before)) in fixture.network.weights().iter().zip(fixture.values()).enumerate() {
        let after = learner.read(index, Part::Value).unwrap().unwrap();
        let change = after.iter().zip((*before).as_ref()).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        let moved_or_idle = change > 0.0 || fixture.is_shift_invariant(&spec.name);
        assert!(if spec.is_frozen(1) { change == 0.0 } else { moved_or_idle && change < 2e-6 }, "{}", spec.name);
    }
}

#[test]
fn the_devices_own_dropout_follows_the_seed() {
    let fixture = Fixture::read("encoder", "bert");
    let mut learner =
        Candle::learner(ACCELERATOR, fixture.network.clone(), fixture.values(), 0, Precision::F32).unwrap();
    let [first, other, again, none] = [Some(1), Some(2), Some(1), None]
        .map(|seed| learner.accumulate(&fixture.batch, &fixture.targets, seed).unwrap());
    assert!(first == again && first != other && first != none);
}

#[test]
fn every_architecture_trains_there_and_answers_alike_on_the_cpu() {
    for &architecture in Architecture::ALL {
        let folder = TempDir::new().unwrap();
        run(&tiny(architecture, 1), folder.path(), DEVICE, 99).unwrap();
        assert_answers_as_on_the_cpu(folder.path().to_str().unwrap(), architecture.name());
    }
}

#[test]
fn the_built_in_model_answers_as_on_the_cpu() {
    assert_answers_as_on_the_cpu(crate::BUILTIN_NAME, crate::BUILTIN_NAME);
}

#[test]
fn a_stopped_run_ends_with_the_same_model() {
    let (folder, settings) = (TempDir::new().unwrap(), tiny(Architecture::EBLA, 2));
    let [straight, broken] = ["straight", "broken"].map(|name| folder.path().join(name));
    run(&settings, &straight, DEVICE, 99).unwrap();
    assert!(matches!(run(&settings, &broken, DEVICE, 3), Err(Error::Interrupted { step: 3, .. })));
    run(&settings, &broken, DEVICE, 99).unwrap();
    let [straight, broken] = [straight, broken].map(|model| fs::read(model.join("model.safetensors")).unwrap());
    assert!(straight == broken);
}

#[test]
fn a_run_begun_on_the_cpu_learns_there_as_it_would_have() {
    let (folder, settings) = (TempDir::new().unwrap(), Settings { dropout: 0.0, ..tiny("bilstm".parse().unwrap(), 8) });
    let [stayed, moved] = ["stayed", "moved"].map(|name| folder.path().join(name));
    let expected = run(&settings, &stayed, Device::Cpu, 99).unwrap();
    assert!(expected[7] < 0.8 * expected[0], "{expected:?}");
    assert!(matches!(run(&settings, &moved, Device::Cpu, 3), Err(Error::Interrupted { step: 3, .. })));
    assert_close(&run(&settings, &moved, DEVICE, 99).unwrap(), &expected, 0.02, "the losses");
}

#[test]
fn int8_is_refused_there_and_a_full_gpu_names_the_option_to_lower() {
    let refusal = load(crate::BUILTIN_NAME, DEVICE, crate::Precision::Int8).err().unwrap();
    assert!(matches!(refusal, Error::Setting(rule) if rule.contains("--device cpu")));
    assert!(Error::from(haoping_nn::Error::OutOfMemory).to_string().contains("lower --batch-size"));
}
