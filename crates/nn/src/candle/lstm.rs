//! A two-way LSTM, with one step for all sequences and both directions.
//!
//! Tokens are put in the order in which they are read, longest sequence first. The sequences that are still
//! running are then the first rows of each step, and nothing is padded.

use candle_core::{DType, Result, Tensor};

use super::padding::longest_first;
use super::rows::Rows;
use crate::Spans;

/// The states (N, 2H), from the share of both directions' gates that the state has no part in (N, 2·4H), and the
/// recurrent weights (2, 4H, H).
pub(super) fn run(input_gates: &Tensor, recurrent: &Tensor, spans: &Spans) -> Result<Tensor> {
    let (size, device) = (recurrent.dim(2)?, input_gates.device());
    let order: Vec<_> = longest_first(spans).into_iter().map(|index| spans.get(index)).collect();
    let running: Vec<_> = (0..order[0].len()).map(|step| order.partition_point(|span| span.len() > step)).collect();
    let visits =
        || running.iter().enumerate().flat_map(|(step, &count)| order[..count].iter().zip(std::iter::repeat(step)));
    let forward = visits().map(|(span, step)| 2 * (span.start + step));
    let backward = visits().map(|(span, step)| 2 * (span.end - 1 - step) + 1);
    let sources: Vec<_> = forward.chain(backward).map(|row| row as u32).collect();
    let rows = Rows::new(&sources, sources.len(), device)?;

    // In bf16, the gradients of hundreds of steps would be added up in bf16 too.
    let dtype = if recurrent.track_op() { DType::F32 } else { recurrent.dtype() };
    let recurrent = recurrent.to_dtype(dtype)?.t()?.contiguous()?;
    let mut hidden = Tensor::zeros((2, order.len(), size), DType::F32, device)?;
    let (mut cell, mut states) = (hidden.clone(), Vec::new());
    for input in split(rows.take(input_gates)?.reshape((2, (), 4 * size))?, &running)? {
        let count = input.dim(1)?;
        // Without a node of its own for each step, candle would keep every step's gradient of these weights at once.
        let weights = recurrent.reshape(recurrent.shape())?;
        let remembered = hidden.narrow(1, 0, count)?.to_dtype(dtype)?.contiguous()?.matmul(&weights)?;
        let gates = (input + remembered.to_dtype(DType::F32)?)?;
        let sigmoids = (&gates * 0.5)?.tanh()?.affine(0.5, 0.5)?;
        let gate = |index: usize| sigmoids.narrow(2, index * size, size);
        let news = (gate(0)? * gates.narrow(2, 2 * size, size)?.tanh()?)?;
        cell = ((gate(1)? * cell.narrow(1, 0, count)?)? + news)?;
        hidden = (gate(3)? * cell.tanh()?)?;
        states.push(hidden.clone());
    }
    rows.opposite().take(&Tensor::cat(&states, 1)?)?.reshape((spans.total(), ()))
}

/// Cuts along the second axis by halving, since the gradient of each cut is as large as what it was cut from.
fn split(whole: Tensor, lengths: &[usize]) -> Result<Vec<Tensor>> {
    if lengths.len() == 1 {
        return Ok(vec![whole]);
    }
    let (first, second) = lengths.split_at(lengths.len() / 2);
    let middle = first.iter().sum();
    let mut parts = split(whole.narrow(1, 0, middle)?, first)?;
    parts.extend(split(whole.narrow(1, middle, whole.dim(1)? - middle)?, second)?);
    Ok(parts)
}
