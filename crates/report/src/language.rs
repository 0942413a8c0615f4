//! The languages of the report and of the workbook's added columns.

use haoping_text::Status;

use crate::Polarity;
use crate::entry::Verdict;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Chinese,
    English,
}

impl Language {
    pub(crate) fn pick<T>(self, chinese: T, english: T) -> T {
        match self {
            Self::Chinese => chinese,
            Self::English => english,
        }
    }

    pub(crate) fn polarity(self, polarity: Polarity) -> &'static str {
        match polarity {
            Polarity::Positive => self.pick("正面", "Positive"),
            Polarity::Neutral => self.pick("中性", "Neutral"),
            Polarity::Negative => self.pick("负面", "Negative"),
        }
    }

    pub(crate) fn status(self, status: Status) -> &'static str {
        match status {
            Status::Ok => self.pick("已分析", "Analysed"),
            Status::Empty => self.pick("内容为空", "Empty"),
            Status::Placeholder => self.pick("平台默认评价", "Platform placeholder"),
            Status::TooLong => self.pick("过长未分析", "Too long"),
        }
    }

    /// The polarity, or why there is none.
    pub(crate) fn verdict(self, verdict: &Verdict) -> &'static str {
        verdict.polarity.map_or(self.status(verdict.status), |p| self.polarity(p))
    }
}
