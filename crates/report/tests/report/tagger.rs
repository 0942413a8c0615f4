//! A classifier that also finds aspects and alerts, and explains, all by keywords.

use std::sync::atomic::{AtomicUsize, Ordering};

use haoping::{Alert, AlertKind, Aspect, Issue, Mark, Mention, Prediction, Taxonomy};
use haoping_report::{Classifier, ModelCard, Options, Polarity, Result};
use haoping_table::Source;

use crate::support::{Keywords, Run};

/// The name of a user's own aspect, and of its issue.
pub const OWN_NAME: &str = "=<svg onload='document.title=\"ran\"'>";

const PRAISES: [(&str, &str); 3] = [("制冷很快", "performance"), ("好看", "appearance"), ("好吃", "taste")];
const COMPLAINTS: [(&str, &str, Option<&str>); 7] = [
    ("噪音", "performance", Some("noise")),
    ("漏水", "quality", Some("leak")),
    ("质量差", "quality", None),
    ("乱收费", "installation", Some("extra-fees")),
    ("箱子", "packaging", None),
    ("假货", "authenticity", None),
    ("遥控器", "remote", Some("unresponsive")),
];
const ALERTS: [(&str, AlertKind); 2] = [("起火", AlertKind::Danger), ("起诉", AlertKind::Legal)];

#[derive(Default)]
pub struct Tagger {
    /// How many texts it has explained.
    pub explained: AtomicUsize,
}

impl Tagger {
    pub fn run(csv: &str) -> Run {
        Self::default().run_with(csv, Options::default())
    }

    pub fn run_with(&self, csv: &str, options: Options) -> Run {
        Run::by(self, &[Source::bytes("评论.csv", csv)], options).unwrap()
    }
}

impl Classifier for Tagger {
    fn card(&self) -> Result<ModelCard> {
        let mut taxonomy = Taxonomy::standard();
        let issues = vec![Issue { id: "unresponsive".into(), chinese: OWN_NAME.into(), english: OWN_NAME.into() }];
        taxonomy.aspects.push(Aspect {
            id: "remote".into(),
            chinese: OWN_NAME.into(),
            english: OWN_NAME.into(),
            issues,
        });
        Ok(ModelCard { taxonomy, finds_alerts: true, ..Keywords.card()? })
    }

    fn classify(&self, texts: &[&str]) -> Result<Vec<Prediction>> {
        let mut predictions = Keywords.classify(texts)?;
        for (text, prediction) in texts.iter().zip(&mut predictions) {
            let mut start = 0;
            for clause in text.split('，') {
                let end = start + clause.chars().count();
                let praises = PRAISES.map(|(word, aspect)| (word, aspect, None, Polarity::Positive));
                let complaints = COMPLAINTS.map(|(word, aspect, issue)| (word, aspect, issue, Polarity::Negative));
                for (word, aspect, issue, polarity) in praises.into_iter().chain(complaints) {
                    let (aspect, issue) = (aspect.into(), issue.map(Into::into));
                    let mention = || Mention { aspect, polarity, issue, start, end, text: clause.into() };
                    prediction.aspects.extend(clause.contains(word).then(mention));
                }
                let raised = ALERTS.into_iter().filter(|(word, _)| clause.contains(word));
                prediction.alerts.extend(raised.map(|(_, kind)| Alert { kind, start, end, text: clause.into() }));
                start = end + 1;
            }
        }
        Ok(predictions)
    }

    fn explain(&self, texts: &[&str], predictions: &mut [Prediction]) -> Result<()> {
        for (text, prediction) in texts.iter().zip(predictions) {
            let start = text.split_once("失望").map(|(before, _)| before.chars().count());
            let mark = start.map(|start| Mark { start, end: start + 2, text: "失望".into(), weight: 1.0 });
            prediction.explanation = Some(Vec::from_iter(mark));
            self.explained.fetch_add(usize::from(!text.is_empty()), Ordering::Relaxed);
        }
        Ok(())
    }
}
