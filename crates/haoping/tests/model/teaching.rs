//! Learning aspects, distilling, and adapting a model.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use haoping::train::{Data, Event, Lesson, Observer, Settings, distill, train};
use haoping::{Architecture, Dataset, MarkedReviews, Model, Precision, Shape};
use tempfile::TempDir;

use crate::support::*;

const MARKED: &str = r#"
{"text":"物流很快,满意","aspects":[{"aspect":"logistics","polarity":"positive","start":0,"end":4}]}
{"text":"物流太慢了,退货","aspects":[{"aspect":"logistics","polarity":"negative","issue":"slow-delivery","start":2,"end":4}]}
{"text":"好,安装师傅乱收费","aspects":[{"aspect":"installation","polarity":"negative","issue":"extra-fees","start":2,"end":9}],"alerts":[{"kind":"legal","start":2,"end":9}]}
"#;
const TEXTS: [&str; 3] = ["物流很快,满意", "物流太慢了,退货", "好,安装师傅乱收费"];
const FOUND: [&str; 3] =
    ["logistics positive 物流很快", "logistics slow-delivery 物流太慢了", "installation extra-fees 安装师傅乱收费"];

fn patient(architecture: Architecture) -> Settings {
    let shape = Shape { hidden: Some(16), layers: Some(1), ..Shape::default() };
    let learning_rate = if architecture.has_encoder() { 5e-3 } else { 3e-2 };
    Settings {
        epochs: 60,
        batch_size: 5,
        dropout: 0.0,
        keep: haoping::train::Keep::Last,
        shape,
        learning_rate,
        ..tiny(architecture)
    }
}

fn with_aspects(folder: &Path, architecture: Architecture) -> haoping::Result<Model> {
    fs::write(folder.join("marked.jsonl"), MARKED).unwrap();
    let data = Data { aspects: Some(MarkedReviews::read(&folder.join("marked.jsonl"))?), ..data() };
    train(data, &patient(architecture), &output(&folder.join("teacher")), runtime(1, Precision::Auto), &())?;
    load(&folder.join("teacher"))
}

fn found(model: &Model) -> Vec<String> {
    let mentions = model.predict(&TEXTS).unwrap().into_iter().flat_map(|prediction| prediction.aspects);
    mentions.map(|m| format!("{} {} {}", m.aspect, m.issue.as_deref().unwrap_or(m.polarity.as_str()), m.text)).collect()
}

/// Counts the texts that a teacher is asked about.
#[derive(Default)]
struct Asked(AtomicUsize);

impl Observer for Asked {
    fn event(&self, event: Event) {
        if let Event::Teaching { texts, .. } = event {
            self.0.store(texts, Ordering::Relaxed);
        }
    }
}

fn teach(teacher: &Model, settings: &Settings, answers: &Path, student: &Path) -> haoping::Result<usize> {
    let reviews = vec![rows(), Dataset::new("more", [(TEXTS[2], "negative")])?];
    let (lesson, asked) = (
        Lesson { answers: Some(answers.into()), dev: Some(rows()), ..Lesson::new(teacher, reviews) },
        Asked::default(),
    );
    distill(lesson, settings, &output(student), runtime(1, Precision::Auto), &asked)?;
    Ok(asked.0.into_inner())
}

#[test]
fn a_student_with_other_tokens_learns_its_teachers_labels_aspects_and_alerts() {
    let folder = TempDir::new().unwrap();
    let teacher = with_aspects(folder.path(), Architecture::ENCODER).unwrap();
    assert_eq!(found(&teacher), FOUND);
    let mut settings = Settings { embedding_size: 32, ..patient(Architecture::BILSTM_ATT) };
    settings.shape.pairs = 64;
    teach(&teacher, &settings, &folder.path().join("answers"), &folder.path().join("student")).unwrap();
    let student = load(&folder.path().join("student")).unwrap();
    assert_eq!(found(&student), FOUND);
    assert_eq!(student.predict(&TEXTS).unwrap().iter().map(|p| p.alerts.len()).collect::<Vec<_>>(), [0, 0, 1]);
    assert_eq!(student.evaluate(&rows(), |_| {}).unwrap().accuracy, 1.0);
}

#[test]
fn stored_answers_are_asked_for_once_and_only_of_their_own_teacher() {
    let folder = TempDir::new().unwrap();
    let (path, settings) = (|name: &str| folder.path().join(name), tiny(Architecture::BILSTM_ATT));
    let teacher = with_aspects(folder.path(), Architecture::BILSTM_ATT).unwrap();
    assert_eq!(teach(&teacher, &settings, &path("answers"), &path("first")).unwrap(), 10);
    assert_eq!(teach(&teacher, &settings, &path("answers"), &path("second")).unwrap(), 0);
    let whole = fs::read(path("answers")).unwrap();
    fs::write(path("answers"), &whole[..whole.len() - 3]).unwrap();
    assert_eq!(teach(&teacher, &settings, &path("answers"), &path("third")).unwrap(), 1);
    assert_eq!(load(&path("first")).unwrap().info().hash, load(&path("third")).unwrap().info().hash);

    let other = load(&path("first")).unwrap();
    assert!(message(teach(&other, &settings, &path("answers"), &path("fourth"))).contains("this teacher's answers"));
    assert_eq!(fs::read(path("answers")).unwrap(), whole);
}

#[test]
fn an_adapted_model_takes_new_labels_and_keeps_its_aspects() {
    let folder = TempDir::new().unwrap();
    with_aspects(folder.path(), Architecture::BILSTM_ATT).unwrap();
    let relabelled = ROWS.map(|(text, _)| (text, if text.contains("物流") { "carrier" } else { "shop" }));
    let rows = Dataset::new("shop", relabelled).unwrap();
    let adapting = Settings::adapting(folder.path().join("teacher").to_str().unwrap(), &|_| {}).unwrap();
    let settings = Settings { epochs: 60, learning_rate: 1e-2, ..adapting };
    let data = Data { dev: Some(rows.clone()), ..Data::new(rows) };
    let outcome =
        train(data, &settings, &output(&folder.path().join("adapted")), runtime(1, Precision::Auto), &()).unwrap();
    let adapted = load(&folder.path().join("adapted")).unwrap();
    assert_eq!((adapted.labels().join(" "), outcome.dev.accuracy), ("carrier shop".into(), 1.0));
    assert_eq!(found(&adapted)[..2], FOUND[..2]);
}

#[test]
fn adapting_to_fewer_labels_starts_from_the_models_own_scores_for_them() {
    let folder = TempDir::new().unwrap();
    train_into(&folder.path().join("three"), &patient(Architecture::BILSTM_ATT)).unwrap();
    let adapting = Settings::adapting(folder.path().join("three").to_str().unwrap(), &|_| {}).unwrap();
    let settings = Settings { two_class: true, learning_rate: 1e-12, ..adapting };
    assert_eq!(train_into(&folder.path().join("two"), &settings).unwrap().dev.accuracy, 1.0);
    let [three, two] = ["three", "two"].map(|name| scores(&load(&folder.path().join(name)).unwrap(), &["质量一般。"]));
    assert!((three[0] / (three[0] + three[2]) - two[0]).abs() < 1e-3, "{three:?} {two:?}");
}

#[test]
fn an_architecture_with_no_state_for_each_token_is_refused_aspects() {
    let refusal = message(with_aspects(TempDir::new().unwrap().path(), "textcnn".parse().unwrap()));
    assert!(refusal.contains("textcnn cannot learn aspects") && refusal.contains("bilstm-att"), "{refusal}");
}
