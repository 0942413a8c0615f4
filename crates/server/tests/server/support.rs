use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::num::NonZeroUsize;
use std::time::Duration;

use haoping::{LoadOptions, Model, Runtime, Terms};
use haoping_server::{Config, Listener, Server};
use serde_json::Value;
use tempfile::TempDir;

pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/reviews.csv");
pub const SMALL_FILE: &str =
    "评论内容,星级\n制冷很快，非常满意,5\n用了两天就坏了，客服不理人,1\n此用户未填写评价内容,5\n";
pub const FORM: &str = "Content-Type: multipart/form-data; boundary=cut";
/// Turns a server that never answers into a failure.
pub const PATIENCE: Duration = Duration::from_secs(300);

const TERMS: &str = r#"
[aspects.link]
name = "连接"
terms = ["蓝牙"]

[issues.no-link]
aspect = "link"
name = "无法连接"
terms = ["连不上"]
"#;

pub fn model() -> Model {
    let runtime = Runtime { threads: NonZeroUsize::new(1), ..Runtime::default() };
    let terms = Some(Terms::parse(TERMS).unwrap());
    Model::builtin(&LoadOptions { runtime, terms, ..LoadOptions::default() }).unwrap()
}

pub struct Site {
    pub server: Server,
    pub scratch: TempDir,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Site {
    pub fn start() -> Self {
        Self::with(Config { timeout: PATIENCE, ..Config::default() })
    }

    pub fn with(config: Config) -> Self {
        let scratch = TempDir::new().unwrap();
        let listener = Listener::bind(Config { port: 0, scratch: scratch.path().into(), ..config }).unwrap();
        Self { server: listener.start([model(), model()]).unwrap(), scratch }
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.server.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// In HTTP/1.0, whose answers end when the connection does. `request` is a method and a path.
    pub fn open(&self, request: &str, headers: &[&str], body: &[u8]) -> TcpStream {
        let mut stream = self.connect();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        write!(stream, "{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(body).unwrap();
        stream
    }

    pub fn send(&self, request: &str, headers: &[&str], body: &[u8]) -> Reply {
        Reply::read(self.open(request, headers, body))
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], b"")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(&format!("POST {path}"), &[], body.to_string().as_bytes())
    }

    pub fn upload(&self, files: &[(&str, &str)], options: &[(&str, &str)]) -> Reply {
        self.send("POST /v1/report", &[FORM], &form(files, options))
    }
}

impl Reply {
    pub fn read(stream: impl Read) -> Self {
        let text = io::read_to_string(stream).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect(&text);
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    /// The body, or the last of its lines.
    pub fn json(&self) -> Value {
        serde_json::from_str(self.body.lines().last().unwrap()).expect(&self.body)
    }

    /// The message of a reply that must be this refusal.
    #[track_caller]
    pub fn refusal(&self, status: u16, error_type: &str) -> String {
        assert_eq!((self.status, self.json()["error_type"].as_str()), (status, Some(error_type)), "{}", self.body);
        self.json()["error"].as_str().unwrap().into()
    }
}

pub fn form(files: &[(&str, &str)], options: &[(&str, &str)]) -> Vec<u8> {
    let files = files.iter().map(|(name, content)| (format!("file\"; filename=\"{name}"), content));
    let parts = files.chain(options.iter().map(|(name, value)| (name.to_string(), value)));
    let part = |(name, value)| format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n");
    (parts.map(part).collect::<String>() + "--cut--\r\n").into()
}

/// Far more rows than a test waits for.
pub fn huge_file() -> String {
    let row = |number| format!("第{number}天，{}\n", "制冷很快但是噪音太大".repeat(10));
    "评论内容\n".to_owned() + &(0..20_000).map(row).collect::<String>()
}
