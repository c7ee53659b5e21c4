//! A `wardian` that runs until it is dropped.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

pub struct Running(Child, Receiver<String>);

impl Running {
    pub fn start(command: Command) -> Self {
        let running = Self::spawn(command);
        running.until("Running at");
        running
    }

    /// It may not yet have loaded its modules.
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), stderr) = (mpsc::channel(), BufReader::new(child.stderr.take().unwrap()));
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(child, lines)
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

    /// Sends it a signal, such as `STOP`.
    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap();
    }

    #[cfg(unix)]
    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    /// Waits for its end, and gives its exit status and the rest of what it has said.
    #[cfg(unix)]
    pub fn end(mut self) -> (Option<i32>, String) {
        (self.0.wait().unwrap().code(), Vec::from_iter(self.1.iter()).join("\n"))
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
