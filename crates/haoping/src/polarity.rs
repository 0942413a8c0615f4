//! The three sentiment classes, and the names that they go by.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Polarity {
    Positive,
    Neutral,
    Negative,
}

impl Polarity {
    pub const ALL: [Self; 3] = [Self::Positive, Self::Neutral, Self::Negative];

    /// Reads English and Chinese names in any case, also before a remark: `negative (stars 1 and 2)`.
    pub fn of_label(label: &str) -> Option<Self> {
        let name = haoping_table::polarity(label.split(['(', '（']).next()?.trim())?;
        Self::ALL.into_iter().find(|polarity| polarity.as_str() == name)
    }

    /// 1-2 stars are negative, 3 neutral and 4-5 positive. Half stars round away from 3.
    pub fn of_stars(stars: f32) -> Self {
        match stars {
            ..=2.5 => Self::Negative,
            3.5.. => Self::Positive,
            _ => Self::Neutral,
        }
    }

    /// Whether some labels can tell praise from complaint.
    pub fn has_both_sides(labels: &[Option<Self>]) -> bool {
        labels.contains(&Some(Self::Positive)) && labels.contains(&Some(Self::Negative))
    }

    /// The sum of the scores for each of [`ALL`](Self::ALL). `labels` go with the scores.
    pub fn totals(scores: &[f32], labels: &[impl Into<Option<Self>> + Copy]) -> [f32; 3] {
        Self::ALL.map(|wanted| {
            let own = scores.iter().zip(labels).filter(|&(_, &label)| label.into() == Some(wanted));
            own.fold(0.0, |sum, (score, _)| sum + score)
        })
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Positive => "positive",
            Self::Neutral => "neutral",
            Self::Negative => "negative",
        }
    }
}

/// Where `label` stands in `labels`: as it is written, in another case or width, with a full stop
/// after it, or by another name for its polarity.
pub(crate) fn find_label(labels: &[String], label: &str) -> Option<usize> {
    let plain = |label: &str| haoping_text::clean(label).text().trim_end_matches(['.', '。']).to_owned();
    labels.iter().position(|known| known == label).or_else(|| {
        let label = plain(label);
        if let Some(same) = labels.iter().position(|known| plain(known) == label) {
            return Some(same);
        }
        let polarity = Polarity::of_label(&label)?;
        let mut alike = (0..labels.len()).filter(|&index| Polarity::of_label(&labels[index]) == Some(polarity));
        alike.next().filter(|_| alike.next().is_none())
    })
}

#[cfg(test)]
mod tests {
    use super::Polarity::{Negative, Neutral, Positive};
    use super::*;

    #[test]
    fn stars_fall_into_three_classes() {
        let classes = [1.0, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0].map(Polarity::of_stars);
        assert_eq!(classes, [Negative, Negative, Negative, Neutral, Positive, Positive, Positive]);
    }

    #[test]
    fn a_label_is_found_under_its_other_names() {
        let labels = ["negative (stars 1, 2 and 3)", "Positive", "spam"].map(String::from);
        let found = ["差评", "positive", "ＳＰＡＭ.", "neutral", "1"].map(|label| find_label(&labels, label));
        assert_eq!(found, [Some(0), Some(1), Some(2), None, None]);
    }
}
