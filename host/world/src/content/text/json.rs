//! JSON with the liberties that Gson allows, since Terasology's files take them.

use super::{CURLY_QUOTES, CURLY_QUOTES_HELP, Entry, Kind, Node, Source, Span};
use crate::content::Problem;
use crate::content::problem::quoted;
use crate::limits::raise;

/// A node takes many times the two bytes that can spell it.
const MAX_VALUES: usize = 4_000_000;

type Parsed<T> = Result<T, Box<Problem>>;

impl Source {
    pub fn parse_json(&self) -> Parsed<Node> {
        self.refuse_fence()?;
        let mut parser = Parser { source: self, rest: &self.text, values: 0, runaway: None };
        if parser.peek()?.is_none() {
            let problem = self.error(Span::default(), "expected an object, found an empty file");
            return Err(problem.with_help("the least that will do is `{}`").into());
        }
        let node = parser.value(1)?;
        match parser.peek()? {
            None => Ok(node),
            Some(_) => Err(parser.unexpected("the end of the file")),
        }
    }

    /// The one name that a redirect holds. It needs no quotes, even if it has a colon or a space.
    pub fn parse_name(&self) -> Parsed<(Box<str>, Span)> {
        self.refuse_fence()?;
        let mut parser = Parser { source: self, rest: &self.text, values: 0, runaway: None };
        let next = parser.peek()?;
        let start = parser.offset();
        let name = match next {
            Some(quote @ ('"' | '\'')) => parser.string(quote)?,
            _ => {
                let line = parser.rest.split(['\n', '/', '#']).next().unwrap_or_default();
                match line.trim_end_matches(|c| is_space(c) || c == ',' || c == ';').len() {
                    0 => return Err(parser.unexpected("a prefab's name")),
                    len => parser.take(len).into(),
                }
            }
        };
        let span = parser.since(start);
        if matches!(parser.peek()?, Some(',' | ';')) {
            parser.take(1);
        }
        match parser.peek()? {
            None => Ok((name, span)),
            Some(_) => Err(parser.unexpected("the end of the file after one name")),
        }
    }
}

