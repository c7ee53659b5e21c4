//! Headless Chromium, through WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value as Json, json};

use super::{ask, eventually};

pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    driver: Child,
    address: String,
    session: String,
}

impl Browser {
    pub fn start() -> Option<Self> {
        let Ok(mut driver) = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn()
        else {
            assert!(std::env::var_os("WARDIAN_REQUIRE_BROWSER").is_none(), "`chromedriver` is missing");
            eprintln!("skipped: it needs Chromium and `chromedriver`");
            return None;
        };
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .unwrap();
        std::thread::spawn(move || lines.count());
        let mut browser = Self { driver, address: format!("127.0.0.1:{port}"), session: String::new() };

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1400,1000";
        // Chromium's own sandbox refuses to run as root.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n");
        let args = Vec::from_iter(flags.split(' ').chain(is_root.then_some("--no-sandbox")));
        let options =
            json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let made = browser.call("", &json!({ "capabilities": { "alwaysMatch": options } })).unwrap();
        browser.session = format!("/{}", made["sessionId"].as_str().unwrap());
        Some(browser)
    }

    fn call(&self, route: &str, body: &Json) -> Result<Json, Json> {
        let (status, mut answer) =
            ask(&self.address, &format!("POST /session{}{route}", self.session), "", &body.to_string());
        if status == 200 { Ok(answer["value"].take()) } else { Err(answer) }
    }

    pub fn open(&self, url: &str) {
        self.call("/url", &json!({ "url": url })).unwrap();
    }

    pub fn run(&self, script: &str) -> Json {
        self.call("/execute/sync", &json!({ "script": script, "args": [] })).unwrap()
    }

    /// Waits for the element, and tries again if the page replaces it meanwhile.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: &Json) {
        eventually(selector, || {
            let found = self.call("/element", &json!({ "using": "css selector", "value": selector })).ok()?;
            self.call(&format!("/element/{}/{action}", found.as_object()?.values().next()?.as_str()?), body)
                .ok()
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", &json!({}));
    }

    /// Types over all that a field holds.
    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.act(selector, "value", &json!({ "text": format!("\u{e009}a\u{e000}{text}") }));
    }

    /// Waits until an element has these words, and gives all of its text.
    #[track_caller]
    pub fn sees(&self, selector: &str, words: &str) -> String {
        let script = format!(
            "const it = document.querySelector({}); return it?.value || it?.innerText",
            json!(selector)
        );
        eventually(&format!("`{words}` in `{selector}`"), || {
            self.run(&script).as_str().filter(|text| text.contains(words)).map(String::from)
        })
    }

    /// What its console has shown since the last call.
    pub fn errors(&self) -> Json {
        self.call("/se/log", &json!({ "type": "browser" })).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        ask(&self.address, &format!("DELETE /session{}", self.session), "", "");
        self.driver.kill().and_then(|()| self.driver.wait()).unwrap();
    }
}
