//! A file's text, and problems that point into it.

use std::sync::{Arc, OnceLock};

use wardian_store::MAX_DEPTH;

use super::{Span, encoding};
use crate::content::problem::printable;
use crate::content::{Excerpt, Problem, Severity};

/// The bytes of a long line that an excerpt keeps before, of, and after the text in question.
const CONTEXT: usize = 100;

#[derive(Debug)]
pub struct Source {
    /// As the user would name it.
    pub file: Arc<str>,
    pub text: String,
    /// Whether its module has one of Terasology's manifests, and so may be untidy.
    pub tolerant: bool,
    /// How deep its JSON may nest.
    pub nesting: usize,
    module: Option<String>,
    /// Found at the first problem, since most files have none.
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    /// The caller has checked the file's size, so offsets fit in 32 bits.
    pub fn decode(
        file: &str,
        bytes: &[u8],
        module: Option<&str>,
        tolerant: bool,
    ) -> Result<Self, Box<Problem>> {
        let source = |text| Self {
            file: printable(file).into(),
            text,
            tolerant,
            nesting: MAX_DEPTH,
            module: module.map(str::to_owned),
            line_starts: OnceLock::new(),
        };
        encoding::decode(bytes).map(source).map_err(|why| {
            let end = why.before.len();
            let problem = source(why.before).error(Span::new(end..end), why.message);
            Box::new(problem.with_help("save the file as UTF-8"))
        })
    }

    pub fn error(&self, span: Span, message: impl AsRef<str>) -> Problem {
        self.problem(Severity::Error, span, message.as_ref())
    }

    pub fn warning(&self, span: Span, message: impl AsRef<str>) -> Problem {
        self.problem(Severity::Warning, span, message.as_ref())
    }

    /// An error, unless the module is allowed to be untidy.
    pub fn untidy(&self, span: Span, message: impl AsRef<str>) -> Problem {
        self.problem(if self.tolerant { Severity::Warning } else { Severity::Error }, span, message.as_ref())
    }

    /// Refuses text that was copied out of a chat or a web page with the marks around it.
    pub(super) fn refuse_fence(&self) -> Result<(), Box<Problem>> {
        let rest = self.text.trim_start();
        if !rest.starts_with("```") {
            return Ok(());
        }
        let start = self.text.len() - rest.len();
        let problem = self
            .error(Span::new(start..start + 3), "expected the file's contents, found a Markdown code fence");
        Err(problem.with_help("remove this line, and the one that closes it").into())
    }

    /// The line on which a span starts, from 1.
    pub fn line(&self, span: Span) -> u32 {
        self.line_starts().partition_point(|start| *start <= span.start) as u32
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(later).collect()
        })
    }

    fn problem(&self, severity: Severity, span: Span, message: &str) -> Problem {
        let line = self.line(span);
        Problem {
            line: Some(line),
            excerpt: Some(self.excerpt(line as usize, span)),
            module: self.module.clone(),
            ..Problem::new(severity, &self.file, message)
        }
    }

    fn excerpt(&self, line: usize, span: Span) -> Excerpt {
        let starts = self.line_starts();
        let offset = starts[line - 1] as usize;
        let line = &self.text[offset..starts.get(line).map_or(self.text.len(), |next| *next as usize - 1)];
        let start = line.floor_char_boundary(span.start as usize - offset);
        let end = line.floor_char_boundary((span.end as usize - offset).clamp(start, start + CONTEXT));
        let from = line.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = line.floor_char_boundary(end + CONTEXT);

        let show = |part: &str| printable(&part.replace('\t', "    "));
        let cut = |is_cut| if is_cut { "…" } else { "" };
        let before = format!("{}{}", cut(from > 0), show(&line[from..start]));
        let marked = show(&line[start..end]);
        Excerpt {
            text: format!("{before}{marked}{}{}", show(&line[end..to]), cut(to < line.len())),
            range: before.len()..before.len() + marked.len(),
            // What was cut counts by bytes, or each problem would cost the length of the line.
            column: (from + line[from..start].chars().count() + 1) as u32,
        }
    }
}
