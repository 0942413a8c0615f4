//! The columns that `reviews.xlsx` adds to the original ones.

use haoping_table::{Cell, Columns};

use crate::entry::Entry;
use crate::{Language, ModelCard};

type Fill = fn(&Entry, Language) -> Cell;

pub struct ResultColumns {
    language: Language,
    columns: Vec<(&'static str, Fill)>,
}

impl ResultColumns {
    /// Leaves out those that would be empty for this model and these files.
    pub fn new(language: Language, model: &ModelCard, found: &Columns) -> Self {
        let (stars, follow_up) = (found.stars.is_some(), found.follow_up.is_some());
        let all: [(bool, &str, &str, Fill); 11] = [
            (true, "报告编号", "Report no.", |e, _| Cell::Integer(e.row as i64)),
            (true, "分析状态", "Status", |e, l| l.status(e.verdict.status).into()),
            (true, "情感倾向", "Sentiment", |e, l| e.verdict.polarity.map(|p| l.polarity(p)).into()),
            (true, "正面概率", "P(positive)", |e, _| probability(e, e.verdict.positive)),
            (model.has_neutral, "中性概率", "P(neutral)", |e, _| probability(e, e.verdict.neutral)),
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
        Self { language, columns }
    }

    pub fn headers(&self) -> Vec<&'static str> {
        self.columns.iter().map(|(header, _)| *header).collect()
    }

    pub fn cells(&self, entry: &Entry) -> Vec<Cell> {
        self.columns.iter().map(|(_, fill)| fill(entry, self.language)).collect()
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
