//! The training, dev and test rows of a run.

use foldhash::HashSet;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::Settings;
use crate::dataset::{Digest, Example, key};
use crate::{Dataset, Dropped, Error, MarkedReviews, Result};

/// Labelled reviews to train on. Dev rows that are not given are held out of `train`.
#[derive(Clone, Debug)]
pub struct Data {
    pub train: Dataset,
    pub dev: Option<Dataset>,
    pub test: Option<Dataset>,
    /// Reviews with their mentions marked, for a model that is to find aspects too.
    pub aspects: Option<MarkedReviews>,
}

impl Data {
    pub fn new(train: Dataset) -> Self {
        Self { train, dev: None, test: None, aspects: None }
    }
}

/// All three share their labels.
pub(crate) struct Splits {
    pub train: Dataset,
    pub dev: Dataset,
    pub test: Option<Dataset>,
}

#[derive(Clone, Debug)]
pub struct SplitSummary {
    /// `train`, `dev` or `test`.
    pub split: &'static str,
    pub class_counts: Vec<usize>,
    pub dropped: Dropped,
    /// Rows whose text is also trained on, which flatters their score.
    pub overlap: usize,
}

impl Splits {
    pub fn new(Data { train, dev, test, .. }: Data, settings: &Settings) -> Result<Self> {
        let in_use = |rows: Dataset| if settings.two_class { rows.without_neutral() } else { Ok(rows) };
        let mut train = in_use(train)?;
        if settings.drop_repeats {
            let (mut keys, mut seen) = (keys(&train.examples).into_iter(), HashSet::default());
            train.dropped.repeated += train.examples.extract_if(.., |_| !seen.insert(keys.next())).count();
        }
        let counts = train.class_counts();
        let is_taught = train.examples.iter().any(|example| example.taught.is_some());
        if let Some(label) = counts.iter().position(|&count| count == 0 && !is_taught).map(|index| &train.labels[index])
        {
            return Err(Error::Data(format!("{} has no review labelled {label:?}", train.name)));
        }
        if let [only] = &train.labels[..] {
            return Err(Error::Data(format!("every review in {} is {only:?}; training needs two labels", train.name)));
        }
        let [dev, test] =
            [dev, test].map(|given| given.map(|rows| in_use(rows)?.relabelled(&train.labels)).transpose());
        let (dev, mut test, mut dev_share) = (dev?, test?, settings.dev_share);
        if test.is_none() && settings.test_share > 0.0 {
            test = Some(hold_out(&mut train, settings.test_share, settings.seed)?);
            dev_share /= 1.0 - settings.test_share;
        }
        let dev = dev.map_or_else(|| hold_out(&mut train, dev_share, settings.seed), Ok)?;
        Ok(Self { train, dev, test })
    }

    /// Those of `texts` that are no training row to the letter, and no dev or test row in any form.
    pub fn absent<'a>(&self, texts: Vec<&'a str>) -> Vec<&'a str> {
        let trained: HashSet<_> = self.train.examples.iter().map(|example| example.text.as_str()).collect();
        let held: HashSet<_> =
            [&self.dev].into_iter().chain(&self.test).flat_map(|rows| keys(&rows.examples)).collect();
        texts.into_par_iter().filter(|text| !trained.contains(text) && !held.contains(&key(text))).collect()
    }

    pub fn summary(&self) -> Vec<SplitSummary> {
        let trained: HashSet<_> = keys(&self.train.examples).into_iter().collect();
        let summarise = |split, rows: &Dataset| {
            let seen = if split == "train" { Vec::new() } else { keys(&rows.examples) };
            let overlap = seen.iter().filter(|key| trained.contains(*key)).count();
            SplitSummary { split, class_counts: rows.class_counts(), dropped: rows.dropped, overlap }
        };
        let splits = [("train", Some(&self.train)), ("dev", Some(&self.dev)), ("test", self.test.as_ref())];
        splits.into_iter().filter_map(|(split, rows)| Some(summarise(split, rows?))).collect()
    }
}

