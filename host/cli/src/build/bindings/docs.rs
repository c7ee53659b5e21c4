//! Doc comments that stay comments.

use wardian_world::content::printable;

/// `cargo test` runs a comment's fenced and indented blocks, as doctest does what follows `>>>`, and
/// editors pass its HTML on to a browser. So fences become quotes, runs of spaces shrink to one, and
/// `<` opens no tag.
fn tamed(doc: &str) -> impl Iterator<Item = String> {
    doc.trim().lines().map(|line| {
        let words = printable(&line.split_whitespace().collect::<Vec<_>>().join(" "));
        words
            .replace("```", "'''")
            .replace("~~~", "'''")
            .replace("< ", "<")
            .replace('<', "< ")
            .replace(">>", "> >")
    })
}

pub fn rust(doc: &str) -> impl Iterator<Item = String> {
    tamed(doc).map(|line| format!("/// {line}").trim_end().to_owned())
}

/// A backslash at the end of a line would join the next one to the comment.
pub fn c(doc: &str) -> impl Iterator<Item = String> {
    rust(doc).map(|line| line.trim_end_matches(['\\', ' ']).replace("??", "? ?"))
}

pub fn js(doc: &str) -> Vec<String> {
    match &Vec::from_iter(tamed(doc).map(|line| line.replace("*/", "* /").replace('@', "@ ")))[..] {
        [] => Vec::new(),
        [line] => vec![format!("/** {line} */")],
        lines => {
            let middle = lines.iter().map(|line| format!(" * {line}").trim_end().to_owned());
            ["/**".into()].into_iter().chain(middle).chain([" */".into()]).collect()
        }
    }
}

pub fn python(doc: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(tamed(doc).map(|line| line.replace('\\', "\\\\").replace('"', "\\\"")));
    if let Some(first) = lines.first_mut() {
        first.insert_str(0, "\"\"\"");
    }
    match &mut lines[..] {
        [] => {}
        [only] => *only += "\"\"\"",
        _ => lines.push("\"\"\"".into()),
    }
    lines
}
