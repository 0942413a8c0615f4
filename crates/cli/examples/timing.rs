//! Times [`Model::predict`] for the benchmark: `timing bulk|single MODEL TEXTS.json THREADS`.
//!
//! `bulk` makes one call. `single` makes a call for each text, after an untimed pass over all of them.
//! Prints the seconds of each call and the scores of each text, as JSON.

use std::error::Error;
use std::time::Instant;

use haoping::{LoadOptions, Model};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [mode, model, file, threads] = &arguments[..] else {
        return Err("usage: timing bulk|single MODEL TEXTS.json THREADS".into());
    };
    let texts: Vec<String> = serde_json::from_slice(&std::fs::read(file)?)?;
    let mut options = LoadOptions::default();
    options.runtime.threads = Some(threads.parse()?);
    let model = Model::load(model, &options)?;

    let (passes, calls): (usize, Vec<&[String]>) = match mode.as_str() {
        "bulk" => (1, vec![&texts]),
        "single" => (2, texts.chunks(1).collect()),
        _ => return Err(format!("the mode is bulk or single, not {mode}").into()),
    };
    let (mut seconds, mut probabilities) = (Vec::new(), Vec::new());
    for _ in 0..passes {
        seconds.clear();
        probabilities.clear();
        for call in &calls {
            let start = Instant::now();
            let predictions = model.predict(call)?;
            seconds.push(start.elapsed().as_secs_f64());
            probabilities.extend(predictions.into_iter().map(|prediction| prediction.scores));
        }
    }
    println!("{}", serde_json::json!({ "seconds": seconds, "probabilities": probabilities }));
    Ok(())
}
