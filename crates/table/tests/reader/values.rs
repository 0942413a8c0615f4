//! Stars, dates and follow-ups, where the rest of the column decides what a cell means.

use haoping_table::Result;

use crate::{analyse, assert_refused, brief, read};

fn column(header: &str, values: &[&str]) -> Result<Vec<String>> {
    let rows: String = values.iter().map(|value| format!("好,{value}\n")).collect();
    let reviews = analyse("a.csv", format!("text,{header}\n{rows}"))?;
    Ok(brief(&reviews).iter().map(|row| row.trim_start_matches(['好', '|']).to_owned()).collect())
}

#[test]
fn five_is_half_a_star_in_a_tenfold_column_however_late_that_shows() {
    assert_eq!(column("星级", &["50", "5", "35"]).unwrap(), ["5", "0.5", "3.5"]);
    let sorted = [vec!["5"; 2000], vec!["10", "40", "50"]].concat();
    assert_eq!(column("星级", &sorted).unwrap()[0], "0.5");
    assert_eq!(column("星级", &["5", "5"]).unwrap(), ["5", "5"]);
}

#[test]
fn stars_on_an_unknown_scale_are_refused() {
    assert_refused(column("评分", &["4", "8", "10"]), &["line 3", "\"8\"", "--stars-column"]);
    assert_refused(column("评分", &["100", "80"]), &["line 2", "\"100\""]);
    assert_refused(column("评分", &["10", "5"]), &["only 5 and 10"]);
    assert_refused(column("评分", &["4", "3", "50"]), &["line 4", "\"50\""]);
}

#[test]
fn marks_for_no_value_are_no_stars() {
    assert_eq!(
        column("评分", &["4", "0", "N/A", "-", "未评分", "#N/A", "５"]).unwrap(),
        ["4", "", "", "", "", "", "5"]
    );
}

#[test]
fn the_order_of_day_and_month_comes_from_the_whole_column() {
    assert_eq!(column("date", &["01/02/2024", "13/02/2024"]).unwrap(), ["2024-02-01", "2024-02-13"]);
    let late = [vec!["1/1/2024"; 1500], vec!["1/2/2024", "1/13/2024"]].concat();
    assert_eq!(column("date", &late).unwrap()[1500], "2024-01-02");
    assert_refused(column("date", &["01/01/2024", "01/02/2024"]), &["line 3", "\"01/02/2024\"", "--date-column"]);
}

#[test]
fn midnight_in_every_row_is_no_time_of_day() {
    assert_eq!(column("date", &["2024-03-09 00:00:00", "1709942400000"]).unwrap(), ["2024-03-09"; 2]);
    assert_eq!(column("date", &["2024-03-09 00:00", "2024-03-09 07:00"]).unwrap()[0], "2024-03-09 00:00:00");
}

#[test]
fn a_relative_date_is_left_out_and_a_wrong_one_is_refused() {
    assert_eq!(column("评论时间", &["3天前", "2024-03-09"]).unwrap(), ["", "2024-03-09"]);
    assert_refused(column("评论时间", &["2024-03-09", "2024-02-30"]), &["line 3", "\"2024-02-30\""]);
}

#[test]
fn an_inline_follow_up_is_split_off_with_its_offset() {
    let cells = ["很好👍 8天后追评：坏了", "当天追评: 还行", "不错[购买26天后追评]漏水", "用几天再来追评：先好评"];
    let reviews = read("a.txt", cells.join("\n"));
    assert_eq!(brief(&reviews), ["很好👍|+坏了", "|+还行", "不错|+漏水", "用几天再来追评：先好评"]);
    assert_eq!(reviews.iter().map(|review| review.follow_up_start).collect::<Vec<_>>(), [10, 6, 12, 0]);
}

#[test]
fn a_mark_for_no_follow_up_is_none() {
    assert_eq!(column("追评", &["无", "该用户未填写追评", " ", "坏了"]).unwrap(), ["", "", "", "+坏了"]);
}
