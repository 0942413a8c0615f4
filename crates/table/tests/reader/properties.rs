//! Seeded random files.

use haoping_table::{Cell, Error, ReadOptions, WorkbookWriter};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::sheets::{XLS, parquet, xlsx};
use crate::{analyse, brief, read, read_with};

const SEEDS: u64 = 300;
const PIECES: [&str; 22] = [
    "很好",
    "太差了",
    "物流",
    "，",
    ",",
    ";",
    "\t",
    "|",
    "\"",
    "\"\"",
    "\n",
    "\r\n",
    " ",
    "👍",
    "𠮷",
    "=1+1",
    "\\",
    "{",
    "]",
    "abc",
    "5",
    "<b>&amp;",
];

fn text(random: &mut ChaCha8Rng) -> String {
    let mut pieces =
        |count| (0..random.random_range(0..count)).map(|_| *PIECES.choose(random).unwrap()).collect::<String>();
    format!("{}不错{}", pieces(3), pieces(6))
}

/// Rows of text, stars and date.
fn table(random: &mut ChaCha8Rng) -> Vec<[String; 3]> {
    let rows = random.random_range(1..12);
    let row = |_| {
        let date = format!("2024-{:02}-{:02}", random.random_range(1..=12), random.random_range(1..=28));
        [text(random), random.random_range(1..=5).to_string(), date]
    };
    (0..rows).map(row).collect()
}

fn expected(rows: &[[String; 3]]) -> Vec<String> {
    rows.iter().map(|row| row.join("|")).collect()
}

const HEADER: [&str; 3] = ["评论内容", "星级", "评论时间"];

fn csv(rows: &[[String; 3]], random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut order = [0, 1, 2];
    order.shuffle(random);
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .delimiter(*b",;\t|".choose(random).unwrap())
        .terminator(*[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')].choose(random).unwrap())
        .quote_style(*[csv::QuoteStyle::Necessary, csv::QuoteStyle::Always].choose(random).unwrap())
        .from_writer(Vec::new());
    if random.random_bool(0.3) {
        writer.write_record(["三月导出的数据"]).unwrap();
    }
    for (index, row) in rows.iter().enumerate() {
        if index == 0 || random.random_bool(0.1) {
            writer.write_record(order.map(|column| HEADER[column])).unwrap();
        }
        if random.random_bool(0.1) {
            writer.write_record(["", "", ""]).unwrap();
        }
        writer.write_record(order.map(|column| &row[column])).unwrap();
    }
    let file = String::from_utf8(writer.into_inner().unwrap()).unwrap();
    match random.random_range(0..3) {
        0 => file.into(),
        1 => encoding_rs::GB18030.encode(&file).0.into(),
        _ => format!("\u{feff}{file}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    }
}

fn json(rows: &[[String; 3]], random: &mut ChaCha8Rng) -> Vec<u8> {
    let records = rows.iter().map(|[text, stars, date]| json!({"text": text, "stars": stars, "date": date}));
    match random.random_range(0..3) {
        0 => records.map(|record| format!("{record}\n")).collect::<String>().into(),
        1 => format!("{:#}", json!(records.collect::<Vec<_>>())).into(),
        _ => format!("cb({});", json!({"comments": records.collect::<Vec<_>>()})).into(),
    }
}

#[test]
fn any_table_comes_back_from_any_dialect_and_encoding() {
    for seed in 0..SEEDS {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let rows = table(random);
        for file in [csv(&rows, random), json(&rows, random)] {
            let reviews = analyse("a", file).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(brief(&reviews), expected(&rows), "seed {seed}");
        }
    }
}

#[test]
fn a_long_file_is_read_whole_across_buffers() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let rows: Vec<_> = (0..500).flat_map(|_| table(random)).collect();
    for _ in 0..3 {
        for file in [csv(&rows, random), json(&rows, random)] {
            assert_eq!(brief(&read("a", file)), expected(&rows));
        }
    }
}

#[test]
fn any_table_comes_back_from_a_written_workbook() {
    let options = ReadOptions { keep_cells: true, ..ReadOptions::default() };
    for seed in 0..20 {
        let rows = table(&mut ChaCha8Rng::seed_from_u64(seed));
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(Cell::from).to_vec()).collect();
        let mut writer = WorkbookWriter::new(Vec::new(), "评论", &HEADER, &[""; 0]).unwrap();
        rows.iter().for_each(|row| writer.write_row(row, &[]).unwrap());
        let reviews = read_with("a.xlsx", writer.finish().unwrap(), &options).unwrap();
        assert_eq!(reviews.into_iter().map(|review| review.cells).collect::<Vec<_>>(), rows, "seed {seed}");
    }
}

#[test]
fn text_and_follow_up_lie_at_their_offsets_in_the_cell() {
    for seed in 0..SEEDS {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (first, second) = (text(random) + "。", text(random));
        let cell = format!("{first} {}天后追评：{second}", random.random_range(1..200));
        let review = read("a.json", json!([cell]).to_string()).remove(0);
        assert_eq!(review.text, first, "seed {seed}");
        assert_eq!(review.follow_up.as_deref(), Some(second.trim_start()), "seed {seed}");
        assert_eq!(review.follow_up, Some(cell.chars().skip(review.follow_up_start).collect()));
    }
}

#[test]
fn damage_to_a_text_file_gives_rows_or_a_message_and_never_a_panic() {
    for seed in 0..SEEDS {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let rows = table(random);
        for mut file in [csv(&rows, random), json(&rows, random)] {
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..file.len());
                let end = (at + random.random_range(0..9)).min(file.len() - 1);
                file.splice(at..end.max(at), PIECES.choose(random).unwrap().bytes());
            }
            // A panic inside a scan would come back as one of these.
            let outcome = analyse("a", file);
            assert!(!matches!(outcome, Err(Error::Damaged { .. } | Error::Read { .. })), "seed {seed}");
        }
    }
}

#[test]
fn damage_to_a_binary_file_gives_its_few_rows_or_a_message_that_names_it() {
    for whole in [xlsx(), XLS.to_vec(), parquet()] {
        for seed in 0..SEEDS / 10 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let mut file = whole.clone();
            let at = random.random_range(4..file.len());
            file[at] ^= 1 << random.random_range(0..8);
            match analyse("a", file) {
                Ok(reviews) => assert!(reviews.len() <= 4, "seed {seed}"),
                Err(error) => assert!(error.to_string().starts_with('a'), "seed {seed}: {error}"),
            }
        }
    }
}
