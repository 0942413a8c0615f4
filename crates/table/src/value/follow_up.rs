//! Follow-ups: what a buyer adds days after the review.

use super::bare;
use crate::Cell;

/// Where the review ends and its follow-up begins, in bytes, if `cell` holds both, as Taobao's do:
/// `很好。8天后追评：坏了`.
pub fn split(cell: &str) -> Option<(usize, usize)> {
    cell.match_indices('追').find_map(|(at, _)| {
        let after = ["追评", "追加评论", "追加评价"].iter().find_map(|word| cell[at..].strip_prefix(word))?;
        let (before, timed) = without_delay(&cell[..at]);
        let (before, after) = match (before.strip_suffix(['[', '【']), after.strip_prefix([']', '】'])) {
            (Some(before), Some(after)) => (before, after.trim_start_matches([':', '：'])),
            // A bare `追评：` is the buyer's own wording, not the platform's mark.
            _ if timed => (before, after.trim_start_matches(' ').strip_prefix([':', '：'])?),
            _ => return None,
        };
        Some((before.trim_end().len(), cell.len() - after.trim_start().len()))
    })
}

/// `text` without a closing `当天` or `购买8天后`, and whether it had one.
fn without_delay(text: &str) -> (&str, bool) {
    let counted = ["天后", "个月后", "小时后", "年后", "天"].iter().find_map(|unit| {
        let count = text.strip_suffix(unit)?.trim_end_matches(' ');
        Some(count.trim_end_matches(char::is_numeric)).filter(|rest| rest.len() < count.len())
    });
    let Some(rest) = counted.or_else(|| text.strip_suffix("当天")) else {
        return (text, false);
    };
    let leads = ["用户", "购买", "确认收货后", "收货后", "收货"];
    (leads.iter().find_map(|lead| rest.strip_suffix(lead)).unwrap_or(rest), true)
}

/// Whether the cell of a follow-up column holds one, and not a mark for its absence.
pub fn is_present(cell: &Cell) -> bool {
    const ABSENT: [&str; 8] = [
        "无追评",
        "暂无追评",
        "未追评",
        "没有追评",
        "无追加评论",
        "用户未追评",
        "该用户未填写追评",
        "此用户未填写追评",
    ];
    bare(cell).is_some_and(|text| !ABSENT.contains(&&*text))
}
