//! Multinomial naive Bayes, as the weights of a network that sums its tokens' vectors.

use haoping_nn::{Network, Role, Values, WeightSpec};

use super::row::Row;

/// Each token's vector holds its log-likelihood in each class, with add-one smoothing. The classifier
/// passes the sums on, and adds the classes' log-priors.
pub(super) fn weights(network: &Network, rows: &[Row]) -> Vec<Values> {
    let (classes, vocabulary) = (network.config().classes, network.config().vocabulary());
    let mut counts = vec![1u64; vocabulary * classes];
    let (mut totals, mut reviews) = (vec![vocabulary as u64 - 1; classes], vec![0u64; classes]);
    for (row, label) in rows.iter().filter_map(|row| Some((row, row.label?))) {
        reviews[label] += 1;
        for &id in row.tokens.ids.iter().filter(|&&id| id > 0) {
            counts[id as usize * classes + label] += 1;
            totals[label] += 1;
        }
    }
    let log_share = |part: u64, whole: u64| (part as f64 / whole as f64).ln() as f32;
    let weight = |spec: &WeightSpec| {
        let value = |index: usize| match spec.role {
            // The unknown token, id 0, is no evidence.
            Role::SparseTable if index < classes => 0.0,
            Role::SparseTable => log_share(counts[index], totals[index % classes]),
            // A teacher may give one of its classes to no review.
            Role::Vector => log_share(reviews[index].max(1), rows.len() as u64),
            _ => f32::from(index / classes == index % classes),
        };
        Box::new((0..spec.size()).map(value).collect::<Vec<_>>()) as Values
    };
    network.weights().iter().map(weight).collect()
}
