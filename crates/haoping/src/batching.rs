//! Cuts work to a token budget, and spreads the pieces over the threads.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

use haoping_nn::{Batch, Logits, NetworkConfig, Predictor, Role};
use haoping_text::{Encoded, TextSettings, Tokenizer};
use rayon::prelude::*;

use crate::Result;

/// Enough rows for products to run at full speed, and few enough for activations to stay in cache.
const PREDICTION_TOKENS: usize = 384;
/// An LSTM reads all its weights at each step, for a row of each window. Its pieces grow to this many windows,
/// or to `RECURRENT_TOKENS`.
const RECURRENT_WINDOWS: usize = 18;
const RECURRENT_TOKENS: usize = 3072;

/// A text as the network reads it.
pub(crate) fn encode(
    tokenizer: &Tokenizer,
    settings: &TextSettings,
    network: &NetworkConfig,
    text: &str,
) -> Result<Encoded> {
    let encode = if network.tags > 0 { Tokenizer::encode_with_clauses } else { Tokenizer::encode };
    Ok(encode(tokenizer, text, settings)?)
}

/// Some reviews as one batch, with each one's place in the list that it came from.
pub(crate) struct Piece {
    pub batch: Batch,
    pub places: Vec<usize>,
}

/// Groups reviews of like length into pieces of about equal size that pass `budget` by at most a review.
pub(crate) fn pieces(reviews: &[&Encoded], budget: usize) -> Vec<Piece> {
    let total: usize = reviews.iter().map(|review| review.ids.len()).sum();
    let share = total.div_ceil(total.div_ceil(budget).max(1));
    pieces_until(reviews, |batch| batch.tokens() >= share)
}

fn pieces_until(reviews: &[&Encoded], is_full: impl Fn(&Batch) -> bool) -> Vec<Piece> {
    let mut order: Vec<_> = (0..reviews.len()).collect();
    order.sort_by_key(|&place| Reverse(reviews[place].ids.len()));
    let mut pieces: Vec<Piece> = Vec::new();
    for place in order {
        if pieces.last().is_none_or(|piece| is_full(&piece.batch)) {
            pieces.push(Piece { batch: Batch::default(), places: Vec::new() });
        }
        let last = pieces.len() - 1;
        pieces[last].batch.push(&reviews[place].ids, &reviews[place].window_lengths);
        pieces[last].batch.push_clauses(reviews[place].clauses.iter().map(|clause| clause.tokens));
        pieces[last].places.push(place);
    }
    pieces
}

/// Each review's logits, in order.
pub(crate) fn logits(predictor: &dyn Predictor, reviews: &[&Encoded]) -> Result<Vec<Logits>> {
    let pieces = match predictor.piece_tokens() {
        None if predictor.network().config().is_recurrent() => pieces_until(reviews, |batch| {
            batch.tokens() >= if batch.windows() < RECURRENT_WINDOWS { RECURRENT_TOKENS } else { PREDICTION_TOKENS }
        }),
        tokens => pieces(reviews, tokens.unwrap_or(PREDICTION_TOKENS)),
    };
    // One worker for each thread bounds the pieces in flight. Idle threads help within the last ones.
    let next = AtomicUsize::new(0);
    let work = |_| {
        std::iter::from_fn(|| pieces.get(next.fetch_add(1, Ordering::Relaxed)))
            .map(|piece| Ok(share_out(&predictor.logits(&piece.batch)?, piece, reviews, predictor.network().config())))
            .collect::<Result<Vec<_>>>()
    };
    let done = (0..rayon::current_num_threads()).into_par_iter().map(work).collect::<Result<Vec<_>>>()?;
    let mut logits = vec![Logits::default(); reviews.len()];
    done.into_iter().flatten().flatten().for_each(|(place, own)| logits[place] = own);
    Ok(logits)
}

/// The logits of each review in a piece, with its place.
fn share_out(all: &Logits, piece: &Piece, reviews: &[&Encoded], network: &NetworkConfig) -> Vec<(usize, Logits)> {
    let mut tags = &all.tags[..];
    let share = |(&place, classes): (&usize, &[f32])| {
        let own;
        (own, tags) = tags.split_at(reviews[place].clauses.len() * network.tags);
        (place, Logits { classes: classes.into(), tags: own.into() })
    };
    piece.places.iter().zip(all.classes.chunks(network.classes)).map(share).collect()
}

/// Tokens that take the threads a second or so: a round of work after which to report or to stop.
pub(crate) fn tokens_per_round(predictor: &dyn Predictor) -> usize {
    if let Some(tokens) = predictor.piece_tokens() {
        return 16 * tokens;
    }
    let matrices = predictor.network().weights().iter().filter(|spec| spec.role == Role::Matrix);
    let work_per_token: usize = matrices.map(|spec| spec.size()).sum();
    let per_thread = ((1u64 << 39) / work_per_token.max(1) as u64).clamp(1 << 12, 1 << 17);
    per_thread as usize * rayon::current_num_threads()
}

pub(crate) fn log_probabilities(logits: &[f32]) -> impl Iterator<Item = f32> + '_ {
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    let log_sum = logits.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln();
    logits.iter().map(move |logit| logit - largest - log_sum)
}

pub(crate) fn probabilities(logits: &[f32]) -> Vec<f32> {
    log_probabilities(logits).map(f32::exp).collect()
}

/// The first of the largest values.
pub(crate) fn best(scores: &[f32]) -> Option<usize> {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
}

/// Cuts `items` into runs that end once their sizes reach `budget`.
pub(crate) fn runs<T>(mut items: &[T], budget: usize, size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut total = 0;
        let last = items.iter().position(|item| {
            total += size(item);
            total >= budget
        });
        let run;
        (run, items) = items.split_at(last.map_or(items.len(), |last| last + 1));
        (!run.is_empty()).then_some(run)
    })
}
