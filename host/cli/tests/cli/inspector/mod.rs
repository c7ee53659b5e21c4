//! `--inspect`: its API over plain HTTP, and its page in a browser.

mod api;
mod browser;
mod page;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::running::Running;

/// The status and the body.
fn exchange(address: &str, request: &[u8]) -> (u16, String) {
    let (mut stream, mut bytes, mut chunk) = (TcpStream::connect(address).unwrap(), Vec::new(), [0; 8192]);
    stream.write_all(request).unwrap();
    // The browser's driver leaves the connection open.
    loop {
        let count = stream.read(&mut chunk).unwrap();
        bytes.extend_from_slice(&chunk[..count]);
        if let Some((head, body)) = String::from_utf8_lossy(&bytes).split_once("\r\n\r\n") {
            let head = head.to_lowercase();
            let length =
                head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
            if Some(body.len()) == length {
                return (head[9..12].parse().unwrap(), body.into());
            }
        }
        assert_ne!(count, 0, "the answer is cut short");
    }
}

/// `line` is a method and a path.
fn ask(address: &str, line: &str, headers: &str, body: &str) -> (u16, Json) {
    let request = format!(
        "{line} HTTP/1.1\r\nHost: {address}\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let (status, body) = exchange(address, request.as_bytes());
    (status, serde_json::from_str(&body).unwrap_or(body.into()))
}

#[track_caller]
fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    let mut looks = (0..).take_while(|_| start.elapsed() < Duration::from_secs(120));
    let found =
        looks.find_map(|_| look().or_else(|| (std::thread::sleep(Duration::from_millis(50)), None).1));
    found.unwrap_or_else(|| panic!("it has not come about: {what}"))
}

/// A run that waits for its inspector.
struct Inspected {
    run: Running,
    address: String,
    token: String,
}

impl Inspected {
    fn start(mut command: Command) -> Self {
        command.args(["--inspect", "--paused"]);
        let run = Running::spawn(command);
        let said = run.until("Inspector: ");
        let (address, token) = said.split_once("http://").unwrap().1.split_once("/?token=").unwrap();
        Self { address: address.into(), token: token.into(), run }
    }

    fn sample_game(more: &str) -> Self {
        Self::start(crate::languages::in_repository(&format!("run target/modules {more}")))
    }

    fn call(&self, method: &str, route: &str, body: &str) -> (u16, Json) {
        ask(
            &self.address,
            &format!("{method} /api/{route}"),
            &format!("Authorization: Bearer {}\r\n", self.token),
            body,
        )
    }

    #[track_caller]
    fn get(&self, route: &str) -> Json {
        let (status, answer) = self.call("GET", route, "");
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn post(&self, route: &str, body: &str) -> Json {
        let (status, answer) = self.call("POST", route, body);
        assert_eq!(status, 200, "{answer}");
        answer
    }

    fn step(&self, ticks: u64) {
        let until = self.get("status")["tick"].as_u64().unwrap() + ticks;
        self.post(&format!("step?ticks={ticks}"), "");
        eventually("the ticks", || (self.get("status")["tick"] == until).then_some(()));
    }

    fn first(&self, search: &str) -> String {
        self.get(&format!("entities?{search}"))["entities"][0]["id"].as_str().unwrap().into()
    }
}
