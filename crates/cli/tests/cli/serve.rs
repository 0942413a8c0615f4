use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStderr, Stdio};

use serde_json::{Value, json};

use crate::support::*;

struct Serving {
    child: Child,
    log: BufReader<ChildStderr>,
    address: String,
}

impl Serving {
    fn start() -> Self {
        let mut command = haoping(Path::new("."), &["serve", "--port", "0"]);
        let mut child = command.env("HAOPING_API_KEY", "sesame").stderr(Stdio::piped()).spawn().unwrap();
        let mut serving = Self { log: BufReader::new(child.stderr.take().unwrap()), child, address: String::new() };
        let line = serving.next_log_line();
        serving.address = line.split([' ', '/']).find(|word| word.starts_with("127.0.0.1:")).expect(&line).into();
        serving
    }

    fn next_log_line(&mut self) -> String {
        (&mut self.log).lines().next().unwrap().unwrap()
    }

    /// Sends the head of a request for `body`, and waits until the server asks for the rest.
    fn begin(&self, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let headers = "Authorization: Bearer sesame\r\nConnection: close\r\nExpect: 100-continue";
        write!(stream, "POST /v1/analyze HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        let mut go_on = *b"HTTP/1.1 100 Continue\r\n\r\n";
        stream.read_exact(&mut go_on).unwrap();
        assert!(go_on.starts_with(b"HTTP/1.1 100"));
        stream
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn finish(mut stream: TcpStream, body: &str) -> Value {
    stream.write_all(body.as_bytes()).unwrap();
    serde_json::from_str(std::io::read_to_string(stream).unwrap().split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn results_equal_those_of_predict() {
    let texts = ["物流很快，但是安装师傅乱收费", "😀漏电了，我要打12315", "此用户未填写评价内容", ""];
    let mut args = vec!["predict", "--format", "jsonl", "--explain"];
    args.extend(texts.iter().flat_map(|text| ["--text", text]));
    let without_row = |line| {
        let mut result: Value = serde_json::from_str(line).unwrap();
        result.as_object_mut().unwrap().remove("row");
        result
    };
    let printed = stdout(Path::new("."), &args);
    let expected: Vec<_> = printed.lines().map(without_row).collect();

    let (serving, body) = (Serving::start(), json!({"texts": texts, "explain": true}).to_string());
    assert_eq!(finish(serving.begin(&body), &body), json!({"results": expected}));
}

#[cfg(unix)]
#[test]
fn sigterm_finishes_the_request_in_flight_and_no_review_is_logged() {
    let mut serving = Serving::start();
    let (good, bad) = (r#"{"texts": ["制冷很快"]}"#, r#"{"texts": "制冷很快"}"#);
    assert_eq!(finish(serving.begin(bad), bad)["error_type"], "Validation");
    let (in_flight, _idle) = (serving.begin(good), TcpStream::connect(&serving.address).unwrap());
    let kill = format!("kill -TERM {}", serving.child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(serving.next_log_line().starts_with("finishing"));
    assert_eq!(finish(in_flight, good)["results"][0]["status"], "ok");
    assert!(serving.child.wait().unwrap().success());
    assert_eq!(std::io::read_to_string(&mut serving.log).unwrap(), "");
}

#[test]
fn a_blank_key_is_wrong_usage_and_a_taken_port_is_named() {
    assert!(failure(Path::new("."), &["serve", "--port", "0", "--api-key", ""], 2).contains("API key"));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert!(failure(Path::new("."), &["serve", "--port", &port], 1).contains(&port));
}
