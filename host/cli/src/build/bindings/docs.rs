//! Doc comments that stay comments.

use wardian_world::content::printable;

/// The lines of a doc comment for `doc`.
///
/// `cargo test` runs a comment's fenced and indented blocks, and rustdoc passes its HTML on to a
/// browser. So fences become quotes, runs of spaces shrink to one, and `<` opens no tag.
pub fn comment(doc: &str) -> impl Iterator<Item = String> {
    doc.trim().lines().map(|line| {
        let words = printable(&line.split_whitespace().collect::<Vec<_>>().join(" "));
        let text = words.replace("```", "'''").replace("~~~", "'''").replace("< ", "<").replace('<', "< ");
        format!("/// {text}").trim_end().to_owned()
    })
}
