//! Traditional characters to simplified ones, one for one.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};

use ferrous_opencc::OpenCC;
use ferrous_opencc::config::BuiltinConfig;

use crate::is_han;

/// OpenCC converts these, but simplified writing uses them too (乾隆, 哪吒, 菜薹). They change only
/// in a text that has other traditional characters.
const IN_BOTH_SCRIPTS: &str = "乾剋吒夥後徵捱摺於榘甯菸薹醣麴麽瞭釐鍾蒐阪";

const FIRST_HAN: usize = 0x4E00;
const HAN_COUNT: usize = 0xA000 - FIRST_HAN;

static OPENCC: LazyLock<OpenCC> =
    LazyLock::new(|| OpenCC::from_config(BuiltinConfig::T2s).expect("the t2s dictionaries are built in"));

/// OpenCC's answer for each character met so far, and 0 for the rest. Filling it on demand costs
/// nothing at start-up, and spares simplified text all dictionary searches.
static SIMPLIFIED: [AtomicU16; HAN_COUNT] = [const { AtomicU16::new(0) }; HAN_COUNT];

/// Some rare characters have a simplified form that few fonts and no vocabulary hold.
fn usable(original: char, converted: char) -> char {
    if is_han(original) && is_han(converted) { converted } else { original }
}

pub(crate) fn is_traditional(c: char) -> bool {
    if !is_han(c) {
        return false;
    }
    let slot = &SIMPLIFIED[c as usize - FIRST_HAN];
    let mut simplified = slot.load(Ordering::Relaxed);
    if simplified == 0 {
        let converted = OPENCC.convert(c.encode_utf8(&mut [0; 4])).chars().next();
        let converted = converted.filter(|_| !IN_BOTH_SCRIPTS.contains(c));
        simplified = usable(c, converted.unwrap_or(c)) as u16;
        slot.store(simplified, Ordering::Relaxed);
    }
    simplified != c as u16
}

/// `text` in simplified characters, with the same number of code points.
pub(crate) fn simplify(text: String) -> String {
    if !text.chars().any(is_traditional) {
        return text;
    }
    let converted = OPENCC.convert(&text);
    let mut converted = converted.chars();
    text.chars().map(|c| usable(c, converted.next().unwrap_or(c))).collect()
}
