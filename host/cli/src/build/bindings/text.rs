//! Source that cannot grow without bound.

/// The most source for one dependency. A few bytes can declare a default that takes megabytes to spell.
const MAX_SOURCE: usize = 8 << 20;

/// The types of a dependency are beyond [`MAX_SOURCE`].
#[derive(Debug, PartialEq)]
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "has types that would take more than the limit of {} MiB of source", MAX_SOURCE >> 20)
    }
}

#[derive(Default)]
pub struct Text(pub String);

impl Text {
    pub fn line(&mut self, depth: usize, text: impl AsRef<str>) -> Result<(), TooLarge> {
        let text = text.as_ref();
        self.0.extend([&"    ".repeat(if text.is_empty() { 0 } else { depth }), text, "\n"]);
        if self.0.len() > MAX_SOURCE { Err(TooLarge) } else { Ok(()) }
    }

    pub fn lines(
        &mut self,
        depth: usize,
        lines: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), TooLarge> {
        lines.into_iter().try_for_each(|line| self.line(depth, line))
    }
}

pub fn joined(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts).join(", ")
}

/// A literal that Python and JavaScript both read.
pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        // The two languages escape those above 16 bits differently, and none of them ends a literal.
        ' '..='~' | '\u{10000}'.. => c.to_string(),
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
