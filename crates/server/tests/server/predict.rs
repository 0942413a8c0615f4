use haoping_server::limits;
use serde_json::{Value, json};

use crate::support::*;

const TEXTS: [&str; 3] = ["制冷很快，非常满意", "用了两天就坏了", "还行吧"];

/// What the library says of `text`, in the shape of the protocol.
fn ranked(model: &haoping::Model, text: &str) -> Value {
    let mut pairs: Vec<_> = model.labels().iter().zip(model.predict(&[text]).unwrap().remove(0).scores).collect();
    pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    let shortest = |score: f32| score.to_string().parse::<f64>().unwrap();
    pairs.into_iter().map(|(label, score)| json!({"label": label, "score": shortest(score)})).collect()
}

#[test]
fn one_text_and_a_batch_get_the_librarys_scores_best_first() {
    let (site, model) = (Site::start(), model());
    let expected = TEXTS.map(|text| ranked(&model, text));
    for path in ["/predict", "/"] {
        assert_eq!(site.post(path, json!({"inputs": TEXTS[0]})).json(), expected[0]);
        assert_eq!(site.post(path, json!({"inputs": [TEXTS[1]]})).json(), expected[1]);
        assert_eq!(site.post(path, json!({"inputs": TEXTS.map(|text| [text])})).json(), json!(expected));
    }
    let from_the_hubs_client = site.post("/", json!({"inputs": TEXTS[0], "parameters": {"top_k": 1}}));
    assert_eq!(from_the_hubs_client.json(), json!([[expected[0][0]]]));
    let raw = site.post("/predict", json!({"inputs": TEXTS[2], "raw_scores": true})).json();
    assert!((raw[1]["score"].as_f64().unwrap().exp() - expected[2][1]["score"].as_f64().unwrap()).abs() < 1e-6);
}

#[test]
fn clients_at_the_same_time_each_get_their_own_scores() {
    let (site, model) = (Site::start(), model());
    let texts: Vec<_> = (1..=40).map(|count| TEXTS[count % 3].repeat(count)).collect();
    let send = |text| site.open("POST /predict", &[], json!({"inputs": text}).to_string().as_bytes());
    let waiting: Vec<_> = texts.iter().map(send).collect();
    for (text, stream) in texts.iter().zip(waiting) {
        assert_eq!(Reply::read(stream).json(), ranked(&model, text));
    }
}

#[test]
fn a_pair_is_refused_with_the_way_to_write_a_batch() {
    let site = Site::start();
    for inputs in [json!(["好", "差"]), json!(["好", "差", "中"]), json!([["好"], ["好", "差"]])] {
        let message = site.post("/predict", json!({"inputs": inputs})).refusal(422, "Validation");
        assert!(message.contains(r#"{"inputs": [["a"], ["b"]]}"#), "{message}");
    }
}

#[test]
fn a_text_without_scores_is_refused_alone_and_keeps_its_place_in_a_batch() {
    let site = Site::start();
    for inputs in [json!(""), json!(" "), json!([]), json!([[]])] {
        site.post("/predict", json!({"inputs": inputs})).refusal(400, "Empty");
    }
    let placeholder = "此用户未填写评价内容";
    assert!(site.post("/predict", json!({"inputs": placeholder})).refusal(422, "Validation").contains("placeholder"));
    let batch = site.post("/predict", json!({"inputs": [[""], [TEXTS[0]], [placeholder]]}));
    assert_eq!(batch.json(), json!([[], ranked(&model(), TEXTS[0]), []]));
}

#[test]
fn an_overlong_text_is_cut_only_on_request() {
    let (site, model) = (Site::start(), model());
    let padding = " ".repeat(haoping_text::MAX_CHARS);
    let text = [TEXTS[0], &padding, TEXTS[1]].concat();
    assert!(site.post("/predict", json!({"inputs": text})).refusal(422, "Validation").contains("truncate"));
    for (direction, kept) in [("Right", TEXTS[0]), ("Left", TEXTS[1])] {
        let cut = site.post("/predict", json!({"inputs": text, "truncate": true, "truncation_direction": direction}));
        assert_eq!(cut.json(), ranked(&model, kept));
    }
}

#[test]
fn a_malformed_body_gets_an_example_and_a_byte_order_mark_is_no_fault() {
    let site = Site::start();
    let deep = format!(r#"{{"inputs": {}"#, "[".repeat(10_000));
    let bodies: [&[u8]; 6] = [b"", b"{", b"{}", br#"{"inputs": 5}"#, b"{\"inputs\": \"\xba\xc3\"}", deep.as_bytes()];
    for body in bodies {
        assert!(site.send("POST /predict", &[], body).refusal(422, "Validation").contains(r#"{"inputs": "#));
    }
    assert_eq!(site.send("POST /predict", &[], "\u{feff}{\"inputs\": \"好\"}".as_bytes()).status, 200);
    site.get("/predict").refusal(405, "WrongMethod");
    site.get("/embed").refusal(404, "NotFound");
}

#[test]
fn info_names_the_labels_and_metrics_count_the_requests() {
    let site = Site::start();
    assert_eq!(site.get("/health").status, 200);
    let info = site.get("/info").json();
    for (id, label) in model().labels().iter().enumerate() {
        assert_eq!(info["model_type"]["classifier"]["id2label"][id.to_string()], *label);
        assert_eq!(info["model_type"]["classifier"]["label2id"][label], id);
    }
    assert_eq!(info["max_client_batch_size"], limits::TEXTS);

    site.post("/predict", json!({"inputs": [["好"], ["差"]]}));
    site.post("/predict", json!({"inputs": ["好", "差"]}));
    let metrics = site.get("/metrics").body;
    let counts = ["te_request_count_total 2", "te_request_success_total 1", "te_queue_size 0"];
    for line in counts.into_iter().chain([r#"te_request_failure_total{status="422"} 1"#, "te_batch_next_size_sum 2.0"])
    {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
}
