//! The two output streams, and the exit status that follows from what went to them.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use serde_json::{Value as Json, json};
use wardian_world::content::Problem;

use crate::diagnostic::{self, Palette};

/// Why a command stopped.
#[derive(Debug)]
pub enum Failure {
    /// The console has been told.
    Reported,
    Problem(Box<Problem>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(Box::new(problem))
    }
}

pub struct Console {
    pub json: bool,
    pub palette: Palette,
    problems: Vec<Json>,
    has_result: bool,
    write_error: Option<io::Error>,
}

impl Console {
    pub fn new(json: bool) -> Self {
        let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        let palette = Palette { colour: io::stderr().is_terminal() && !refused };
        Self { json, palette, problems: Vec::new(), has_result: false, write_error: None }
    }

    /// Writes lines of the result to standard output.
    pub fn print(&mut self, text: &str) {
        self.has_result = true;
        if self.write_error.is_none() {
            self.write_error = writeln!(io::stdout().lock(), "{text}").err();
        }
    }

    /// Whether standard output still takes what is printed.
    pub fn is_heard(&self) -> bool {
        self.write_error.is_none()
    }

    /// Writes the whole result, with the problems so far.
    pub fn print_json(&mut self, mut object: Json) {
        object["problems"] = std::mem::take(&mut self.problems).into();
        self.print(&diagnostic::harmless_json(&format!("{object:#}")));
    }

    /// Writes progress to standard error.
    pub fn note(&self, text: &str) {
        // There is nowhere left to complain of a failure.
        let _ = writeln!(io::stderr().lock(), "{text}");
    }

    /// Tells of a problem that is no part of the result.
    pub fn show(&self, problem: &Problem) {
        self.note(&diagnostic::draw(problem, self.palette));
    }

    pub fn report(&mut self, problem: &Problem) {
        self.show(problem);
        self.problems.push(diagnostic::to_json(problem));
    }

    pub fn report_all(&mut self, problems: &[Problem]) {
        problems.iter().for_each(|problem| self.report(problem));
    }

    /// Reports what `step` finds, and fails if it gives nothing.
    pub fn reporting<T>(&mut self, step: impl FnOnce(&mut Vec<Problem>) -> Option<T>) -> Result<T, Failure> {
        let mut problems = Vec::new();
        let made = step(&mut problems);
        self.report_all(&problems);
        made.ok_or(Failure::Reported)
    }

    pub fn finish(mut self, result: Result<(), Failure>) -> ExitCode {
        if let Err(Failure::Problem(problem)) = &result {
            self.report(problem);
        }
        if self.json && !self.has_result {
            self.print_json(json!({}));
        }
        // A reader that has seen enough, such as `head`, is no failure.
        if let Some(why) = self.write_error.take().filter(|why| why.kind() != io::ErrorKind::BrokenPipe) {
            self.report(&Problem::error("standard output", format!("the result cannot be written: {why}")));
            return ExitCode::FAILURE;
        }
        if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
