use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::time::Duration;

use haoping_server::{Access, Config, limits};
use serde_json::json;

use crate::support::*;

const REQUEST: &[u8] = r#"{"inputs": "好"}"#.as_bytes();

#[test]
fn on_loopback_other_sites_are_refused() {
    let site = Site::with(Config { allowed_hosts: vec!["Reviews.test".into()], ..Config::default() });
    let ours: [&[&str]; 5] = [
        &["Host: 127.0.0.1:8080", "Origin: http://127.0.0.1:8080"],
        &["Host: LOCALHOST:9"],
        &["Host: [::1]:8080"],
        &["Host: reviews.test", "Origin: https://reviews.test"],
        &["Host: 127.0.0.1:8080", "Origin: https://reviews.test"],
    ];
    for headers in ours {
        assert_eq!(site.send("POST /predict", headers, REQUEST).status, 200, "{headers:?}");
    }
    let foreign: [&[&str]; 6] = [
        &["Host: other.test:8080", "Origin: http://other.test:8080"],
        &["Host: localhost.other.test"],
        &["Host: 127.0.0.1.other.test"],
        &["Host: localhost:8080", "Origin: http://other.test"],
        &["Host: localhost:8080", "Origin: http://localhost:3000"],
        &["Host: localhost:8080", "Origin: null"],
    ];
    for headers in foreign {
        site.send("POST /predict", headers, REQUEST).refusal(403, "Forbidden");
        site.send("GET /", headers, b"").refusal(403, "Forbidden");
    }
}

#[test]
fn a_key_guards_all_but_the_page_the_description_and_health() {
    let site = Site::with(Config { access: Access::Key("sesame".into()), ..Config::default() });
    for request in ["POST /", "POST /predict", "POST /v1/analyze", "POST /v1/report", "GET /info", "GET /metrics"] {
        for headers in [&[][..], &["Authorization: Bearer sesam"], &["Authorization: Basic sesame"]] {
            site.send(request, headers, REQUEST).refusal(401, "Unauthorized");
        }
    }
    assert_eq!(site.send("POST /predict", &["Authorization: bearer sesame"], REQUEST).status, 200);
    assert_eq!(["/", "/page.js", "/page.css", "/health", "/openapi.json"].map(|path| site.get(path).status), [200; 5]);
}

#[test]
fn what_is_past_a_limit_is_refused_with_the_limit() {
    let site = Site::start();
    let blanks = |count| json!({"texts": vec![""; count]});
    assert_eq!(site.post("/v1/analyze", blanks(limits::TEXTS)).status, 200);
    assert!(site.post("/v1/analyze", blanks(limits::TEXTS + 1)).refusal(413, "TooLarge").contains("1024"));
    let long = json!({"texts": ["好".repeat(limits::EXPLAINED_CHARS), "好"], "explain": true});
    assert!(site.post("/v1/analyze", long).refusal(413, "TooLarge").contains("32767"));

    let mut body = REQUEST.to_vec();
    body.resize(limits::BODY_BYTES, b' ');
    assert_eq!(site.send("POST /predict", &[], &body).status, 200);
    // A client that sends all of its body before it reads still gets the refusal.
    body.resize(8 * limits::BODY_BYTES, b' ');
    assert!(site.send("POST /predict", &[], &body).refusal(413, "TooLarge").contains("2 MB"));

    let mut unannounced = site.connect();
    write!(unannounced, "POST /predict HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n", body.len()).unwrap();
    unannounced.write_all(&body).unwrap();
    Reply::read(unannounced).refusal(413, "TooLarge");

    let mut unsent = site.connect();
    let length = limits::UPLOAD_BYTES + 1;
    write!(unsent, "POST /v1/report HTTP/1.1\r\n{FORM}\r\nContent-Length: {length}\r\n\r\n").unwrap();
    assert!(Reply::read(unsent).refusal(413, "TooLarge").contains("100 MB"));
}

#[test]
fn slow_clients_are_dropped() {
    let site = Site::with(Config { timeout: Duration::from_millis(300), ..Config::default() });
    let begin = |start: &str| {
        let mut stream = site.connect();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let unfinished = |path| begin(&format!("POST {path} HTTP/1.1\r\n{FORM}\r\nContent-Length: 99999\r\n\r\n-"));
    for mut stream in ["", "POST /predict HTTP/1.1\r\nHost: local"].map(begin) {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    for stream in ["/predict", "/v1/report"].map(unfinished) {
        Reply::read(stream).refusal(408, "Timeout");
    }

    let dripping = unfinished("/predict");
    let mut writer = dripping.try_clone().unwrap();
    std::thread::spawn(move || {
        while writer.write_all(b" ").is_ok() {
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    Reply::read(dripping).refusal(408, "Timeout");
}

#[test]
fn a_flood_of_long_explanations_gets_429s_and_holds_up_no_small_request() {
    let site = Site::with(Config { queue: NonZeroUsize::MIN, ..Config::default() });
    let body = json!({"texts": ["制冷很快，但是噪音太大。".repeat(40)], "explain": true}).to_string();
    let flood: Vec<_> = (0..40).map(|_| site.open("POST /v1/analyze", &[], body.as_bytes())).collect();
    assert_eq!(site.send("POST /predict", &[], REQUEST).status, 200);
    let (served, refused): (Vec<_>, Vec<_>) = flood.into_iter().map(Reply::read).partition(|reply| reply.status == 200);
    assert!(!served.is_empty() && !refused.is_empty());
    for reply in refused {
        reply.refusal(429, "Overloaded");
        assert!(reply.head.contains("retry-after: 1"));
    }
}
