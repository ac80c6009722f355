//! Headless Chromium, through as much of WebDriver as the tests need.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

/// Stops chromedriver even if no session could be started.
struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Browser {
    agent: ureq::Agent,
    session: String,
    _driver: Driver,
}

pub fn flags() -> Vec<&'static str> {
    let mut flags = vec![
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-dev-shm-usage",
        "--window-size=1280,900",
    ];
    let is_root = std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
    flags.extend(is_root.then_some("--no-sandbox"));
    flags
}

fn value(response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> Value {
    let mut response = response.unwrap();
    let mut body: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
    assert!(response.status().is_success(), "{body}");
    body["value"].take()
}

impl Browser {
    pub fn start(has_scripts: bool) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let chromium = std::env::split_paths(&path)
            .map(|dir| dir.join("chromium"))
            .find(|it| it.is_file())
            .expect("chromium is on PATH");
        let mut driver = Driver(
            Command::new("chromedriver")
                .arg("--port=0")
                .stdout(Stdio::piped())
                .spawn()
                .expect("chromedriver is on PATH"),
        );
        let mut said = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port =
            said.find_map(|line| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse::<u16>().ok());
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent: ureq::Agent = config.timeout_global(Some(Duration::from_secs(120))).build().into();
        let sessions = format!("http://127.0.0.1:{}/session", port.expect("chromedriver names its port"));
        let (allowed, blocked) = (1, 2);
        let preferences = json!({ "profile.managed_default_content_settings.javascript": if has_scripts { allowed } else { blocked } });
        let options = json!({ "goog:chromeOptions": { "binary": chromium, "args": flags(), "prefs": preferences } });
        let session =
            value(agent.post(&sessions).send(json!({ "capabilities": { "alwaysMatch": options } }).to_string()));
        Self { agent, session: format!("{sessions}/{}", session["sessionId"].as_str().unwrap()), _driver: driver }
    }

    fn post(&self, command: &str, body: Value) -> Value {
        value(self.agent.post(format!("{}/{command}", self.session)).send(body.to_string()))
    }

    fn get(&self, command: &str) -> Value {
        value(self.agent.get(format!("{}/{command}", self.session)).call())
    }

    fn find(&self, using: &str, what: &str) -> Vec<String> {
        let found = self.post("elements", json!({ "using": using, "value": what }));
        let ids = found.as_array().unwrap().iter().flat_map(|element| element.as_object().unwrap().values());
        ids.map(|id| id.as_str().unwrap().to_owned()).collect()
    }

    pub fn open(&self, file: &Path) {
        self.post("url", json!({ "url": format!("file://{}", file.display()) }));
    }

    pub fn back(&self) {
        self.post("back", json!({}));
    }

    pub fn count(&self, selector: &str) -> usize {
        self.find("css selector", selector).len()
    }

    /// Clicks the first match, which must be visible.
    pub fn click(&self, selector: &str) {
        let found = self.find("css selector", selector);
        self.post(&format!("element/{}/click", found.first().expect(selector)), json!({}));
    }

    /// The text that can be seen in the matches.
    pub fn text(&self, selector: &str) -> String {
        let text = |id: String| self.get(&format!("element/{id}/text")).as_str().unwrap().to_owned();
        self.find("css selector", selector).into_iter().map(text).collect()
    }

    /// Returns once the window is drawn.
    pub fn paint(&self) {
        self.get("screenshot");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
    }
}