struct Parser<'a> {
    source: &'a Source,
    rest: &'a str,
    values: usize,
    /// The latest string, if it ran over a line end. That is allowed, but if an error follows at
    /// once, a lost quote is the likely cause.
    runaway: Option<Span>,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Parsed<Node> {
        let next = self.peek()?;
        let start = self.offset();
        self.count_value()?;
        let kind = match next {
            Some('{' | '[') if depth > self.source.nesting => {
                let limit = self.source.nesting;
                let problem = self.error_here(format!("the file nests deeper than the limit of {limit}"));
                return Err(problem.with_help(raise("nesting", limit)).into());
            }
            Some('{') => Kind::Object(self.sequence('}', |parser| parser.entry(depth))?),
            Some('[') => Kind::List(self.sequence(']', |parser| parser.item(depth))?),
            Some(quote @ ('"' | '\'')) => Kind::String(self.string(quote)?),
            _ => match self.word("a value")? {
                word if word.eq_ignore_ascii_case("null") => Kind::Null,
                word if word.eq_ignore_ascii_case("true") => Kind::Bool(true),
                word if word.eq_ignore_ascii_case("false") => Kind::Bool(false),
                word if is_number(word) => Kind::Number(word.into()),
                word => Kind::String(word.into()),
            },
        };
        Ok(Node { kind, span: self.since(start) })
    }

    fn count_value(&mut self) -> Parsed<()> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(self.error_here(format!("the file has more values than the limit of {MAX_VALUES}")));
        }
        Ok(())
    }

    fn sequence<T>(&mut self, close: char, element: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Box<[T]>> {
        let start = self.offset();
        let open = self.take(1);
        let mut elements = Vec::new();
        let mut separated = true;
        loop {
            match self.peek()? {
                Some(next) if next == close => {
                    self.take(1);
                    return Ok(elements.into());
                }
                None => {
                    let message = format!(
                        "this `{open}` is never closed: expected `{close}`, found the end of the file"
                    );
                    return Err(self.source.error(Span::new(start..start + 1), message).into());
                }
                Some(_) if separated => {
                    elements.push(element(self)?);
                    separated = false;
                }
                Some(',' | ';') => {
                    self.take(1);
                    separated = true;
                }
                Some(next) => {
                    let problem = self.unexpected(&format!("`,` or `{close}`"));
                    let hint = match next {
                        _ if problem.help.is_some() => None,
                        ':' | '/' => Some(format!("a value that holds `{next}` needs quotes")),
                        '}' | ']' => Some(format!("the `{open}` on line {} is still open", self.line(start))),
                        _ => Some("is a comma missing before it?".into()),
                    };
                    return Err(problem.with_hint(hint).into());
                }
            }
        }
    }

    fn item(&mut self, depth: usize) -> Parsed<Node> {
        // Gson reads the gap in `[1,,2]` as null.
        if self.rest.starts_with([',', ';']) {
            self.count_value()?;
            return Ok(Node { kind: Kind::Null, span: self.since(self.offset()) });
        }
        self.value(depth + 1)
    }

    fn entry(&mut self, depth: usize) -> Parsed<Entry> {
        let start = self.offset();
        let key = match self.peek()? {
            Some(quote @ ('"' | '\'')) => self.string(quote)?,
            _ => self.word("a name or `}`")?.into(),
        };
        let span = self.since(start);
        self.peek()?;
        let Some(mark) = [":", "=>", "="].into_iter().find(|mark| self.rest.starts_with(mark)) else {
            return Err(self.unexpected(&format!("`:` after {}", quoted(&key))));
        };
        self.take(mark.len());
        Ok(Entry { key, span, value: self.value(depth + 1)? })
    }

    fn word(&mut self, expected: &str) -> Parsed<&'a str> {
        // These would pass as part of an unquoted name, and then match nothing.
        if self.rest.starts_with(CURLY_QUOTES) {
            return Err(self.unexpected(expected).with_help(CURLY_QUOTES_HELP).into());
        }
        match self.word_len() {
            0 => Err(self.unexpected(expected)),
            len => Ok(self.take(len)),
        }
    }

    fn word_len(&self) -> usize {
        let ends = |c: char| is_space(c) || c.is_control() || "{}[]:,;=#/\\".contains(c);
        self.rest.find(ends).unwrap_or(self.rest.len())
    }

    fn string(&mut self, quote: char) -> Parsed<Box<str>> {
        let start = self.offset();
        self.take(1);
        let mut text = String::new();
        loop {
            let Some(len) = self.rest.find([quote, '\\']) else {
                let problem = self.source.error(self.since(start), "this string is never closed");
                return Err(problem
                    .with_hint(self.rest.contains(CURLY_QUOTES).then_some(CURLY_QUOTES_HELP))
                    .into());
            };
            text.push_str(self.take(len));
            if self.take(1) != "\\" {
                break;
            }
            text.push(self.escape()?);
        }
        self.runaway = self.source.text[start..self.offset()].contains('\n').then(|| self.since(start));
        Ok(text.into())
    }

    fn escape(&mut self) -> Parsed<char> {
        let start = self.offset() - 1;
        let letter = self.rest.chars().next();
        self.take(letter.map_or(0, char::len_utf8));
        let meant = match letter {
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('r') => Some('\r'),
            Some('b') => Some('\u{8}'),
            Some('f') => Some('\u{c}'),
            Some('u') => self.unicode(),
            Some('"' | '\'' | '\\' | '/' | '\n') => letter,
            _ => None,
        };
        meant.ok_or_else(|| {
            let message = format!("{} is no valid escape", quoted(&self.source.text[start..self.offset()]));
            self.source
                .error(self.since(start), message)
                .with_help("a backslash itself is written `\\\\`")
                .into()
        })
    }

    fn unicode(&mut self) -> Option<char> {
        let first = self.code_unit()?;
        char::from_u32(first.into()).or_else(|| {
            self.rest = self.rest.strip_prefix("\\u")?;
            char::decode_utf16([first, self.code_unit()?]).next()?.ok()
        })
    }

    fn code_unit(&mut self) -> Option<u16> {
        self.rest.get(..4).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        u16::from_str_radix(self.take(4), 16).ok()
    }

    /// Skips space and comments, and gives the character after them.
    fn peek(&mut self) -> Parsed<Option<char>> {
        loop {
            self.rest = self.rest.trim_start_matches(is_space);
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let unclosed = || self.error_here("this comment is never closed: expected `*/`".into());
                self.rest = comment.split_once("*/").ok_or_else(unclosed)?.1;
            } else {
                return Ok(self.rest.chars().next());
            }
        }
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        taken
    }

    fn offset(&self) -> usize {
        self.source.text.len() - self.rest.len()
    }

    fn since(&self, start: usize) -> Span {
        Span::new(start..self.offset())
    }

    fn line(&self, offset: usize) -> u32 {
        self.source.line(Span::new(offset..offset))
    }

    /// The word or the one character that comes next.
    fn token(&self) -> &'a str {
        &self.rest[..self.rest.ceil_char_boundary(self.word_len().max(1))]
    }

    fn error_here(&self, message: String) -> Box<Problem> {
        self.source.error(Span::new(self.offset()..self.offset() + self.token().len()), message).into()
    }

    fn unexpected(&self, expected: &str) -> Box<Problem> {
        if let Some(span) = self.runaway.filter(|span| span.end as usize == self.offset()) {
            let curly = self.source.text[span.start as usize..self.offset()].contains(CURLY_QUOTES);
            let problem = self.source.error(span, "this string is not closed on its line");
            return problem.with_help(if curly { CURLY_QUOTES_HELP } else { "add the closing quote" }).into();
        }
        let found = if self.rest.is_empty() { "the end of the file".into() } else { quoted(self.token()) };
        self.error_here(format!("expected {expected}, found {found}"))
    }
}

/// Text pasted from the web brings no-break spaces, and joined files bring byte order marks.
fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// Whether strict JSON would call it a number. Others, such as `007`, are strings, which a numeric
/// field accepts all the same.
fn is_number(word: &str) -> bool {
    match word.strip_prefix('-').unwrap_or(word).as_bytes() {
        [b'0', b'0'..=b'9', ..] => false,
        [b'0'..=b'9', ..] => word.parse::<f64>().is_ok(),
        _ => false,
    }
}
