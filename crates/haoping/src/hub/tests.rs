use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;

use super::*;

const NAME: &str = "some-owner/tiny";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const MODERN: &[&str] =
    &["config.json", "tokenizer_config.json", "tokenizer.json", "vocab.txt", "model.safetensors", "pytorch_model.bin"];

/// A server on the loopback interface that keeps the head of each request.
struct Mock {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
    cache: TempDir,
}

impl Mock {
    fn start(respond: impl Fn(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                log.lock().unwrap().push(head.clone());
                // The client may hang up once it has the headers.
                let _ = stream.write_all(respond(&head).as_bytes());
            }
        });
        let cache = TempDir::new().unwrap();
        Self { url, requests, cache }
    }

    fn hub(&self) -> Hub {
        Hub {
            endpoint: self.url.clone(),
            token: None,
            offline: false,
            cache: self.cache.path().to_owned(),
            proxy: None,
        }
    }

    fn locate(&self, name: &str) -> Result<PathBuf, HubError> {
        self.hub().locate(name, &|_| {})
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn snapshot(&self) -> PathBuf {
        self.cache.path().join("models--some-owner--tiny/snapshots").join(COMMIT)
    }
}

fn response(status: u16, header: &str, body: &str) -> String {
    let length = body.len();
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{header}\r\ncontent-length: {length}\r\n\r\n{body}")
}

fn commit_header() -> String {
    format!("x-repo-commit: {COMMIT}")
}

fn path_of(request: &str) -> &str {
    request.split(' ').nth(1).unwrap()
}

fn contents(file: &str) -> String {
    format!("all the bytes of {file}")
}

/// Answers as a hub would for a model with these files.
fn serve(files: &[&str], header: &str, request: &str) -> String {
    let file = path_of(request).rsplit('/').next().unwrap();
    let range = request.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
    match range {
        _ if !files.contains(&file) => response(404, header, ""),
        Some(offset) => response(206, header, &contents(file)[offset.parse().unwrap()..]),
        None => response(200, header, &contents(file)),
    }
}

fn hub_with(files: &'static [&str]) -> Mock {
    Mock::start(|request| match request.starts_with("HEAD") {
        true => serve(files, &commit_header(), request),
        false => serve(files, "server: mirror", request),
    })
}

#[track_caller]
fn assert_holds(folder: &Path, files: &[&str]) {
    assert_eq!(fs::read_dir(folder).unwrap().count(), files.len());
    for file in files {
        assert_eq!(fs::read_to_string(folder.join(file)).unwrap(), contents(file));
    }
}

const PREFERRED: &[&str] = &["config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"];

#[test]
fn a_model_is_downloaded_once_into_the_standard_layout() {
    let mock = hub_with(MODERN);
    let last = RefCell::new(None);
    let progress = |d: &Download| *last.borrow_mut() = Some((d.file.to_owned(), d.done, d.total));
    let folder = mock.hub().locate(NAME, &progress).unwrap();
    assert_eq!(folder, mock.snapshot());
    assert_holds(&folder, PREFERRED);
    assert_eq!(fs::read_to_string(folder.join("../../refs/main")).unwrap(), COMMIT);
    assert_eq!(last.take(), Some(("model.safetensors".to_owned(), 34, Some(34))));
    mock.take_requests();
    assert_eq!(mock.locate(NAME).unwrap(), folder);
    assert_eq!(Hub { offline: true, ..mock.hub() }.locate(NAME, &|_| {}).unwrap(), folder);
    assert!(mock.take_requests().is_empty());
}

#[test]
fn older_formats_stand_in_for_missing_ones() {
    let files = &["config.json", "vocab.txt", "pytorch_model.bin"];
    assert_holds(&hub_with(files).locate(NAME).unwrap(), files);
}

#[test]
fn a_model_without_weights_is_an_error_that_names_them() {
    let error = hub_with(&["config.json", "vocab.txt"]).locate(NAME).unwrap_err().to_string();
    assert!(error.contains("neither model.safetensors nor pytorch_model.bin"), "{error}");
}

#[test]
fn paths_and_offline_mode_never_reach_the_network() {
    let mock = hub_with(MODERN);
    assert_eq!(mock.locate("src").unwrap(), Path::new("src"));
    assert!(matches!(mock.locate("Cargo.toml"), Err(HubError::NotAFolder(_))));
    for path in ["ebla", "./a", "../a", "/a", "~/a", "a/b/c", "a/", "a/..", r"C:\a", "模型/a", "src/a", ""] {
        assert!(matches!(mock.locate(path), Err(HubError::NoFolder(_))), "{path}");
    }
    let offline = Hub { offline: true, ..mock.hub() };
    for name in [NAME, "bert-base-chinese"] {
        assert!(matches!(offline.locate(name, &|_| {}), Err(HubError::Offline { .. })));
    }
    assert!(mock.take_requests().is_empty());
}

