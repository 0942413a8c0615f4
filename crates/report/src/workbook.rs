//! The columns that `reviews.xlsx` adds to the original ones.

use haoping::AlertKind;
use haoping_table::{Cell, Columns};

use crate::entry::Entry;
use crate::topic::Topic;
use crate::{Language, ModelCard, Polarity};

type Fill = fn(&Entry, Language) -> Cell;

pub struct ResultColumns<'a> {
    language: Language,
    model: &'a ModelCard,
    columns: Vec<(&'static str, Fill)>,
}

impl<'a> ResultColumns<'a> {
    /// Leaves out those that would be empty for this model and these files.
    pub fn new(language: Language, model: &'a ModelCard, found: &Columns) -> Self {
        let (stars, follow_up) = (found.stars.is_some(), found.follow_up.is_some());
        let all: [(bool, &str, &str, Fill); 11] = [
            (true, "报告编号", "Report no.", |e, _| Cell::Integer(e.row as i64)),
            (true, "分析状态", "Status", |e, l| l.status(e.verdict.status).into()),
            (true, "情感倾向", "Sentiment", |e, l| e.verdict.polarity.map(|p| l.polarity(p)).into()),
            (true, "正面概率", "P(positive)", |e, _| probability(e, e.verdict.positive)),
            (model.has(Polarity::Neutral), "中性概率", "P(neutral)", |e, _| probability(e, e.verdict.neutral)),
            (true, "负面概率", "P(negative)", |e, _| probability(e, e.verdict.negative)),
            (follow_up, "追评倾向", "Follow-up sentiment", |e, l| {
                e.follow_up.as_ref().map(|follow_up| l.verdict(&follow_up.verdict)).into()
            }),
            (follow_up, "追评转差", "Turns negative", |e, l| mark(e.turns_negative(), l)),
            (stars, "与星级矛盾", "Contradicts stars", |e, l| {
                mark(e.complains_despite_stars() || e.praises_despite_stars(), l)
            }),
            (true, "建议回复", "To answer", |e, l| mark(e.needs_answer() && !e.repeat, l)),
            (true, "计入统计", "Counted", counted),
        ];
        let wanted = all.into_iter().filter(|(wanted, ..)| *wanted);
        let columns = wanted.map(|(_, zh, en, fill)| (language.pick(zh, en), fill)).collect();
        Self { language, model, columns }
    }

    pub fn headers(&self) -> Vec<String> {
        let (language, aspects) = (self.language, &self.model.taxonomy.aspects);
        let mut headers: Vec<&str> = self.columns.iter().map(|(header, _)| *header).collect();
        if self.model.finds_alerts {
            headers.extend(language.pick(["风险提示", "风险语句"], ["Alerts", "Alert clauses"]));
        }
        if !aspects.is_empty() {
            headers.push(language.pick("提到的问题", "Issues"));
        }
        // The prefix tells the aspect 价格 from a column of prices.
        let prefix = language.pick("方面：", "Aspect: ");
        let aspects =
            aspects.iter().map(|aspect| format!("{prefix}{}", language.pick(&aspect.chinese, &aspect.english)));
        headers.into_iter().map(String::from).chain(aspects).collect()
    }

    pub fn cells(&self, entry: &Entry) -> Vec<Cell> {
        let (taxonomy, topics) = (&self.model.taxonomy, entry.topics());
        let names = |wanted: fn(Topic) -> bool| {
            let named = topics.iter().filter(|&&topic| wanted(topic));
            self.list(named.map(|topic| topic.name(taxonomy).of(self.language).to_owned()).collect())
        };
        let mut cells: Vec<Cell> = self.columns.iter().map(|(_, fill)| fill(entry, self.language)).collect();
        if self.model.finds_alerts {
            let clauses = AlertKind::ALL.into_iter().flat_map(|kind| entry.clauses_about(Topic::Alert(kind)));
            let mut clauses: Vec<String> = clauses.map(String::from).collect();
            clauses.dedup();
            cells.extend([names(Topic::is_alert), self.list(clauses)]);
        }
        if !taxonomy.aspects.is_empty() {
            cells.push(names(Topic::is_complaint));
        }
        cells.extend((0..=u16::MAX).zip(&taxonomy.aspects).map(|(aspect, _)| self.opinion(aspect, &topics)));
        cells
    }

    fn list(&self, items: Vec<String>) -> Cell {
        (!items.is_empty()).then(|| items.join(self.language.pick("；", "; "))).into()
    }

    fn opinion(&self, aspect: u16, topics: &[Topic]) -> Cell {
        match (topics.contains(&Topic::Praise { aspect }), topics.iter().any(|topic| topic.complains_of(aspect))) {
            (true, true) => self.language.pick("有褒有贬", "Mixed").into(),
            (true, false) => self.language.polarity(Polarity::Positive).into(),
            (false, true) => self.language.polarity(Polarity::Negative).into(),
            (false, false) => Cell::Empty,
        }
    }
}

fn probability(entry: &Entry, score: f32) -> Cell {
    entry.is_analysed().then(|| (f64::from(score) * 1e3).round() / 1e3).into()
}

fn mark(applies: bool, language: Language) -> Cell {
    applies.then(|| language.pick("是", "yes")).into()
}

fn counted(entry: &Entry, language: Language) -> Cell {
    match (entry.in_scope, entry.repeat) {
        (false, _) => language.pick("否：筛选范围外", "no: outside the filter").into(),
        (true, true) => language.pick("否：重复采集", "no: collected twice").into(),
        (true, false) => mark(true, language),
    }
}
