//! Both backends against the PyTorch fixtures that `tests/fixtures/make.py` writes. A build with CUDA runs
//! candle's share on the GPU.

mod gpu;

use std::path::{Path, PathBuf};

use haoping_nn::candle::{Accelerator, Candle};
use haoping_nn::cpu::{Cpu, CpuLearner};
use haoping_nn::{
    Batch, EmbeddingConfig, Kernels, Learner, Network, Part, Precision, Predictor, Step, Targets, Values,
};
use serde::Deserialize;

use crate::compare::lineup;
use crate::storage::huggingface::Pretrained;
use crate::storage::tensors::TensorFile;
use crate::train::{Preset, Settings};
use crate::{Architecture, Positions, Shape};

const CLASSES: usize = 3;
const ACCELERATOR: Accelerator = if cfg!(feature = "cuda") { Accelerator::Cuda } else { Accelerator::StandIn };

#[derive(Deserialize)]
struct Case {
    reviews: Vec<Vec<Vec<u32>>>,
    labels: Vec<usize>,
    hidden: usize,
    learning_rate: f64,
    weight_decay: f64,
    clip: f64,
}

struct Fixture {
    name: String,
    network: Network,
    pretrained: Option<TensorFile>,
    expected: TensorFile,
    case: Case,
    batch: Batch,
    targets: Targets,
}

fn fixtures() -> Vec<Fixture> {
    let base = |row: &Architecture| (row.name(), if row.has_encoder() { "bert" } else { "vectors" });
    let others = [("ebla", "ernie-1.0"), ("ebla", "ernie-3.0"), ("transformer-plain", "vectors")];
    Architecture::ALL.iter().map(base).chain(others).map(|(row, kind)| Fixture::read(row, kind)).collect()
}

impl Fixture {
    fn read(row: &str, kind: &str) -> Self {
        let folder: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let name = format!("{row}.{kind}");
        let Settings { architecture, mut shape, .. } = lineup(&[row], Preset::Laptop).unwrap().remove(0).settings;
        shape.transformer.positions = if shape.transformer.mask { Positions::Sinusoid } else { Positions::OneHot };
        let expected = TensorFile::open(&folder.join(format!("expected/{name}.safetensors"))).unwrap();
        let case: Case = serde_json::from_str(&expected.notes["case"]).unwrap();
        let (embedding, pretrained) = match expected.shape("embedding.weight") {
            Some(&[rows, width]) => {
                let extra_rows = if architecture == Architecture::TRANSFORMER { 2 } else { 0 };
                (EmbeddingConfig::Vectors { vocabulary: rows - extra_rows, width }, None)
            }
            _ => {
                let Pretrained { encoder, tensors, .. } = Pretrained::read(&folder.join(kind)).unwrap();
                (EmbeddingConfig::Encoder(encoder), Some(tensors))
            }
        };
        let shape = Shape { hidden: Some(case.hidden), layers: Some(2), ..shape };
        let network = Network::new(architecture.network(embedding, shape, CLASSES, 0.2)).unwrap();
        let (mut batch, mut targets) = (Batch::default(), Targets::default());
        for (windows, &label) in case.reviews.iter().zip(&case.labels) {
            batch.push(&windows.concat(), &windows.iter().map(Vec::len).collect::<Vec<_>>());
            targets.classes.extend((0..CLASSES).map(|class| f32::from(class == label) / case.labels.len() as f32));
        }
        Self { name, network, pretrained, expected, case, batch, targets }
    }

    fn values(&self) -> Vec<Values> {
        let file =
            |name: &str| self.pretrained.as_ref().filter(|_| name.starts_with("bert.")).unwrap_or(&self.expected);
        self.network.weights().iter().map(|spec| file(&spec.name).get(&spec.name, &spec.shape).unwrap()).collect()
    }

    fn expect(&self, name: &str) -> Vec<f32> {
        (*self.expected.get(name, self.expected.shape(name).expect(name)).unwrap()).as_ref().to_vec()
    }

    fn cpu(&self, frozen_layers: usize, precision: Precision) -> Box<dyn Learner> {
        Box::new(CpuLearner::new(self.network.clone(), self.values(), frozen_layers, precision, Kernels::Best))
    }

