//! A `wardian` that runs until it is dropped.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

pub struct Running(Child, Receiver<String>);

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), stderr) = (mpsc::channel(), BufReader::new(child.stderr.take().unwrap()));
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let running = Self(child, lines);
        running.until("Running at");
        running
    }

    /// All that it says up to these words.
    #[track_caller]
    pub fn until(&self, words: &str) -> String {
        let mut said = String::new();
        for _ in 0..100 {
            said += &self
                .1
                .recv_timeout(Duration::from_secs(600))
                .unwrap_or_else(|_| panic!("no `{words}` in: {said}"));
            if said.contains(words) {
                return said;
            }
        }
        panic!("no `{words}` in: {said}")
    }

    pub fn answer(&mut self, line: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
