//! That what the manual points at is there.

use std::fs;
use std::path::PathBuf;

use crate::root;

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "CONTRIBUTING.md", "tests/frozen/README.md"].map(|page| root().join(page));
    docs.filter(|page| page.is_file()).chain(others).collect()
}

#[test]
fn each_test_that_is_said_to_hold_a_promise_exists() {
    let page = fs::read_to_string(root().join("docs/security.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2).filter_map(|name| name.split_once("::"));
    let tests: Vec<_> =
        quoted.filter(|(file, _)| file.bytes().all(|byte| byte.is_ascii_lowercase())).collect();
    for (file, test) in &tests {
        let source = fs::read_to_string(root().join(format!("tests/tests/wardian/{file}.rs"))).unwrap();
        assert!(source.contains(&format!("#[test]\nfn {test}()")), "{file}::{test}");
    }
    assert!(tests.len() > 20);
}

#[test]
fn each_link_leads_to_a_file_and_to_a_heading_in_it() {
    let anchor_of = |line: &str| {
        let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let (mut broken, mut count) = (Vec::new(), 0);
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor);
            if !target.exists() || !anchor.is_empty() && !fs::read_to_string(target).is_ok_and(has_heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
            count += 1;
        }
    }
    assert!(count > 200 && broken.is_empty(), "{count} links; {broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        assert!(readme.contains(&format!("{})", page.file_name().unwrap().display())), "{page:?}");
    }
}
