//! Finds a checkpoint's folder, downloading it into the standard Hugging Face cache if need be.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

const CONFIG: &str = "config.json";
/// It is fetched before the files below, so a folder that has those has this too, if it exists.
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
/// One file of each pair is needed, the first if there is a choice.
const ALTERNATIVES: [[&str; 2]; 2] = [["tokenizer.json", "vocab.txt"], ["model.safetensors", "pytorch_model.bin"]];

const ADVICE: &str = "To use a mirror, set HF_ENDPOINT=https://hf-mirror.com. Or download the model \
    another way, and give its folder in place of its name.";

/// How far one file has come, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    pub file: &'a str,
    pub done: u64,
    pub total: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("there is no folder {0}; give a model's folder, or a hub name such as google-bert/bert-base-chinese")]
    NoFolder(String),
    #[error("{0} is a file; give the folder that holds the model")]
    NotAFolder(String),
    #[error("{name} is not in {}, and HF_HUB_OFFLINE forbids downloads; unset it, or give the model's folder", cache.display())]
    Offline { name: String, cache: PathBuf },
    #[error("could not download {name} from {endpoint}: {cause}. {ADVICE}")]
    Download { name: String, endpoint: String, cause: String },
    #[error("{name} has neither {} nor {}; use a BERT or ERNIE model with PyTorch weights", files[0], files[1])]
    Lacks { name: String, files: [&'static str; 2] },
    #[error("could not write {}: {cause}; set HF_HOME to a writable folder with room for the model", path.display())]
    Cache { path: PathBuf, cause: io::Error },
}

/// The folder that holds a model's configuration, vocabulary and weights.
///
/// A folder that exists is returned as it is, and a model in the cache is used with no network.
/// Otherwise `progress` hears of each download, which goes on from where any earlier one stopped.
pub fn locate(name_or_folder: &str, progress: &dyn Fn(&Download)) -> Result<PathBuf, HubError> {
    let hub = Hub::from_variables(&|name| std::env::var(name).ok(), Proxy::try_from_env());
    hub.locate(name_or_folder, progress)
}

/// Whether `name`, which is no folder, is meant for the hub and is not a mistyped path.
fn is_hub_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match name.split_once('/') {
        Some((owner, model)) => is_part(owner) && is_part(model) && !Path::new(owner).is_dir(),
        // Google's models are still known by their old names, which have no owner.
        None => is_part(name) && name.starts_with("bert-"),
    }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

struct Hub {
    endpoint: String,
    token: Option<String>,
    offline: bool,
    cache: PathBuf,
    proxy: Option<Proxy>,
}

impl Hub {
    fn from_variables(variable: &dyn Fn(&str) -> Option<String>, proxy: Option<Proxy>) -> Self {
        let text = |name| variable(name).map(|v| v.trim().to_owned()).filter(|v| !v.is_empty());
        let home = std::env::home_dir().unwrap_or_default();
        let path = |name| {
            let path = PathBuf::from(text(name)?);
            Some(path.strip_prefix("~").map(|rest| home.join(rest)).unwrap_or(path))
        };
        let caches = path("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
        let hf_home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let offline = text("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: text("HF_TOKEN"),
            offline: ["1", "on", "yes", "true"].contains(&offline.as_str()),
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| hf_home.join("hub")),
            proxy,
        }
    }

    fn locate(&self, name: &str, progress: &dyn Fn(&Download)) -> Result<PathBuf, HubError> {
        let path = Path::new(name);
        if path.is_dir() {
            return Ok(path.to_owned());
        } else if path.exists() {
            return Err(HubError::NotAFolder(name.to_owned()));
        } else if !is_hub_name(name) {
            return Err(HubError::NoFolder(name.to_owned()));
        }
        let folder = self.cache.join(format!("models--{}", name.replace('/', "--")));
        if let Some(snapshot) = whole_snapshot(&folder) {
            return Ok(snapshot);
        } else if self.offline {
            let (name, cache) = (name.to_owned(), self.cache.clone());
            return Err(HubError::Offline { name, cache });
        }
        Repository { hub: self, agent: self.agent(), name, folder, progress }.download()
    }

    fn agent(&self) -> Agent {
        // ring lacks post-quantum key exchange, but aws-lc is a far larger C build.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(self.proxy.clone())
            .user_agent(concat!("haoping/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_per_read(Some(Duration::from_secs(120)));
        config.build().into()
    }
}

/// The cached snapshot of the main branch, if it has every file that a model needs.
fn whole_snapshot(repository: &Path) -> Option<PathBuf> {
    let commit = fs::read_to_string(repository.join("refs").join("main")).ok()?;
    let snapshot = repository.join("snapshots").join(commit.trim());
    let has = |file: &&str| snapshot.join(file).is_file();
    (has(&CONFIG) && ALTERNATIVES.iter().all(|files| files.iter().any(has))).then_some(snapshot)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn cache_error(path: &Path) -> impl Fn(io::Error) -> HubError {
    move |cause| HubError::Cache { path: path.to_owned(), cause }
}

/// One model on the hub, and its folder in the cache.
struct Repository<'a> {
    hub: &'a Hub,
    agent: Agent,
    name: &'a str,
    folder: PathBuf,
    progress: &'a dyn Fn(&Download),
}

/// The response at the end of any redirects, and the commit that was named on the way.
struct Answer {
    response: Response<Body>,
    commit: Option<String>,
}

impl Repository<'_> {
    fn download(&self) -> Result<PathBuf, HubError> {
        let not_found = || self.failure(format!("there is no model of that name with a {CONFIG}"));
        // All files come from one commit, even if the branch moves meanwhile.
        // Some mirrors name it only in answer to HEAD.
        let commit = self.ask(Method::HEAD, "main", CONFIG, 0)?.ok_or_else(not_found)?.commit;
        let commit = commit.ok_or_else(|| self.failure("what answered is not a model hub"))?;
        let snapshot = self.folder.join("snapshots").join(&commit);
        let refs = self.folder.join("refs");
        for folder in [&snapshot, &refs, &self.folder.join("blobs")] {
            fs::create_dir_all(folder).map_err(cache_error(folder))?;
        }
        let fetch = |file| self.fetch(&commit, file, &snapshot.join(file));
        if !fetch(CONFIG)? {
            return Err(not_found());
        }
        fetch(TOKENIZER_CONFIG)?;
        for files in ALTERNATIVES {
            if !fetch(files[0])? && !fetch(files[1])? {
                let name = self.name.to_owned();
                return Err(HubError::Lacks { name, files });
            }
        }
        let main = refs.join("main");
        fs::write(&main, &commit).map_err(cache_error(&main))?;
        Ok(snapshot)
    }

    /// Brings `file` to `target` by one rename, or returns false if the model has no such file.
    fn fetch(&self, commit: &str, file: &str, target: &Path) -> Result<bool, HubError> {
        if target.is_file() {
            return Ok(true);
        }
        let path = self.folder.join("blobs").join(format!("{commit}-{file}.incomplete"));
        let unwritable = cache_error(&path);
        let opened = File::options().create(true).write(true).truncate(false).open(&path);
        let mut partial = opened.map_err(&unwritable)?;
        // Another process may be fetching the same file, and have finished once the lock is ours.
        partial.lock().map_err(&unwritable)?;
        if target.is_file() {
            return Ok(true);
        }
        // Asking for the last byte again keeps the range valid when nothing is missing.
        let held = partial.metadata().map_err(&unwritable)?.len().saturating_sub(1);
        let Some(Answer { response, .. }) = self.ask(Method::GET, commit, file, held)? else {
            return Ok(false);
        };
        let mut done = if response.status() == 206 { held } else { 0 };
        partial.set_len(done).map_err(&unwritable)?;
        partial.seek(SeekFrom::End(0)).map_err(&unwritable)?;
        let total = response.body().content_length().map(|rest| done.saturating_add(rest));
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 18];
        loop {
            (self.progress)(&Download { file, done, total });
            let count = body.read(&mut buffer).map_err(|cause| {
                self.failure(format!("{file} broke off after {done} bytes ({cause}); run again to go on from there"))
            })?;
            if count == 0 {
                break;
            }
            partial.write_all(&buffer[..count]).map_err(&unwritable)?;
            done += count as u64;
        }
        partial.sync_all().map_err(&unwritable)?;
        fs::rename(&path, target).map_err(cache_error(target))?;
        Ok(true)
    }

    /// Asks for `file` from byte `offset` on; `None` if there is no such file. Redirects are
    /// followed here, because the hub names the commit only in its own answer and not its CDN's.
    fn ask(&self, method: Method, revision: &str, file: &str, offset: u64) -> Result<Option<Answer>, HubError> {
        let Hub { endpoint, token, .. } = self.hub;
        let mut url = format!("{endpoint}/{}/resolve/{revision}/{file}", self.name);
        let hub_origin = origin(endpoint);
        let mut commit = None;
        for _ in 0..10 {
            let mut request = Request::builder().method(&method).uri(&url);
            if let Some(token) = token.as_ref().filter(|_| origin(&url) == hub_origin) {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            let request = request.body(()).map_err(|cause| self.failure(cause))?;
            let response = self.agent.run(request).map_err(|cause| self.failure(cause))?;
            let named = header(&response, "x-repo-commit").filter(|text| is_commit(text));
            commit = commit.or(named.map(str::to_owned));
            let status = response.status();
            url = match (status.as_u16(), header(&response, "location")) {
                (200 | 206, _) => return Ok(Some(Answer { response, commit })),
                (404, _) => return Ok(None),
                (300..=399, Some(path)) if path.starts_with('/') => {
                    format!("{}{path}", origin(&url))
                }
                (300..=399, Some(location)) => location.to_owned(),
                (401 | 403, _) => {
                    return Err(self.failure(format!(
                        "{file} was refused ({status}); check the name, and set HF_TOKEN if the model is private"
                    )));
                }
                _ => return Err(self.failure(format!("the answer for {file} was {status}"))),
            };
        }
        Err(self.failure(format!("{file} was redirected too many times")))
    }

    fn failure(&self, cause: impl ToString) -> HubError {
        // An endpoint may carry a password.
        let endpoint = self.hub.endpoint.rsplit('@').next().unwrap_or_default();
        HubError::Download { name: self.name.to_owned(), endpoint: endpoint.to_owned(), cause: cause.to_string() }
    }
}

/// The scheme, host and port of `url`.
fn origin(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(path, _)| &url[..path])
}

#[cfg(test)]
mod tests;
