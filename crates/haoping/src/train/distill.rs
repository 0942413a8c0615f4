//! Teaching a small model to answer as another does.

use std::path::PathBuf;

use foldhash::HashSet;
use rayon::prelude::*;

use super::answers::{self, Answers};
use super::output::Workspace;
use super::row::TagSources;
use super::{Data, Job, Observer, Outcome, Output, Reused, Settings};
use crate::dataset::{Example, Taught};
use crate::{Dataset, Error, MarkedReviews, Model, Result, Runtime, batching};

/// More held-out rows than this tell no more.
const MOST_DEV_ROWS: f64 = 3000.0;

/// What a student learns from.
pub struct Lesson<'a> {
    pub teacher: &'a Model,
    /// From [`Dataset::read_with_unlabelled`]. A text that comes twice counts twice.
    pub reviews: Vec<Dataset>,
    pub aspects: Option<MarkedReviews>,
    pub dev: Option<Dataset>,
    pub test: Option<Dataset>,
    /// From 0 to 1: how far a row's own label or marks count against the teacher's answer.
    pub label_weight: f32,
    /// Whether the student learns the teacher's aspects, if it has any.
    pub with_aspects: bool,
    /// A file that keeps the teacher's answers for later runs.
    pub answers: Option<PathBuf>,
}

impl<'a> Lesson<'a> {
    pub fn new(teacher: &'a Model, reviews: Vec<Dataset>) -> Self {
        Self {
            teacher,
            reviews,
            aspects: None,
            dev: None,
            test: None,
            label_weight: 0.5,
            with_aspects: true,
            answers: None,
        }
    }

    fn check(&self, settings: &Settings, output: &Output) -> Result<()> {
        let refuse = |rule: &str| Err(Error::Setting(rule.into()));
        if !(0.0..=1.0).contains(&self.label_weight) {
            return refuse("--label-weight must be from 0 to 1");
        }
        if settings.two_class {
            return refuse("a student has its teacher's labels, so --two-class cannot apply");
        }
        if self.reviews.is_empty() {
            return refuse("a student needs reviews to learn from");
        }
        if self.teaches_aspects() || self.aspects.is_some() {
            settings.architecture.check_can_tag(if self.aspects.is_some() {
                "leave out --aspects"
            } else {
                "add --no-aspects"
            })?;
        }
        let absolute = |path: &PathBuf| std::path::absolute(path).map_err(Error::io(path));
        if let Some(file) = &self.answers
            && absolute(file)?.starts_with(absolute(&output.folder)?)
        {
            return refuse("--answers must lie outside the model's folder, which holds nothing else");
        }
        self.reviews
            .iter()
            .chain(&self.dev)
            .chain(&self.test)
            .try_for_each(|reviews| reviews.label_places(self.teacher.labels()).map(drop))
    }

    fn teaches_aspects(&self) -> bool {
        self.with_aspects && self.teacher.manifest.network.tags > 0
    }
}

/// Trains a student and saves it, calibrated and in a compact form.
pub fn distill(
    lesson: Lesson,
    settings: &Settings,
    output: &Output,
    runtime: Runtime,
    observer: &dyn Observer,
) -> Result<Outcome> {
    settings.check(runtime)?;
    lesson.check(settings, output)?;
    let workspace = Workspace::open(output)?;
    let store = lesson.answers.clone().map_or_else(|| workspace.answers(&answers::signature(lesson.teacher)), Ok)?;
    let mut texts: Vec<_> = lesson.reviews.iter().flat_map(Dataset::texts).collect();
    let only_marked = lesson.aspects.as_ref().map_or(Vec::new(), |marked| {
        let listed: HashSet<_> = texts.iter().copied().collect();
        marked.0.keys().filter(|text| !listed.contains(text.as_str())).cloned().collect()
    });
    texts.extend(only_marked.iter().map(String::as_str));
    let answers = Answers::gather(lesson.teacher, &texts, Some(&store), observer)?;

    let train = lesson.teacher.install(|| taught_rows(&lesson, &only_marked, &answers))?;
    let settings =
        Settings { dev_share: settings.dev_share.min(MOST_DEV_ROWS / train.rows() as f64), ..settings.clone() };
    let answers = lesson.teaches_aspects().then_some(answers);
    let tags = TagSources { marked: lesson.aspects, answers, mark_weight: lesson.label_weight };
    let data = Data { train, dev: lesson.dev, test: lesson.test, aspects: None };
    Job { settings: &settings, runtime, observer, resume: output.resume, teacher: Some(lesson.teacher) }.run(
        data,
        tags,
        workspace,
        &mut Reused::default(),
    )
}

/// Every review, with the teacher's labels and probabilities.
fn taught_rows(lesson: &Lesson, more_texts: &[String], answers: &Answers) -> Result<Dataset> {
    let labels = lesson.teacher.labels();
    let answer = |text: &str| answers.get(text).expect("every text was asked about").probabilities();
    let unlabelled = |text: &String| {
        let taught = Taught { probabilities: answer(text), choice: vec![Some(0.0); labels.len()] };
        Example::new(text.clone(), batching::best(&taught.probabilities).unwrap_or(0), Some(taught))
    };
    let mut examples = Vec::new();
    for reviews in &lesson.reviews {
        let places = reviews.label_places(labels)?;
        let in_use: Vec<_> = places.iter().flatten().copied().collect();
        examples.par_extend(reviews.examples.par_iter().filter_map(|Example { text, label, .. }| {
            let label = places[*label]?;
            Some(Example::new(text.clone(), label, Some(blend(answer(text), label, &in_use, lesson.label_weight))))
        }));
        examples.par_extend(reviews.unlabelled.par_iter().map(unlabelled));
    }
    examples.par_extend(more_texts.par_iter().map(unlabelled));
    let mut rows = Dataset::joined(&lesson.reviews, labels, examples);
    if !more_texts.is_empty() || lesson.reviews.iter().any(|reviews| !reviews.unlabelled.is_empty()) {
        // A score on such rows shows only how well the student agrees with the teacher.
        rows.name += " (labelled by the teacher where it had no label)";
    }
    Ok(rows)
}

/// A label rules out only the other classes of its own file: `positive` in a file with no neutral
/// rows says nothing against neutral. So it moves probability among those classes alone. Where the
/// teacher leaves them little, the choice among them makes up the label's weight.
fn blend(mut probabilities: Vec<f32>, label: usize, file_classes: &[usize], weight: f32) -> Taught {
    let in_file = |class: usize| file_classes.len() < 2 || file_classes.contains(&class);
    let mut elsewhere = 0.0;
    for class in (0..probabilities.len()).filter(|&class| class != label) {
        let share = weight * probabilities[class];
        if in_file(class) {
            probabilities[class] -= share;
            probabilities[label] += share;
        } else {
            elsewhere += share;
        }
    }
    let choice = (0..probabilities.len()).map(|class| in_file(class).then_some(f32::from(class == label) * elsewhere));
    Taught { choice: choice.collect(), probabilities }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_leaves_a_class_that_its_file_lacks_to_the_teacher() {
        let teacher = vec![0.25, 0.5, 0.25];
        let expected = Taught { probabilities: vec![0.375, 0.5, 0.125], choice: vec![Some(0.25), None, Some(0.0)] };
        assert_eq!(blend(teacher.clone(), 0, &[0, 2], 0.5), expected);
        assert_eq!(blend(teacher.clone(), 0, &[0, 1, 2], 1.0).probabilities, [1.0, 0.0, 0.0]);
        assert_eq!(blend(teacher, 2, &[2], 0.5).probabilities, [0.125, 0.25, 0.625]);
    }
}