    fn learners(&self, frozen_layers: usize) -> [(&'static str, Box<dyn Learner>); 2] {
        let candle = oracle(self.network.clone(), self.values(), frozen_layers);
        [("cpu", self.cpu(frozen_layers, Precision::F32)), ("candle", Box::new(candle))]
    }

    /// Whether a weight's true gradient is zero: a key's bias moves all of a query's scores alike, and
    /// instance normalisation takes out whatever is added to every token.
    fn is_shift_invariant(&self, name: &str) -> bool {
        let before_norm = ["value.bias", "output.bias", "narrow.bias"].iter().any(|end| name.ends_with(end));
        name.ends_with("key.bias") || (self.name == "transformer.vectors" && before_norm)
    }

    /// Returns the loss from before the step.
    fn step(&self, learner: &mut dyn Learner, number: u64) -> f32 {
        let loss = learner.accumulate(&self.batch, &self.targets, None).unwrap();
        let Case { learning_rate, weight_decay, clip, .. } = self.case;
        let gradient_scale = (clip / (learner.gradient_norm().unwrap() + 1e-6)).min(1.0);
        learner.step(Step { number, learning_rate, weight_decay, gradient_scale }).unwrap();
        loss
    }

    /// Compares each weight's gradient with `expected(index, name)`.
    fn check_gradients(&self, learner: &dyn Learner, tolerance: f32, expected: impl Fn(usize, &str) -> Vec<f32>) {
        for (index, spec) in self.network.weights().iter().enumerate() {
            let Some(gradient) = learner.read(index, Part::Gradient).unwrap() else { continue };
            let context = format!("{}: {}", self.name, spec.name);
            let expected = expected(index, &spec.name);
            if self.is_shift_invariant(&spec.name) && norm(expected.iter().copied()) < tolerance {
                assert!(norm(gradient.iter().copied()) < tolerance, "{context}");
            } else {
                assert_close(&gradient, &expected, tolerance, &context);
            }
        }
    }
}

/// candle in f32, with the CPU backend's dropout.
fn oracle(network: Network, values: Vec<Values>, frozen_layers: usize) -> Candle {
    Candle::learner(ACCELERATOR, network, values, frozen_layers, Precision::F32).unwrap().with_cpu_masks()
}

fn norm(values: impl Iterator<Item = f32>) -> f32 {
    values.map(|value| value * value).sum::<f32>().sqrt()
}

fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, context: &str) {
    assert_eq!(actual.len(), expected.len(), "{context}");
    let error = norm(actual.iter().zip(expected).map(|(a, b)| a - b)) / norm(expected.iter().copied());
    assert!(error < tolerance, "{context}: relative error {error}");
}

#[test]
fn logits_and_every_gradient_match_pytorch() {
    for fixture in fixtures() {
        for (backend, mut learner) in fixture.learners(0).into_iter().chain(fixture.learners(1)) {
            let context = format!("{} on {backend}", fixture.name);
            assert_close(&learner.logits(&fixture.batch).unwrap().classes, &fixture.expect("logits"), 1e-4, &context);
            learner.accumulate(&fixture.batch, &fixture.targets, None).unwrap();
            fixture.check_gradients(&*learner, 1e-4, |_, name| fixture.expect(&format!("{name}:gradient")));
        }
    }
}

#[test]
fn ten_training_losses_match_pytorch() {
    for fixture in fixtures() {
        for (backend, mut learner) in fixture.learners(0) {
            for (number, expected) in (1..).zip(fixture.expect("losses")) {
                let context = format!("{} on {backend}, step {number}", fixture.name);
                assert_close(&[fixture.step(&mut *learner, number)], &[expected], 1e-4, &context);
            }
        }
    }
}

#[test]
fn every_weight_moves_unless_it_is_frozen() {
    for mut fixture in fixtures() {
        // Otherwise weights would move with no gradient at all.
        fixture.case.weight_decay = 0.0;
        for frozen_layers in [0, 1] {
            for (backend, mut learner) in fixture.learners(frozen_layers) {
                fixture.step(&mut *learner, 1);
                for (index, (spec, before)) in fixture.network.weights().iter().zip(fixture.values()).enumerate() {
                    let moved = *learner.read(index, Part::Value).unwrap().unwrap() != *(*before).as_ref();
                    let lowest =
                        ["bert.embeddings.", "bert.encoder.layer.0."].iter().any(|part| spec.name.starts_with(part));
                    let frozen = lowest && frozen_layers == 1;
                    assert!(
                        moved != frozen || (!frozen && fixture.is_shift_invariant(&spec.name)),
                        "{backend}: {}",
                        spec.name
                    );
                }
            }
        }
    }
}

#[test]
fn the_backends_agree_under_dropout_and_add_up_pieces() {
    for fixture in fixtures() {
        let [(_, mut cpu), (_, mut candle)] = fixture.learners(0);
        for seed in [7, 8] {
            let loss = cpu.accumulate(&fixture.batch, &fixture.targets, Some(seed)).unwrap();
            let expected = candle.accumulate(&fixture.batch, &fixture.targets, Some(seed)).unwrap();
            assert_close(&[loss], &[expected], 1e-4, &fixture.name);
            assert!((loss - fixture.expect("losses")[0]).abs() > 1e-5, "{}: dropout did nothing", fixture.name);
        }
        fixture.check_gradients(&*cpu, 1e-4, |index, _| candle.read(index, Part::Gradient).unwrap().unwrap().into());
    }
}

