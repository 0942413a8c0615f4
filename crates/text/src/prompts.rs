//! JD's review form puts headings such as `外形外观：` into the text. They are not the buyer's words.

use std::borrow::Cow;

use crate::is_han;

const PROMPTS: &str = "外形外观 待机时间 节能省电 送货安装 产品包装 安装服务 包装保护 电池续航 跑分评测 \
    洗浴时间 流畅度 稳定性 舒适度 灵敏度 做工质量 材质做工 外观材质 面料材质 操作难易 使用感受 使用体验 \
    物流服务 商品包装 适合肤质 适用人群 口感味道 产品质感 佩戴感受 做工质感";

/// Each kind of product has prompts of its own, but most are two characters and one of these.
const ENDINGS: &str = "效果 速度 特色 性能 程度 大小 情况 品质 能力 音效 音质";

/// 没有效果： and 垃圾音质： have the shape of a prompt, but are opinions.
const OPINION: &str = "不没无差烂好棒垃圾么啥";

/// `text`, cleaned or not, with each form prompt and its colon overwritten by spaces, so that
/// offsets in code points stay as they were.
pub fn without_form_prompts(text: &str) -> Cow<'_, str> {
    let mut result = String::new();
    let mut copied = 0;
    for (at, colon) in text.match_indices([':', '：']) {
        if let Some(prompt) = prompt_ending(&text[copied..at]) {
            result.push_str(&text[copied..at - prompt.len()]);
            result.extend(std::iter::repeat_n(' ', prompt.chars().count() + 1));
            copied = at + colon.len();
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    Cow::Owned(result + &text[copied..])
}

/// The prompt that `text` ends with. Exports often lose the line break before it.
fn prompt_ending(text: &str) -> Option<&str> {
    PROMPTS.split(' ').find(|&prompt| text.ends_with(prompt)).or_else(|| {
        let tail = &text[text.char_indices().nth_back(3)?.0..];
        let neutral = tail.chars().all(|c| is_han(c) && !OPINION.contains(c));
        (neutral && ENDINGS.split(' ').any(|ending| tail.ends_with(ending))).then_some(tail)
    })
}
