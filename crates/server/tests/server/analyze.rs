use haoping::{Alert, AlertKind};
use serde_json::{Value, json};

use crate::support::*;

const REVIEW: &str = "😀蓝牙太差了老是连不上，还漏电，我要打12315投诉";

/// Whether `value` has the types and required keys of `schema`, and no key that the schema lacks.
fn fits(value: &Value, schema: &Value, api: &Value) -> bool {
    let fits = |value, schema| fits(value, schema, api);
    if let Some(reference) = schema["$ref"].as_str() {
        return fits(value, api.pointer(&reference[1..]).unwrap());
    } else if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().any(|choice| fits(value, choice));
    } else if let Some(choices) = schema["enum"].as_array() {
        return choices.contains(value);
    }
    let allows =
        |name: &str| schema["type"] == name || schema["type"].as_array().is_some_and(|all| all.contains(&name.into()));
    match value {
        Value::Null => allows("null"),
        Value::Bool(_) => allows("boolean"),
        Value::Number(number) => allows("number") || (number.is_u64() && allows("integer")),
        Value::String(_) => allows("string"),
        Value::Array(items) => allows("array") && items.iter().all(|item| fits(item, &schema["items"])),
        Value::Object(fields) => {
            let of_field = |key| schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            let mut required = schema["required"].as_array().into_iter().flatten();
            required.all(|key| fields.contains_key(key.as_str().unwrap()))
                && fields.iter().all(|(key, field)| fits(field, of_field(key)))
        }
    }
}

#[test]
fn every_text_gets_a_result_whose_offsets_count_code_points() {
    let site = Site::start();
    let answer =
        site.post("/v1/analyze", json!({"texts": [REVIEW, null, "此用户未填写评价内容"], "explain": true})).json();
    let results = answer["results"].as_array().unwrap();
    assert_eq!(results.iter().map(|result| &result["status"]).collect::<Vec<_>>(), ["ok", "empty", "placeholder"]);
    for key in ["aspects", "explanation"] {
        let spans = results[0][key].as_array().unwrap();
        assert!(!spans.is_empty(), "no {key} in {answer}");
        for span in spans {
            let [start, end] = ["start", "end"].map(|side| span[side].as_u64().unwrap() as usize);
            assert_eq!(span["text"], REVIEW.chars().take(end).skip(start).collect::<String>());
        }
    }
    assert_eq!(site.post("/v1/analyze", json!({"texts": [REVIEW]})).json()["results"][0].get("explanation"), None);
    site.post("/v1/analyze", json!({"texts": []})).refusal(400, "Empty");
    assert!(site.post("/v1/analyze", json!({"text": REVIEW})).refusal(422, "Validation").contains("texts"));
}

#[test]
fn the_examples_in_the_description_get_answers_that_fit_it() {
    let site = Site::start();
    let api = site.get("/openapi.json").json();
    let check = |path: &str, status: &str, request: Value| {
        let schema = &api["paths"][path]["post"]["responses"][status]["content"]["application/json"]["schema"];
        let answer = site.post(path, request).json();
        assert!(fits(&answer, schema, &api), "{answer}");
        assert!(!fits(&json!({"stray": 1}), schema, &api));
    };
    let example = |name: &str| api["components"]["schemas"][name]["examples"][0].clone();
    check("/predict", "200", example("PredictRequest"));
    check("/v1/analyze", "200", example("AnalyzeRequest"));
    check("/v1/analyze", "200", json!({"texts": [REVIEW, ""], "explain": true}));
    check("/v1/analyze", "4XX", json!({}));
    for kind in [AlertKind::Danger, AlertKind::Legal] {
        let alert = json!(Alert { kind, start: 0, end: 2, text: "漏电".into() });
        assert!(fits(&alert, &api["components"]["schemas"]["Alert"], &api));
    }
}
