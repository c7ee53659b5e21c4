//! How a problem looks, to a person and to a program.

use serde_json::{Value as Json, json};
use unicode_width::UnicodeWidthStr;
use wardian_world::content::{Problem, printable};

/// Colours text for standard error, or leaves it alone.
#[derive(Clone, Copy)]
pub struct Palette {
    pub colour: bool,
}

impl Palette {
    pub fn error(self, text: &str) -> String {
        self.paint("1;31", text)
    }

    pub fn warning(self, text: &str) -> String {
        self.paint("1;33", text)
    }

    fn frame(self, text: &str) -> String {
        self.paint("34", text)
    }

    fn paint(self, code: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }
}

/// The problem's lines, each with its end.
pub fn draw(problem: &Problem, palette: Palette) -> String {
    let accent = |text: &str| if problem.is_error() { palette.error(text) } else { palette.warning(text) };
    let line = problem.line.map(|line| line.to_string());
    let margin = " ".repeat(line.as_ref().map_or(1, String::len));
    let column = problem.excerpt.as_ref().map(|excerpt| excerpt.column.to_string());
    let place: Vec<_> = [Some(problem.file.clone()), line.clone(), column].into_iter().flatten().collect();

    let mut drawn = format!("{}: {}\n", accent(&problem.severity.to_string()), problem.message);
    drawn += &format!("{margin} {} {}\n", palette.frame("┌─"), place.join(":"));
    if let Some((excerpt, line)) = problem.excerpt.as_ref().zip(line) {
        let width = |range| excerpt.text.get(range).map_or(0, UnicodeWidthStr::width);
        let indent = " ".repeat(width(0..excerpt.range.start));
        let carets = "^".repeat(width(excerpt.range.clone()).max(1));
        let label = problem.help.as_ref().map_or(carets.clone(), |help| format!("{carets} {help}"));
        drawn += &format!("{} {}\n", palette.frame(&format!("{line} │")), excerpt.text);
        drawn += &format!("{margin} {} {indent}{}\n", palette.frame("│"), accent(&label));
    } else if let Some(help) = &problem.help {
        drawn += &format!("{margin} {} {help}\n", palette.frame("="));
    }
    drawn
}

pub fn to_json(problem: &Problem) -> Json {
    json!({
        "severity": problem.severity.to_string(),
        "file": problem.file,
        "line": problem.line,
        "column": problem.excerpt.as_ref().map(|excerpt| excerpt.column),
        "module": problem.module,
        "message": problem.full_message(),
    })
}

/// The same JSON, safe to show: the escapes that JSON requires let some of a terminal's controls through.
pub fn harmless_json(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c <= '~' || printable(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            safe.push(c);
        } else {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    safe
}
