//! From texts to predictions.

use haoping_nn::Logits;
use haoping_text::{Clause, Encoded, Status};
use rayon::prelude::*;

use crate::aspects::tags;
use crate::{Error, Model, Polarity, Prediction, Result, Terms, batching};

/// What the network makes of a text. All is empty unless the status is `Ok`.
pub(crate) struct Reading {
    pub status: Status,
    pub clauses: Vec<Clause>,
    pub logits: Logits,
}

impl Model {
    /// One prediction for each text, in order. No text's result depends on the others.
    pub fn predict(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Prediction>> {
        let mut predictions = self.read(texts, |text, reading| {
            let (aspects, alerts) = tags::decode(text, &reading.clauses, &reading.logits.tags);
            Prediction {
                status: reading.status,
                scores: batching::probabilities(&reading.logits.classes),
                aspects,
                alerts,
                explanation: None,
            }
        })?;
        if let Some(terms) = &self.terms {
            self.add_terms(terms, texts, &mut predictions)?;
        }
        Ok(predictions)
    }

    /// The scores alone.
    pub(crate) fn probabilities(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<f32>>> {
        self.read(texts, |_, reading| batching::probabilities(&reading.logits.classes))
    }

    /// What `finish` makes of each text's reading, in order.
    pub(crate) fn read<T: Send>(
        &self,
        texts: &[impl AsRef<str> + Sync],
        finish: impl Fn(&str, Reading) -> T + Sync,
    ) -> Result<Vec<T>> {
        let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
        let mut finished = Vec::with_capacity(texts.len());
        for round in self.rounds(&texts, |text| text) {
            self.install(|| self.read_round(round, &finish, &mut finished))?;
        }
        Ok(finished)
    }

    fn read_round<T: Send>(
        &self,
        texts: &[&str],
        finish: &(impl Fn(&str, Reading) -> T + Sync),
        finished: &mut Vec<T>,
    ) -> Result<()> {
        let encode = |text: &&str| {
            let status = Status::of(text);
            let encoded = || batching::encode(&self.tokenizer, &self.manifest.text, &self.manifest.network, text);
            Ok((status, (status == Status::Ok).then(encoded).transpose()?))
        };
        let encoded = texts.par_iter().map(encode).collect::<Result<Vec<(Status, Option<Encoded>)>>>()?;
        let reviews: Vec<_> = encoded.iter().filter_map(|(_, encoded)| encoded.as_ref()).collect();
        let logits = batching::logits(&*self.predictor, &reviews)?;
        let is_finite = |logits: &[f32]| logits.iter().fold(true, |finite, logit| finite & logit.is_finite());
        if !logits.par_iter().all(|logits| is_finite(&logits.classes) && is_finite(&logits.tags)) {
            return Err(Error::NonFiniteScore);
        }
        let mut logits = logits.into_iter();
        let own =
            |(_, encoded): &(_, Option<Encoded>)| encoded.as_ref().and_then(|_| logits.next()).unwrap_or_default();
        let logits: Vec<_> = encoded.iter().map(own).collect();
        finished.par_extend((texts, encoded, logits).into_par_iter().map(|(text, (status, encoded), logits)| {
            finish(
                text,
                Reading { status, clauses: encoded.map(|encoded| encoded.clauses).unwrap_or_default(), logits },
            )
        }));
        Ok(())
    }

    /// A clause that holds one of the user's terms is scored by itself.
    fn add_terms(&self, terms: &Terms, texts: &[impl AsRef<str> + Sync], predictions: &mut [Prediction]) -> Result<()> {
        let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
        let find = |(&text, prediction): (&_, &Prediction)| match prediction.status {
            Status::Ok => terms.candidates(text),
            _ => Vec::new(),
        };
        let found: Vec<_> = self.install(|| texts.par_iter().zip(&*predictions).map(find).collect());
        let clauses: Vec<_> = found.iter().flatten().map(|candidate| candidate.text).collect();
        let mut scores = self.probabilities(&clauses)?.into_iter();
        let polarities: Vec<_> = self.labels().iter().map(|label| Polarity::of_label(label)).collect();
        for (candidates, prediction) in found.iter().zip(predictions).filter(|(candidates, _)| !candidates.is_empty()) {
            let mut later = std::mem::take(&mut prediction.aspects).into_iter().peekable();
            for (candidate, scores) in candidates.iter().zip(&mut scores) {
                prediction.aspects.extend(std::iter::from_fn(|| later.next_if(|mention| candidate.reaches(mention))));
                candidate.settle(Polarity::totals(&scores, &polarities), &mut prediction.aspects);
            }
            prediction.aspects.extend(later);
        }
        Ok(())
    }
}
