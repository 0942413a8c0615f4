//! CSV, TSV and one review a line.

use haoping_table::{ReadOptions, Reviews, Source};

use crate::{analyse, assert_refused, brief, open, read, texts};

const CLEAN: &str = "评论内容,星级,评论时间\n制冷很快,5,2024-03-09\n安装乱收费,1,2024-03-20\n";
const EXPECTED: [&str; 2] = ["制冷很快|5|2024-03-09", "安装乱收费|1|2024-03-20"];

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let variants = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "，"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n ,,\n"),
        format!("商品评论\n\n商品名称,空调\n日期,2024-04-01\n{CLEAN}"),
        format!("{CLEAN}合计,6,\n"),
        format!("{CLEAN}共2条\n"),
        CLEAN.replace("时间\n", "时间\ntext,stars,date\n"),
        CLEAN.replace("\n安装", "\n\u{feff}评论内容,星级,评论时间\n安装"),
        CLEAN.replace("评论内容,星级", " 評論內容 ,星级（1-5）"),
        CLEAN.replace("评论内容,星级,评论时间\n", ""),
        CLEAN.replace("评论内容,星级,评论时间", "商品评论"),
    ];
    for file in variants {
        assert_eq!(brief(&read("a.csv", file.clone())), EXPECTED, "{file}");
    }
}

#[test]
fn every_chinese_encoding_is_read() {
    let text = "评论内容,星级\n制冷很快，声音也小👍,5\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let files: [Vec<u8>; 4] = [
        format!("\u{feff}{text}").into(),
        encoding_rs::GB18030.encode(text).0.into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for file in files {
        assert_eq!(brief(&read("a.csv", file)), ["制冷很快，声音也小👍|5"]);
    }
    assert_eq!(texts("a.txt", encoding_rs::GBK.encode("很好").0), ["很好"]);
    let traditional = "這個商品的品質很好，物流也很快";
    assert_eq!(texts("a.txt", encoding_rs::BIG5.encode(traditional).0), [traditional]);
}

#[test]
fn bytes_of_another_encoding_are_refused_and_not_garbled() {
    let file = |good_rows: usize| {
        let good = format!("text\n{}", "制冷很快，好。\n".repeat(good_rows));
        [good.as_bytes(), b"\xba\xdc\xba\xc3\xff\n"].concat()
    };
    assert_refused(analyse("a.csv", file(3)), &["mixes encodings"]);
    assert_refused(analyse("a.csv", file(9000)), &["a.csv, line 9002: cannot be read as UTF-8"]);
}

#[test]
fn in_a_file_of_lines_commas_and_quotes_belong_to_the_review() {
    let lines = ["好评,物流很快", "\"神器\"果然好用,推荐", "\"一般", "[赞]不错,就是贵", "评价", "屏幕15\""];
    assert_eq!(texts("a.txt", lines.join("\n")), lines);
    for line in lines.into_iter().filter(|line| *line != "评价").chain(["质量很好,5", "内容,还不错", "666"])
    {
        assert_eq!(texts("standard input", line), [line]);
    }
    assert_eq!(texts("a.txt", "物流快,质量好\n".repeat(8)), ["物流快,质量好"; 8]);
}

#[test]
fn blank_lines_are_no_rows_but_an_empty_cell_is() {
    let reviews = read("a.txt", "很好\n\n  \n很差\n");
    assert_eq!(reviews.iter().map(|review| (review.row, review.place.line)).collect::<Vec<_>>(), [(1, 1), (2, 4)]);
    assert_eq!(texts("a.csv", "text\n\"好,\n快\"\n\"\"\n差,慢\n"), ["好,\n快", "", "差,慢"]);
    assert_eq!(brief(&read("a.csv", "text,stars\n,4\n,\n好,5\n")), ["|4", "好|5"]);
}

#[test]
fn a_broken_quote_is_reported_with_its_line() {
    let head = "text,stars\n\"好\n用\",5\n";
    for rest in ["\"很好,5\n很差,1\n", "\"很好,5\n\"很差\",1\n", "\"很好,5\n屏幕15\",1\n", "\"他说\"好\",真的\",5\n"]
    {
        assert_refused(analyse("a.csv", format!("{head}{rest}")), &["a.csv, line 4:", "quote"]);
    }
}

#[test]
fn stray_quotes_in_an_unquoted_file_merge_no_rows() {
    let file = "\"很好\t5\n\"神器\"好用\t4\n\"还行\t3\n屏幕15\"\t1\n";
    assert_eq!(brief(&read("a.tsv", file)), ["\"很好|5", "\"神器\"好用|4", "\"还行|3", "屏幕15\"|1"]);
    assert_eq!(texts("a.csv", "text,stars\n\"神器\"好用,5\n"), ["\"神器\"好用"]);
}