#[test]
fn a_broken_download_leaves_nothing_whole_and_is_taken_up_again() {
    for honours_ranges in [true, false] {
        let broke = AtomicBool::new(false);
        let mock = Mock::start(move |request| {
            let heard = if honours_ranges { request } else { request.lines().next().unwrap() };
            let mut answer = serve(MODERN, &commit_header(), heard);
            if request.contains("safetensors") && !broke.swap(true, Ordering::Relaxed) {
                answer.truncate(answer.len() - 10);
            }
            answer
        });
        let error = mock.locate(NAME).unwrap_err().to_string();
        assert!(error.contains("model.safetensors broke off after 24 bytes"), "{error}");
        assert_holds(&mock.snapshot(), &PREFERRED[..3]);
        assert_holds(&mock.locate(NAME).unwrap(), PREFERRED);
        assert!(mock.take_requests().last().unwrap().contains("range: bytes=23-"));
    }
}

#[test]
fn two_downloads_at_once_both_get_whole_files() {
    let mock = hub_with(MODERN);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_holds(&mock.locate(NAME).unwrap(), PREFERRED));
        }
    });
}

#[test]
fn redirects_are_followed_and_only_the_hub_gets_the_token() {
    let cdn = Mock::start(|request| serve(MODERN, "server: cdn", request));
    let cdn_url = cdn.url.clone();
    let mock = Mock::start(move |request| match path_of(request).strip_prefix("/moved") {
        Some(path) => response(302, &format!("{}\r\nlocation: {cdn_url}{path}", commit_header()), ""),
        None => response(307, &format!("location: /moved{}", path_of(request)), ""),
    });
    let hub = Hub { token: Some("secret".to_owned()), ..mock.hub() };
    assert_holds(&hub.locate(NAME, &|_| {}).unwrap(), PREFERRED);
    assert!(mock.take_requests().iter().all(|request| request.contains("Bearer secret")));
    assert!(!cdn.take_requests().concat().contains("secret"));
}

#[test]
fn a_proxy_is_asked_in_place_of_the_hub() {
    let (mock, proxy) = (hub_with(MODERN), Mock::start(|_| response(502, "server: proxy", "")));
    let hub = Hub { proxy: Some(Proxy::new(&proxy.url).unwrap()), ..mock.hub() };
    let error = hub.locate(NAME, &|_| {}).unwrap_err().to_string();
    assert!(error.contains("502"), "{error}");
    assert!(mock.take_requests().is_empty());
}

#[test]
fn a_failure_names_its_cause_and_the_ways_round_it() {
    for (answer, cause) in [
        (response(403, "server: hub", ""), "403 Forbidden"),
        (response(404, "server: hub", ""), "no model of that name"),
        (response(503, "server: hub", ""), "503 Service Unavailable"),
        (response(302, "location: /again", ""), "redirected too many times"),
        (response(200, "server: wifi", "<html>Log in"), "not a model hub"),
        (response(200, "x-repo-commit: ../..", "{}"), "not a model hub"),
    ] {
        let mock = Mock::start(move |_| answer.clone());
        let error = mock.locate(NAME).unwrap_err().to_string();
        for part in [NAME, &mock.url, cause, "HF_ENDPOINT=https://hf-mirror.com", "folder"] {
            assert!(error.contains(part), "{error}");
        }
        assert_holds(mock.cache.path(), &[]);
    }
}

#[test]
fn settings_come_from_the_usual_variables() {
    let hub = |variables: &[(&str, &str)]| {
        let variable = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned());
        Hub::from_variables(&variable, None)
    };
    let home = std::env::home_dir().unwrap_or_default();
    let unset = hub(&[("HF_HOME", ""), ("HF_HUB_OFFLINE", "0")]);
    assert_eq!((unset.cache, unset.offline), (home.join(".cache/huggingface/hub"), false));
    assert_eq!(hub(&[("HF_HOME", "~/hf")]).cache, home.join("hf/hub"));
    assert_eq!(hub(&[("HF_HOME", "a"), ("HF_HUB_CACHE", "b")]).cache, Path::new("b"));
    assert_eq!(hub(&[("HF_ENDPOINT", "https://m.example/")]).endpoint, "https://m.example");
    assert_eq!(hub(&[("HF_TOKEN", "t\n")]).token.as_deref(), Some("t"));
    assert!(hub(&[("HF_HUB_OFFLINE", "True")]).offline);
}