fn keys(examples: &[Example]) -> Vec<Digest> {
    examples.par_iter().map(Example::key).collect()
}

/// Moves about `share` of each class out of `rows`. Copies of a text move together, and each class keeps some.
fn hold_out(rows: &mut Dataset, share: f64, seed: u64) -> Result<Dataset> {
    let examples = &rows.examples;
    let mut by_key: Vec<_> = keys(examples).into_iter().zip(0..).collect();
    by_key.par_sort_unstable();
    let (keys, places): (Vec<_>, Vec<usize>) = by_key.into_iter().unzip();
    let mut rest = &places[..];
    let mut groups: Vec<_> = keys.chunk_by(Digest::eq).filter_map(|copies| rest.split_off(..copies.len())).collect();
    groups.par_sort_unstable_by_key(|group| group[0]);
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));

    let mut left = rows.class_counts();
    let mut wanted: Vec<_> = left.iter().map(|&count| ((count as f64 * share).round() as usize).max(1)).collect();
    let mut held = vec![false; examples.len()];
    let mut take = |group: &[usize], must_fit: bool| {
        let mut labels: Vec<_> = group.iter().map(|&index| examples[index].label).collect();
        labels.sort_unstable();
        let allowed = |alike: &[usize]| alike.len() < left[alike[0]] && (!must_fit || alike.len() <= wanted[alike[0]]);
        let taken = labels.chunk_by(usize::eq).all(allowed);
        for &index in group.iter().filter(|_| taken) {
            let label = examples[index].label;
            (held[index], left[label], wanted[label]) = (true, left[label] - 1, wanted[label].saturating_sub(1));
        }
        taken
    };
    // Where every text has more copies than the share allows, one text is better than none.
    if groups.iter().filter(|group| take(group, true)).count() == 0 && !groups.iter().any(|group| take(group, false)) {
        return Err(Error::Data(format!(
            "{} has too few different reviews to hold some out; give --dev and --test",
            rows.name
        )));
    }
    let mut held = held.into_iter();
    let examples = rows.examples.extract_if(.., |_| held.next() == Some(true)).collect();
    Ok(rows.part(examples))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Architecture;
    use crate::train::Preset;

    fn split(settings: &Settings) -> Splits {
        // Each text comes twice, the second time in full-width capitals.
        let label = |index| if index % 5 == 0 { "rare" } else { "common" };
        let rows = (0..500).flat_map(|index| ["a", "Ａ"].map(|form| (format!("{form}{index}"), label(index))));
        Splits::new(Data::new(Dataset::new("rows", rows).unwrap()), settings).unwrap()
    }

    #[test]
    fn the_split_is_stratified_with_no_text_on_two_sides() {
        let summary =
            split(&Settings { drop_repeats: false, ..Settings::with_preset(Architecture::EBLA, Preset::Paper) })
                .summary();
        let counts: Vec<_> = summary.iter().map(|split| (&split.class_counts[..], split.overlap)).collect();
        assert_eq!(counts, [(&[480, 120][..], 0), (&[160, 40], 0), (&[160, 40], 0)]);
    }

    #[test]
    fn a_marked_text_in_another_form_is_a_row_of_its_own_unless_it_is_held_out() {
        let rows = |texts: [&str; 2]| Dataset::new("rows", texts.into_iter().zip(["a", "b"])).unwrap();
        let splits = Splits { train: rows(["好，快", "差"]), dev: rows(["好，值", "烂"]), test: None };
        assert_eq!(splits.absent(vec!["好，快", "好,快", "好,值", "慢"]), ["好,快", "慢"]);
    }

    #[test]
    fn the_split_follows_the_seed() {
        let dev_texts = |seed| keys(&split(&Settings { seed, ..Settings::new(Architecture::EBLA) }).dev.examples);
        assert_eq!(dev_texts(1), dev_texts(1));
        assert_ne!(dev_texts(1), dev_texts(2));
    }
}
