//! Headless Chromium, driven over the pipe of its DevTools protocol. It runs `$CHROMIUM`, or else `chromium`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{PATIENCE, Site};

/// What every script may use.
const HELPERS: &str = "const one = (selector) => document.querySelector(selector),
    texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent),
    shown = (selector) => one(selector)?.checkVisibility();";

pub struct Tab {
    browser: Child,
    messages: BufReader<ChildStdout>,
    session: Value,
    /// Everything that the browser has said unasked.
    pub events: Vec<Value>,
    folder: TempDir,
}

impl Tab {
    pub fn open(site: &Site, width: u32) -> Self {
        let folder = TempDir::new().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        // The pipe is descriptors 3 and 4, which a shell can set up.
        let mut browser = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--no-proxy-server"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let messages = BufReader::new(browser.stdout.take().unwrap());
        let mut tab = Self { browser, messages, session: Value::Null, events: Vec::new(), folder };
        let downloads = json!({"behavior": "allow", "downloadPath": tab.folder.path()});
        tab.call("Browser.setDownloadBehavior", downloads);
        let target = tab.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        tab.session =
            tab.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take();
        for domain in ["Network", "Runtime", "Log"] {
            tab.call(&format!("{domain}.enable"), json!({}));
        }
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        tab.call("Emulation.setDeviceMetricsOverride", screen);
        tab.call("Page.navigate", json!({"url": format!("http://{}/", site.server.address())}));
        tab.wait_for("shown('#tools') || shown('#lock')");
        tab
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        let missing = "install Chromium, or set CHROMIUM to its path";
        write!(self.browser.stdin.as_ref().unwrap(), "{command}\0").expect(missing);
        loop {
            let message = (&mut self.messages).split(0).next().expect(missing).unwrap();
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == 1 {
                assert_eq!(message["error"], Value::Null, "{method}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn run(&mut self, script: &str) -> Value {
        let expression = format!("{{ {HELPERS} {script} }}");
        let params = json!({"expression": expression, "returnByValue": true, "userGesture": true});
        let mut outcome = self.call("Runtime.evaluate", params);
        assert_eq!(outcome["exceptionDetails"], Value::Null, "{script}");
        outcome["result"]["value"].take()
    }

    pub fn wait_for(&mut self, condition: &str) {
        wait(condition, || self.run(condition) == true);
    }

    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.run(&format!("one('{selector}').focus(); one('{selector}').select()"));
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn drop_file(&mut self, path: &Path) {
        let data = json!({"items": [], "files": [path], "dragOperationsMask": 1});
        for step in ["dragEnter", "dragOver", "drop"] {
            self.call("Input.dispatchDragEvent", json!({"type": step, "x": 100, "y": 100, "data": data}));
        }
    }

    pub fn choose_file(&mut self, path: &Path) {
        let input = self.call("Runtime.evaluate", json!({"expression": "document.querySelector('#files')"}));
        self.call("DOM.setFileInputFiles", json!({"objectId": input["result"]["objectId"], "files": [path]}));
    }

    pub fn download(&mut self, selector: &str, name: &str) -> PathBuf {
        self.run(&format!("one('{selector}').click()"));
        let path = self.folder.path().join(name);
        wait(name, || path.metadata().is_ok_and(|file| file.len() > 0));
        path
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        // This closes the pipe, and with it the browser.
        let _ = self.browser.wait();
    }
}

pub fn wait(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
