//! Rust identifiers for declared names.

use std::collections::HashSet;

use heck::{ToSnakeCase, ToUpperCamelCase};

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self static struct super trait true try type typeof unsafe unsized use virtual where while yield";
/// What the generated source itself refers to, and so must not hide.
const TYPES_IN_USE: &str =
    "Box Bytes Default Entity Err Map None Ok Option Owned Prefab Result Some String Vec";
/// A module of one of these names would be ambiguous after `use deps::*`.
const CRATES: &str = "alloc core std wardian_sdk";

/// One of Rust's namespaces. Each identifier that it gives is new in it.
#[derive(Default)]
pub struct Scope {
    taken: HashSet<String>,
}

impl Scope {
    pub fn module(&mut self, name: &str) -> String {
        self.claim(ascii(name).to_snake_case(), CRATES)
    }

    pub fn item(&mut self, name: &str) -> String {
        self.claim(camel_case(name), TYPES_IN_USE)
    }

    pub fn field(&mut self, name: &str) -> String {
        let name = ascii(name);
        let is_snake_case = !name.contains(|c: char| c.is_ascii_uppercase());
        self.claim(if is_snake_case { name } else { name.to_snake_case() }, "")
    }

    pub fn case(&mut self, name: &str) -> String {
        self.claim(camel_case(name), "")
    }

    fn claim(&mut self, mut wanted: String, reserved: &str) -> String {
        if !wanted.contains(|c| c != '_') {
            wanted = "Unnamed".into();
        } else if wanted.starts_with(|c: char| c.is_ascii_digit()) {
            wanted.insert(0, '_');
        } else if KEYWORDS.split(' ').chain(reserved.split(' ')).any(|word| word == wanted) {
            wanted.push('_');
        }
        let (mut name, mut number) = (wanted.clone(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

/// A name that is fit for a type stays as it is: `AIState` does not become `AiState`.
fn camel_case(name: &str) -> String {
    let name = ascii(name);
    let is_fit = name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains('_');
    if is_fit { name } else { name.to_upper_camel_case() }
}

/// Not every letter is allowed in an identifier, and Rust takes some distinct ones for the same.
fn ascii(name: &str) -> String {
    let spell = |c: char| match c {
        '-' => "_".into(),
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => c.to_string(),
        _ => format!("u{:x}", u32::from(c)),
    };
    name.chars().map(spell).collect()
}
