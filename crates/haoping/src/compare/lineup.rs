//! The models to compare: architectures, the Transformer's ablations, and each paper's set.

use crate::train::{Preset, Settings};
use crate::{Architecture, Result, TransformerSwitches};

#[derive(Clone, Debug)]
pub struct Contender {
    /// Also the name of its folder.
    pub name: String,
    /// Its runs take `settings.seed` and the seeds after it.
    pub settings: Settings,
    pub seeds: u64,
}

pub const SETS: [(&str, &[&str]); 4] = [
    ("first-paper-vectors", &["bilstm", "textcnn", "rcnn", "bilstm-att"]),
    ("first-paper-encoders", &["encoder", "encoder-bilstm", "encoder-cnn", "encoder-rcnn", "ebla"]),
    ("second-paper", &["naive-bayes", "bilstm", "bilstm-cnn", "bilstm-att", "transformer"]),
    (
        "ablation",
        &["transformer-plain", "transformer-mask", "transformer-instance-norm", "transformer-gelu", "transformer"],
    ),
];

/// The unimproved Transformer, and it with one of the three changes: mask, instance norm, GELU.
const ABLATIONS: [(&str, [bool; 3]); 4] = [
    ("transformer-plain", [false, false, false]),
    ("transformer-mask", [true, false, false]),
    ("transformer-instance-norm", [false, true, false]),
    ("transformer-gelu", [false, false, true]),
];

/// Resolves names of architectures, ablations and sets. `first-paper` is both of that paper's sets.
/// Small models get three seeds, and encoders one.
pub fn lineup(names: &[impl AsRef<str>], preset: Preset) -> Result<Vec<Contender>> {
    let mut contenders: Vec<Contender> = Vec::new();
    for name in names.iter().map(|name| name.as_ref().trim().to_lowercase()) {
        let is_named = |set: &str| set == name || (name == "first-paper" && set.starts_with(&name));
        let mut members: Vec<_> = (SETS.iter().filter(|(set, _)| is_named(set)))
            .flat_map(|&(set, members)| members.iter().map(move |&member| (member, Some(set))))
            .collect();
        if members.is_empty() {
            members.push((&name, None));
        }
        for (member, set) in members {
            if contenders.iter().all(|known| known.name != member) {
                contenders.push(contender(member, set, preset)?);
            }
        }
    }
    Ok(contenders)
}

fn contender(name: &str, set: Option<&str>, preset: Preset) -> Result<Contender> {
    let ablation = ABLATIONS.iter().find(|(known, _)| *known == name);
    let architecture = if ablation.is_some() { Architecture::TRANSFORMER } else { name.parse()? };
    let preset = if preset == Preset::Paper && set == Some("second-paper") { Preset::SecondPaper } else { preset };
    let mut settings = Settings::with_preset(architecture, preset);
    if let Some(&(_, [mask, instance_norm, gelu])) = ablation {
        settings.shape.transformer = TransformerSwitches { mask, instance_norm, gelu, ..settings.shape.transformer };
    }
    let seeds = if architecture.has_encoder() || architecture.is_counted() { 1 } else { 3 };
    Ok(Contender { name: name.into(), settings, seeds })
}
