//! What is kept of each scored row, and what can be said of one row alone.

use chrono::NaiveDate;
pub use haoping::Polarity;
use haoping::{Prediction, Taxonomy};
use haoping_text::Status;

use crate::topic::{Clause, Topic};

/// What the model made of one text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    /// Present when the status is `Ok`.
    pub polarity: Option<Polarity>,
    pub positive: f32,
    pub neutral: f32,
    pub negative: f32,
}

impl Verdict {
    /// `labels` go with the prediction's scores.
    pub fn new(prediction: &Prediction, labels: &[Polarity]) -> Self {
        let [positive, neutral, negative] = Polarity::totals(&prediction.scores, labels);
        let polarity = prediction.best().map(|best| labels[best]);
        Self { status: prediction.status, polarity, positive, neutral, negative }
    }

    pub fn is(&self, polarity: Polarity) -> bool {
        self.polarity == Some(polarity)
    }

    /// Called neutral, with negative well ahead of positive. It may be a mild complaint, or a plain
    /// one if the model learnt that three stars are neutral.
    pub fn leans_negative(&self) -> bool {
        self.is(Polarity::Neutral) && self.negative >= 0.1 && self.negative > self.positive
    }

    fn sounds_unhappy(&self) -> bool {
        self.is(Polarity::Negative) || self.leans_negative()
    }

    /// Whether the label is `polarity`, far enough from the opposite to set it against the stars.
    fn is_firmly(&self, polarity: Polarity) -> bool {
        self.is(polarity) && (self.positive - self.negative).abs() >= 0.4
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Band {
    /// Two stars or fewer.
    Low,
    Middle,
    /// Four stars or more.
    High,
}

#[derive(Clone, Debug)]
pub struct FollowUp {
    pub text: Box<str>,
    pub verdict: Verdict,
    pub clauses: Box<[Clause]>,
}

impl FollowUp {
    pub fn has_alert(&self) -> bool {
        self.clauses.iter().any(|clause| clause.topic.is_alert())
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Counts review rows from 1.
    pub row: usize,
    /// An index into [`Reviewed::sources`].
    pub source: usize,
    pub text: Box<str>,
    pub verdict: Verdict,
    pub clauses: Box<[Clause]>,
    pub follow_up: Option<Box<FollowUp>>,
    pub stars: Option<f32>,
    pub date: Option<NaiveDate>,
    /// An index into [`Reviewed::products`].
    pub product: Option<usize>,
    /// An earlier row is the same review, collected twice.
    pub repeat: bool,
    pub in_scope: bool,
}

/// Every row of the input.
#[derive(Default)]
pub struct Reviewed {
    pub entries: Vec<Entry>,
    pub products: Vec<String>,
    /// The names of the input files and sheets, without their folders.
    pub sources: Vec<String>,
    /// What the entries' topics refer to.
    pub taxonomy: Taxonomy,
}

impl Entry {
    pub fn band(&self) -> Option<Band> {
        self.stars.map(|stars| match stars {
            ..=2.0 => Band::Low,
            4.0.. => Band::High,
            _ => Band::Middle,
        })
    }

    pub fn is_analysed(&self) -> bool {
        self.verdict.status == Status::Ok
    }

    /// Whether the text or the follow-up was analysed.
    pub fn has_opinion(&self) -> bool {
        self.is_analysed() || self.later().is_some_and(|later| later.status == Status::Ok)
    }

    pub fn has_topic(&self, wanted: impl Fn(Topic) -> bool) -> bool {
        self.all_clauses().any(|clause| wanted(clause.topic))
    }

    pub fn has_alert(&self) -> bool {
        self.has_topic(Topic::is_alert)
    }

    /// Those of the text and the follow-up, each once. A complaint that names no issue is left out where the
    /// review names one of the same aspect: 安装太差 before 乱收费 is one complaint, not two.
    pub fn topics(&self) -> Vec<Topic> {
        let mut topics: Vec<Topic> = self.all_clauses().map(|clause| clause.topic).collect();
        // Backwards, an aspect's named issues come just before the unnamed one.
        topics.sort_unstable_by(|a, b| b.cmp(a));
        topics.dedup_by(|topic, kept| match *topic {
            Topic::Complaint { aspect, issue: None } => kept.complains_of(aspect),
            _ => topic == kept,
        });
        topics.reverse();
        topics
    }

    pub fn clauses_about(&self, topic: Topic) -> impl Iterator<Item = &str> {
        let is_about = move |clause: &&Clause| clause.topic == topic;
        self.passages().filter(move |(_, clauses)| clauses.iter().any(|c| is_about(&c))).flat_map(
            move |(text, clauses)| {
                let starts: Vec<usize> = text.char_indices().map(|(byte, _)| byte).collect();
                let byte = move |character: usize| starts.get(character).copied().unwrap_or(text.len());
                clauses
                    .iter()
                    .filter(is_about)
                    .map(move |clause| &text[byte(clause.span().start)..byte(clause.span().end)])
            },
        )
    }

    fn all_clauses(&self) -> impl Iterator<Item = &Clause> {
        self.passages().flat_map(|(_, clauses)| clauses)
    }

    /// The text and the follow-up.
    fn passages(&self) -> impl Iterator<Item = (&str, &[Clause])> {
        let later = self.follow_up.iter().map(|later| (&*later.text, &*later.clauses));
        [(&*self.text, &*self.clauses)].into_iter().chain(later)
    }

    pub fn is_complaint(&self) -> bool {
        self.verdict.is(Polarity::Negative)
    }

    pub fn complains_despite_stars(&self) -> bool {
        self.band() == Some(Band::High) && self.verdict.is_firmly(Polarity::Negative)
    }

    pub fn praises_despite_stars(&self) -> bool {
        self.band() == Some(Band::Low) && self.verdict.is_firmly(Polarity::Positive)
    }

    pub fn turns_negative(&self) -> bool {
        self.later().is_some_and(|later| later.is(Polarity::Negative)) && !self.was_unhappy()
    }

    /// Errs towards asking: reading one review too many costs less than missing a complaint.
    pub fn needs_answer(&self) -> bool {
        self.was_unhappy() || self.later().is_some_and(Verdict::sounds_unhappy) || self.has_alert()
    }

    pub fn has_words(&self) -> bool {
        let written = |verdict: &Verdict| matches!(verdict.status, Status::Ok | Status::TooLong);
        written(&self.verdict) || self.later().is_some_and(written)
    }

    /// How well the row would serve as an example of its kind: the model is sure, and more so if
    /// the stars agree with a complaint.
    pub fn clarity(&self) -> f32 {
        let verdict = self.later().filter(|_| self.turns_negative()).unwrap_or(&self.verdict);
        let agreed = self.is_complaint() && self.band() == Some(Band::Low);
        // Praise ranks by its own score, below every complaint.
        let score = if self.praises_despite_stars() { verdict.positive - 1.0 } else { verdict.negative };
        // Among those that are sure enough, none is better than another.
        score.min(0.9) + f32::from(u8::from(agreed))
    }

    fn was_unhappy(&self) -> bool {
        self.verdict.sounds_unhappy()
            || match self.band() {
                Some(Band::Low) => true,
                Some(Band::Middle) => self.verdict.is(Polarity::Neutral),
                _ => false,
            }
    }

    fn later(&self) -> Option<&Verdict> {
        self.follow_up.as_ref().map(|follow_up| &follow_up.verdict)
    }
}
