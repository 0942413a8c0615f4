//! Finding the columns.

use haoping_table::{Purpose, ReadOptions};

use crate::{analyse, assert_refused, brief, open, purpose, read, read_with, texts};

#[test]
fn near_misses_beside_the_real_columns_are_passed_over() {
    let file = "用户ID,商品ID,总打分数,评论数,购买时间,商家回复,页面标题,追评时间,追评内容,时间,打分,商品名称,初评,评论ID\n\
                u1,88,4,2,2024-01-01,感谢您的支持！,空调-京东,2024-05-01,坏了,2024-03-09,5,空调,很好,901\n";
    assert_eq!(brief(&read("a.csv", file)), ["很好|+坏了|5|2024-03-09|空调|#901"]);
    assert_eq!(brief(&read("a.csv", "text,购买时间,会员星级\n很好,2024-01-01,5星\n")), ["很好"]);
}

#[test]
fn a_name_counts_only_if_the_values_suit_it() {
    let file = "comment,评价,内容,score,日期,时间\n12,好评,制冷很快,0.93,2024-03-09,18:05\n3,差评,太吵了,0.02,2024-03-10,09:00\n";
    assert_eq!(brief(&read("a.csv", file)), ["制冷很快|2024-03-09", "太吵了|2024-03-10"]);
    assert_eq!(texts("a.csv", "评价,星级\n好评,5\n好评,5\n太慢了,2\n"), ["好评", "好评", "太慢了"]);
}

#[test]
fn columns_with_no_header_are_told_by_content() {
    let rows = [
        "张三丰\t0\t5\t某牌一级能效壁挂式变频冷暖空调\t2024-03-09 18:05\t很好用",
        "李四\t12\t2\t某牌一级能效壁挂式变频冷暖空调\t2024-03-10 08:00\t声音太大了，睡不着",
    ];
    let file = format!("{}\n合计\t12\t7\n", rows.join("\n"));
    let expected = [
        "很好用|5|2024-03-09 18:05:00|某牌一级能效壁挂式变频冷暖空调",
        "声音太大了，睡不着|2|2024-03-10 08:00:00|某牌一级能效壁挂式变频冷暖空调",
    ];
    assert_eq!(brief(&read("a.txt", file)), expected);
}

#[test]
fn unnamed_stars_are_found_in_a_sorted_file_and_class_numbers_are_not_stars() {
    let sorted = "太差了\t1\n".repeat(1500) + "很好\t5\n";
    assert_eq!(read("a.txt", sorted)[0].stars, Some(1.0));
    assert_eq!(brief(&read("a.txt", "很好\t0\n一般\t1\n很差\t2\n")), ["很好", "一般", "很差"]);
}

#[test]
fn a_header_of_unknown_names_is_no_review() {
    assert_eq!(brief(&read("a.csv", "买家说,几颗\n制冷很快,5星\n太吵了,2星\n")), ["制冷很快|5", "太吵了|2"]);
    assert_eq!(texts("a.csv", ",0\n0,制冷很快\n1,太吵了\n"), ["制冷很快", "太吵了"]);
    assert_eq!(texts("a.tsv", "who\tpl\n张三\t制冷很快\n李四\t太吵了\n"), ["制冷很快", "太吵了"]);
}

#[test]
fn real_doubt_names_the_candidates_and_the_option_that_settles_it() {
    let file = "评论内容,评价内容\n很好,很差\n";
    assert_refused(analyse("a.csv", file), &["a.csv", "\"评论内容\"", "\"评价内容\"", "--text-column"]);
    for name in ["评价内容", "2"] {
        let options = ReadOptions { text_column: Some(name.into()), ..ReadOptions::default() };
        assert_eq!(brief(&read_with("a.csv", file, &options).unwrap()), ["很差"]);
    }
    assert_refused(analyse("a.csv", "text,评分,星级\n好,5,1\n"), &["--stars-column"]);
    assert_refused(analyse("a.txt", "很好\t2024-01-01\t2024-02-01\n"), &["column 2", "column 3", "--date-column"]);
}

#[test]
fn candidates_that_agree_are_no_doubt() {
    let file = "text,评分,星级,评论日期,评论时间\n好,5,star5,2024-03-09,2024-03-09 18:05\n";
    assert_eq!(brief(&read("a.csv", file)), ["好|5|2024-03-09 18:05:00"]);
}

#[test]
fn trouble_in_a_column_that_is_not_needed_stops_nothing() {
    let file = "text,评分,星级,评论时间,label\n好,5,1,上周吧,positive\n";
    assert_eq!(brief(&read_with("a.csv", file, &purpose(Purpose::Predict)).unwrap()), ["好"]);
    assert_eq!(brief(&read_with("a.csv", file, &purpose(Purpose::Learn)).unwrap()), ["好|positive"]);
    let options =
        ReadOptions { stars_column: Some("2".into()), date_column: Some("none".into()), ..ReadOptions::default() };
    assert_eq!(brief(&read_with("a.csv", file, &options).unwrap()), ["好|5"]);
}

#[test]
fn a_missing_column_is_reported_with_those_there_are() {
    let options = ReadOptions { date_column: Some("哪天".into()), ..ReadOptions::default() };
    assert_refused(
        read_with("a.csv", "text,stars\n好,5\n", &options),
        &["\"哪天\"", "\"text\", \"stars\"", "--date-column"],
    );
    assert_refused(analyse("a.csv", "星级,商家回复\n5,感谢您的支持！\n"), &["no review text", "--text-column"]);
}

#[test]
fn a_buyers_id_is_not_a_review_id() {
    let id_column = |file: &str| open("a.csv", file, &ReadOptions::default()).unwrap().columns().id.clone();
    assert_eq!(id_column("id,text\n7,很好\n8,很差\n").as_deref(), Some("id"));
    for file in ["用户ID,text\n7,很好\n", "id,text\nj***n,很好\n小***明,很差\n", "id,text\n7,很好\n7,很差\n"]
    {
        assert_eq!(id_column(file), None, "{file}");
    }
}

#[test]
fn messages_pass_no_escape_codes_on() {
    let message = analyse("a.csv", "text,stars\n好,\x1b[2J满分\n").unwrap_err().to_string();
    assert!(message.contains("满分") && !message.contains('\x1b'), "{message}");
}
