//! TOML, read into the same tree as JSON so that both share one reader of values.

use toml::de::{DeTable, DeValue};
use wardian_store::MAX_DEPTH;

use super::{CURLY_QUOTES, CURLY_QUOTES_HELP, Entry, Kind, Node, Source, Span};
use crate::content::Problem;
use crate::content::problem::quoted;

impl Source {
    pub fn parse_toml(&self) -> Result<Node, Box<Problem>> {
        self.refuse_fence()?;
        let table = DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))?;
        self.toml_node(DeValue::Table(table.into_inner()), Span::default(), 1)
    }

    fn toml_error(&self, error: &toml::de::Error) -> Problem {
        let range = error.span().unwrap_or_default();
        let span = Span::new(range.clone());
        let message = match (error.message(), self.text.get(range)) {
            ("duplicate key", Some(key)) => format!("{} is given twice", quoted(key)),
            (message, _) => format!("invalid TOML: {message}"),
        };
        let line = self.text.lines().nth(self.line(span) as usize - 1).unwrap_or_default();
        let hint = if line.contains(CURLY_QUOTES) {
            Some(CURLY_QUOTES_HELP)
        } else if line.contains('\u{a0}') {
            Some("the line holds a no-break space; replace it with a plain one")
        } else if line.trim_start().starts_with("/*") || line.split_whitespace().any(|w| w.starts_with("//"))
        {
            Some("a comment in TOML starts with `#`")
        } else if self.text.trim_start().starts_with('{') {
            Some("this looks like JSON, which belongs in `module.json`")
        } else if line.trim_end().ends_with([',', ';']) {
            Some("outside brackets, a line of TOML ends without a comma or semicolon")
        } else if line.contains('=') && !line.contains(['"', '\'']) {
            Some("names and versions go in quotes, as in `version = \"1.0.0\"`")
        } else {
            None
        };
        self.error(span, message).with_hint(hint)
    }

    fn toml_node(&self, value: DeValue, span: Span, depth: usize) -> Result<Node, Box<Problem>> {
        let inner = |value: toml::Spanned<DeValue>| {
            let span = Span::new(value.span());
            self.toml_node(value.into_inner(), span, depth + 1)
        };
        let kind = match value {
            DeValue::Array(_) | DeValue::Table(_) if depth > MAX_DEPTH => {
                return Err(self
                    .error(span, format!("the file nests deeper than the limit of {MAX_DEPTH}"))
                    .into());
            }
            DeValue::String(text) => Kind::String(text.into()),
            DeValue::Datetime(time) => Kind::String(time.to_string().into()),
            DeValue::Boolean(flag) => Kind::Bool(flag),
            DeValue::Float(number) => Kind::Number(number.as_str().into()),
            DeValue::Integer(number) => {
                let decimal = u128::from_str_radix(number.as_str(), number.radix()).map(|n| n.to_string());
                Kind::Number(decimal.unwrap_or_else(|_| number.to_string()).into())
            }
            DeValue::Array(items) => Kind::List(items.into_iter().map(inner).collect::<Result<_, _>>()?),
            DeValue::Table(table) => {
                let entries = table.into_iter().map(|(key, value)| {
                    Ok(Entry {
                        span: Span::new(key.span()),
                        key: key.into_inner().into(),
                        value: inner(value)?,
                    })
                });
                Kind::Object(entries.collect::<Result<_, Box<Problem>>>()?)
            }
        };
        Ok(Node { kind, span })
    }
}
