//! Something wrong with a module, in a form that a person can act on.

use std::fmt;
use std::ops::Range;

/// Whether a [`Problem`] stops a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The module cannot be used as it is.
    Error,
    /// The module can be used, but may not do what its author meant.
    Warning,
}

/// One finding about one file. None of its texts holds a control character.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Error or warning.
    pub severity: Severity,
    /// The file as the user would name it; one inside a module's file is `pets.wasm/prefabs/cat.prefab`.
    pub file: String,
    /// Counted from 1.
    pub line: Option<u32>,
    /// What was expected and found.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The text that it is about.
    pub excerpt: Option<Excerpt>,
    /// The module at fault. If its manifest cannot be read, this is a guess from its file name.
    pub module: Option<String>,
}

/// A line of a file, or the part of a long line that matters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// The line, without its end.
    pub text: String,
    /// The bytes of `text` to point at. Empty where something is missing.
    pub range: Range<usize>,
    /// Where the range starts in the file's own line, from 1.
    pub column: u32,
}

impl Problem {
    /// An error about a file as a whole.
    #[doc(hidden)]
    pub fn error(file: impl AsRef<str>, message: impl AsRef<str>) -> Self {
        Self::new(Severity::Error, file.as_ref(), message.as_ref())
    }

    /// A warning about a file as a whole.
    #[doc(hidden)]
    pub fn warning(file: impl AsRef<str>, message: impl AsRef<str>) -> Self {
        Self::new(Severity::Warning, file.as_ref(), message.as_ref())
    }

    /// An error about a file, from one whose text may start with that file's name.
    #[doc(hidden)]
    pub fn quoting(file: &str, error: &impl fmt::Display) -> Self {
        let text = error.to_string();
        Self::error(file, text.strip_prefix(file).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&text))
    }

    pub(super) fn new(severity: Severity, file: &str, message: &str) -> Self {
        let (file, message) = (printable(file), printable(message));
        Self { severity, file, line: None, message, help: None, excerpt: None, module: None }
    }

    /// Says what to do about it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_help(self, help: impl AsRef<str>) -> Self {
        self.with_hint(Some(help))
    }

    /// Replaces the help, if there is something better to say.
    pub(crate) fn with_hint(self, hint: Option<impl AsRef<str>>) -> Self {
        Self { help: hint.map(|hint| printable(hint.as_ref())).or(self.help), ..self }
    }

    /// Names the module at fault.
    #[must_use]
    #[doc(hidden)]
    pub fn in_module(self, module: impl AsRef<str>) -> Self {
        Self { module: Some(printable(module.as_ref())), ..self }
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Another problem at the same place.
    pub(super) fn reworded(&self, severity: Severity, message: impl AsRef<str>) -> Self {
        Self { severity, message: printable(message.as_ref()), help: None, ..self.clone() }
    }

    /// Whether it stops a load.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message and the help as one line, for output that has no place for both.
    pub fn full_message(&self) -> String {
        match &self.help {
            Some(help) => format!("{}; {help}", self.message),
            None => self.message.clone(),
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.severity, self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.full_message())
    }
}

/// Whether a character can steer a terminal, or hide or reorder the text around it.
pub(super) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// The text with each unprintable character spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// A stranger's text in backticks, cut to a length that suits a message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("`{}…`", printable(&text[..end])),
        None => format!("`{}`", printable(text)),
    }
}

/// "`a`, `b` or `c`", with `last` as the final joint. A long list is cut.
pub(super) fn listing<'a>(names: impl IntoIterator<Item = &'a str>, last: &str) -> String {
    const SHOWN: usize = 12;
    let mut names: Vec<_> = names.into_iter().take(SHOWN + 1).map(quoted).collect();
    if let Some(extra) = names.get_mut(SHOWN) {
        *extra = "others".into();
    }
    match names.split_last() {
        Some((end, start @ [_, ..])) => format!("{} {last} {end}", start.join(", ")),
        _ => names.concat(),
    }
}

/// "a -> b -> c". A long chain keeps its two ends.
pub(crate) fn chain(names: &[&str]) -> String {
    const END: usize = 6;
    match names.len().checked_sub(2 * END) {
        Some(hidden @ 2..) => {
            format!("{} -> ({hidden} more) -> {}", chain(&names[..END]), chain(&names[END + hidden..]))
        }
        _ => names.join(" -> "),
    }
}