#[test]
fn the_backends_agree_on_tags_pairs_and_choices() {
    const TAGS: usize = 5;
    for mut fixture in fixtures().into_iter().filter(|fixture| fixture.network.config().can_tag()) {
        let config = fixture.network.config().clone();
        let pairs = if config.encoder().is_some() { 0 } else { 7 };
        fixture.network = Network::new(haoping_nn::NetworkConfig { tags: TAGS, pairs, ..config }).unwrap();
        let mut clauses = 0;
        for tokens in fixture.case.reviews.iter().map(|windows| windows.concat().len()) {
            // Clauses of three tokens, some of which cross from one window to the next.
            fixture.batch.push_clauses((0..tokens).step_by(3).map(|start| (tokens - start).min(3)));
            clauses += tokens.div_ceil(3);
        }
        fixture.targets.tags = (0..clauses * TAGS).map(|index| (index % 4) as f32 / 3.0).collect();
        fixture.targets.tag_weights = (0..clauses * TAGS).map(|index| (index % 3) as f32 / 50.0).collect();
        fixture.targets.choices = [0.1, 0.0, 0.0].repeat(fixture.batch.reviews());
        fixture.targets.choice_offsets = [0.0, Targets::LEFT_OUT, 0.0].repeat(fixture.batch.reviews());
        let network = || fixture.network.clone();
        let values = || network().weights().iter().map(|spec| Box::new(spec.initial_values(1)) as Values).collect();
        let mut cpu = CpuLearner::new(network(), values(), 0, Precision::F32, Kernels::Best);
        let mut candle = oracle(network(), values(), 0);
        assert_close(
            &cpu.logits(&fixture.batch).unwrap().tags,
            &candle.logits(&fixture.batch).unwrap().tags,
            1e-4,
            &fixture.name,
        );
        let learners: [&mut dyn Learner; 2] = [&mut cpu, &mut candle];
        let [loss, expected] =
            learners.map(|learner| learner.accumulate(&fixture.batch, &fixture.targets, Some(7)).unwrap());
        assert_close(&[loss], &[expected], 1e-4, &fixture.name);
        fixture.check_gradients(&cpu, 1e-3, |index, _| candle.read(index, Part::Gradient).unwrap().unwrap().into());
    }
}

#[test]
fn a_batch_too_long_to_read_at_once_has_the_same_gradients() {
    let mut fixture = Fixture::read("bilstm-att", "vectors");
    let copies = 110;
    fixture.targets.classes =
        fixture.targets.classes.iter().map(|target| target / copies as f32).collect::<Vec<_>>().repeat(copies);
    for windows in fixture.case.reviews.iter().cycle().take((copies - 1) * fixture.case.reviews.len()) {
        fixture.batch.push(&windows.concat(), &windows.iter().map(Vec::len).collect::<Vec<_>>());
    }
    assert!(fixture.batch.tokens() > 4096);
    let mut learner = fixture.cpu(0, Precision::F32);
    learner.accumulate(&fixture.batch, &fixture.targets, None).unwrap();
    fixture.check_gradients(&*learner, 1e-4, |_, name| fixture.expect(&format!("{name}:gradient")));
}

#[test]
fn bf16_gradients_and_int8_logits_stay_near_pytorch() {
    for fixture in fixtures() {
        for kernels in [Kernels::Best, Kernels::Avx2, Kernels::Portable] {
            let int8 = Cpu::new(fixture.network.clone(), fixture.values(), Precision::Int8, kernels);
            assert_close(&int8.logits(&fixture.batch).unwrap().classes, &fixture.expect("logits"), 0.05, &fixture.name);
        }
        // Rounding can change which token a maximum comes from, and with it a whole gradient.
        if fixture.network.config().pooling != haoping_nn::Pooling::Max {
            let mut learner = fixture.cpu(0, Precision::Bf16);
            learner.accumulate(&fixture.batch, &fixture.targets, None).unwrap();
            // Instance normalisation of a few tokens magnifies it too.
            let tolerance = if fixture.name == "transformer.vectors" { 0.2 } else { 0.06 };
            fixture.check_gradients(&*learner, tolerance, |_, name| fixture.expect(&format!("{name}:gradient")));
        }
    }
}

#[test]
fn a_step_leaves_the_vectors_of_absent_tokens_alone() {
    let mut fixture = Fixture::read("bilstm-att", "vectors");
    let mut learners = fixture.learners(0);
    learners.iter_mut().for_each(|(_, learner)| _ = fixture.step(&mut **learner, 1));
    (fixture.batch, fixture.targets.classes) = (Batch::default(), vec![1.0, 0.0, 0.0]);
    fixture.batch.push(&[5, 9, 5], &[3]);
    for (backend, mut learner) in learners {
        let table = |learner: &dyn Learner| learner.read(0, Part::Value).unwrap().unwrap().to_vec();
        let before = table(&*learner);
        fixture.step(&mut *learner, 2);
        let (after, width) = (table(&*learner), fixture.network.weights()[0].shape[1]);
        let moved = (0..).zip(before.chunks(width).zip(after.chunks(width))).filter(|(_, (a, b))| a != b);
        assert_eq!(moved.map(|(row, _)| row).collect::<Vec<_>>(), [5, 9], "{backend}");
    }
}