#[test]
fn an_unquoted_separator_stays_in_the_text() {
    let file = "text,stars,追评\n很好,5,\n快,很快,真快,4,\n慢,很慢,1,坏了\n";
    assert_eq!(brief(&read("a.csv", file)), ["很好|5", "快,很快,真快|4", "慢,很慢|+坏了|1"]);
    assert_eq!(texts("a.csv", "stars,text\n5,很好\n4,快,很快\n"), ["很好", "快,很快"]);
    assert_eq!(texts("a.txt", "很好\t5\n快\t很快\t4\n不好\t1\n"), ["很好", "快\t很快", "不好"]);
}

#[test]
fn unquoted_commas_are_mended_with_no_header_or_no_sound_row_to_go_by() {
    let reviews = ["不错,很合身", "太小了,退货,cao", "还行,", "很好", "真快,也便宜"];
    let rows = |row: &dyn Fn(&str) -> String| reviews.iter().map(|text| row(text)).collect::<String>();
    assert_eq!(texts("a.csv", rows(&|text| format!("a***1,2024-03-09,黑色,{text}\n"))), reviews);
    assert_eq!(texts("a.csv", rows(&|text| format!("{text},1\n"))), reviews);
    assert_eq!(brief(&read("a.csv", "昵称,评论内容,评分\n甲,送餐很快,味道很好,5\n")), ["送餐很快,味道很好|5"]);
    assert_eq!(texts("a.csv", "stars,text\n5,\"快,很快\"\n4,还行,备注\n"), ["快,很快", "还行"]);
}

#[test]
fn ragged_rows_keep_every_value_and_are_noted() {
    let options = ReadOptions { keep_cells: true, ..ReadOptions::default() };
    let mut reviews = open("a.csv", "标题行\ntext,stars\n很好,5\n还行\n很差,1,备注\n", &options).unwrap();
    let rows: Vec<_> = reviews.by_ref().map(Result::unwrap).collect();
    assert_eq!(brief(&rows), ["很好|5", "还行", "很差|1"]);
    assert_eq!(rows[2].cells, ["很差".into(), 1_i64.into(), "备注".into()]);
    assert_eq!(
        reviews.notes(),
        [
            "a.csv: 1 row skipped as a title (line 1)",
            "a.csv: 1 row with fewer cells than the table has columns (line 4)",
            "a.csv: 1 row with more cells than the table has columns (line 5)",
        ]
    );
}

#[test]
fn a_different_header_in_mid_file_is_refused() {
    assert_refused(analyse("a.csv", format!("{CLEAN}星级,评论内容\n5,很好\n")), &["line 4", "another header"]);
}

#[test]
fn several_files_share_one_row_count_and_one_set_of_headers() {
    let files = [
        Source::bytes("a.csv", "text,编号,价格\n很好,007,1.5\n"),
        Source::bytes("b.json", "[]"),
        Source::bytes("c.csv", "stars,text,编号\n1,666,12345678901234567890\n"),
    ];
    let options = ReadOptions { keep_cells: true, ..ReadOptions::default() };
    let mut reviews = Reviews::open(&files, &options).unwrap();
    assert_eq!(reviews.headers(), ["text", "编号", "价格", "stars"]);
    assert_eq!(reviews.columns().stars.as_deref(), Some("stars"));
    let rows: Vec<_> = reviews.by_ref().map(Result::unwrap).collect();
    assert_eq!(rows[0].cells, ["很好".into(), "007".into(), 1.5.into(), "".into()]);
    assert_eq!(rows[1].cells, ["666".into(), "12345678901234567890".into(), "".into(), 1_i64.into()]);
    assert_eq!((rows[1].row, rows[1].place.to_string().as_str()), (2, "c.csv, line 2"));
    assert_eq!(reviews.notes(), ["b.json holds no reviews"]);
    assert_eq!(Some(reviews.progress().done), reviews.progress().total);
}

#[test]
fn files_that_hold_no_table_are_named_for_what_they_are() {
    assert_refused(analyse("a.csv", "\n"), &["a.csv holds no reviews"]);
    assert_refused(analyse("a.xls", "<html><table></table></html>"), &["web page"]);
    assert_refused(analyse("a.csv", vec![0; 100]), &["not a text file"]);
    assert!(texts("a.csv", "评论内容,星级\n").is_empty());
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_whole_although_its_start_is_read_twice() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (output, mut input) = std::io::pipe().unwrap();
    let writer = std::thread::spawn(move || (0..9000).try_for_each(|row| writeln!(input, "第{row}条很好")));
    let source = Source::Path(format!("/dev/fd/{}", output.as_raw_fd()).into());
    let reviews = Reviews::open(&[source], &ReadOptions::default()).unwrap();
    assert_eq!(reviews.progress().total, None);
    assert!(reviews.map(|review| review.unwrap().text).eq((0..9000).map(|row| format!("第{row}条很好"))));
    writer.join().unwrap().unwrap();
}
