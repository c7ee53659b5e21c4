//! Text files: from bytes to a tree whose every part knows its place in the file.

mod encoding;
mod json;
mod node;
mod source;
mod table;
mod toml;

pub(crate) use node::{Entry, Kind, Node, Span};
pub(crate) use source::Source;
pub(crate) use table::{NO_KEY, Table};

/// What word processors and chat programs turn plain quotes into.
const CURLY_QUOTES: [char; 6] = ['“', '”', '„', '‘', '’', '«'];
const CURLY_QUOTES_HELP: &str = "replace the curly (smart) quotes with plain ones: \"";
