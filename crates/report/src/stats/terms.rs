//! The words of one review that are worth counting.

use std::sync::LazyLock;

use foldhash::HashSet;
use haoping_text::{Piece, clean, is_stop_word, without_form_prompts, words};

use crate::private;

/// Anything longer is a link or a key held down.
const MAX_CHARS: usize = 12;

/// Alone these say little; joined to the next word they name the complaint: 不制冷, 没有赠品.
const NEGATIONS: [&str; 9] = ["不", "没", "没有", "未", "无", "无法", "不能", "不会", "不太"];
/// Most words of one character (打, 号, 问) mean nothing out of their sentence. These do.
const WHOLE_CHARACTERS: &str = "好差快慢贵吵坏烂卡漏脏旧假香臭甜咸辣酸腻薄厚硬软棒赞";

/// Contrast and surprise carry sentiment, so they are no stop words, but they are not what is said.
static LINKING: LazyLock<HashSet<&str>> =
    LazyLock::new(|| "但 但是 可是 不过 却 虽然 居然 竟然 结果 根本 太 不是 不了 用 买".split(' ').collect());

/// These say how bad it was, or would suit any review; they do not say what went wrong.
static NO_SUBJECT: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "差评 好评 垃圾 失望 后悔 无语 太差 极差 差劲 最差 不好 不行 恶心 糟糕 一般 不错 可以 满意 不满意 不推荐 \
     问题 东西 产品 商品 购买 购物 体验 使用 收到 评价 直接 还要 不要 我家 多次 说好 人员 一天 两天 几天 半天 一个月 京东 淘宝 天猫"
        .split(' ')
        .collect()
});

pub fn names_a_subject(term: &str) -> bool {
    term.chars().count() > 1 && !NO_SUBJECT.contains(term)
}

/// Not where it would drop a negation (不/解决问题), nor on a word that leans on the one before.
pub fn can_start_a_phrase(word: &str, before: Option<&str>) -> bool {
    !is_stop_word(word)
        && !before.is_some_and(|before| NEGATIONS.contains(&before))
        && !["但", "但是", "可是", "不过", "却", "结果", "完", "不了"].contains(&word)
}

/// A phrase that stops at 的, 不 or 太 has been cut short.
pub fn can_end_a_phrase(word: &str) -> bool {
    word == "不了" || !(is_stop_word(word) || NEGATIONS.contains(&word) || LINKING.contains(word))
}

pub fn for_each_term(review: &str, mut visit: impl FnMut(&str)) {
    let cleaned = clean(review);
    let masked = private::mask(cleaned.text());
    let text = without_form_prompts(&masked);
    let mut pieces = words(&text).into_iter().map(without_very).peekable();
    while let Some(piece) = pieces.next() {
        let negates = NEGATIONS.contains(&piece.text);
        if !negates && !has_meaning(&piece) {
            continue;
        }
        // jieba's dictionary lacks many of a shop's words, and cuts them in two: 省/电, 保/价.
        let half = |piece: &Piece| piece.span.len() == 1 && !piece.text.is_ascii();
        let belongs = |next: &Piece| {
            next.span.start == piece.span.end && (negates || (half(&piece) && half(next))) && has_meaning(next)
        };
        match pieces.next_if(belongs) {
            Some(next) => visit(&[piece.text, next.text].concat()),
            None if negates => {}
            None if piece.span.len() > 1 || WHOLE_CHARACTERS.contains(piece.text) => visit(piece.text),
            None => {}
        }
    }
}

/// jieba joins 很 to what follows, so that 很快 would not count as 快, nor 很省/电 as 省电.
fn without_very(piece: Piece) -> Piece {
    match piece.text.strip_prefix('很') {
        Some(text) if !text.is_empty() => Piece { text, span: piece.span.start + 1..piece.span.end },
        _ => piece,
    }
}

fn has_meaning(piece: &Piece) -> bool {
    let word = piece.text;
    // jieba guesses at unknown words, and makes some out of two function words: 就让, 还会.
    let glued = word.strip_prefix(['就', '还', '也', '都', '又', '才']).is_some_and(is_stop_word);
    piece.span.len() <= MAX_CHARS
        && !glued
        && !is_stop_word(word)
        && !NEGATIONS.contains(&word)
        && !LINKING.contains(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(review: &str) -> Vec<String> {
        let mut terms = Vec::new();
        for_each_term(review, |term| terms.push(term.to_owned()));
        terms
    }

    #[test]
    fn a_negation_stays_with_its_word() {
        assert_eq!(terms("空调不制冷，但是没有赠品"), ["空调", "不制冷", "没有赠品"]);
    }

    #[test]
    fn a_lone_character_counts_only_as_a_verdict_or_half_a_word() {
        assert_eq!(terms("很省电，问了，物流慢"), ["省电", "物流", "慢"]);
    }

    #[test]
    fn form_prompts_and_contact_details_are_no_words() {
        assert_eq!(terms("外形外观：漂亮\n微信 laowang_88"), ["漂亮", "微信"]);
    }
}
