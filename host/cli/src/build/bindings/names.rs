//! Identifiers for declared names.

use std::collections::HashSet;

use heck::{ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::language::Language;

/// What a language keeps for itself, and what the generated source refers to and so must not hide.
struct Reserved {
    keywords: &'static str,
    modules: &'static str,
    types: &'static str,
    fields: &'static str,
}

const RUST: Reserved = Reserved {
    keywords: "Self abstract as async await become box break const continue crate do dyn else enum extern false \
        final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
        struct super trait true try type typeof unsafe unsized use virtual where while yield",
    // These would be ambiguous after `use deps::*`.
    modules: "alloc core std wardian_sdk",
    types: "Box Bytes Default Entity Err Map None Ok Option Owned Prefab Result Some String Vec",
    fields: "",
};

const C: Reserved = Reserved {
    keywords: "alignas alignof asm auto bool break case char const constexpr continue default do double else enum \
        extern false float for goto if inline int long nullptr register restrict return short signed sizeof \
        static static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void \
        volatile while",
    modules: "wd",
    types: "",
    // Macros of the standard headers, and what a variant has beside its cases.
    fields: "complex errno math_errhandling noreturn stderr stdin stdout tag",
};

const PYTHON: Reserved = Reserved {
    keywords: "False None True and as assert async await break class continue def del elif else except finally for \
        from global if import in is lambda nonlocal not or pass raise return try while with yield",
    modules: "",
    types: "Annotated Enum",
    fields: "bool bytes dataclass dict float list self str tuple w",
};

const JS: Reserved = Reserved {
    keywords: "",
    modules: "",
    types: "Infinity Map NaN Uint8Array",
    // Every object inherits these.
    fields: "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf",
};

/// One namespace. Each identifier that it gives is new in it.
pub struct Scope {
    pub language: Language,
    taken: HashSet<String>,
}

impl Scope {
    pub fn new(language: Language) -> Self {
        Self { language, taken: HashSet::new() }
    }

    fn reserved(&self) -> &'static Reserved {
        match self.language {
            Language::C => &C,
            Language::Python => &PYTHON,
            Language::Js => &JS,
            _ => &RUST,
        }
    }

    pub fn module(&mut self, name: &str) -> String {
        self.claim(ascii(name).to_snake_case(), self.reserved().modules)
    }

    pub fn item(&mut self, name: &str) -> String {
        self.claim(camel_case(name), self.reserved().types)
    }

    /// For a name that is an identifier already.
    pub fn exactly(&mut self, name: String) -> String {
        self.claim(name, self.reserved().types)
    }

    pub fn field(&mut self, name: &str) -> String {
        let name = ascii(name);
        // Elsewhere, underscores at the start can have a meaning.
        let is_fit = self.language == Language::Rust && !name.contains(|c: char| c.is_ascii_uppercase());
        let wanted = match self.language {
            Language::Js => name.to_lower_camel_case(),
            _ if is_fit => name,
            _ => name.to_snake_case(),
        };
        self.claim(wanted, self.reserved().fields)
    }

    pub fn case(&mut self, name: &str) -> String {
        match self.language {
            Language::C => self.field(name),
            Language::Python => self.claim(ascii(name).to_shouty_snake_case(), ""),
            _ => self.claim(camel_case(name), ""),
        }
    }

    fn claim(&mut self, mut wanted: String, reserved: &str) -> String {
        if !wanted.contains(|c| c != '_') {
            wanted = "Unnamed".into();
        } else if wanted.starts_with(|c: char| c.is_ascii_digit()) {
            wanted.insert(0, '_');
        } else if self.reserved().keywords.split(' ').chain(reserved.split(' ')).any(|word| word == wanted) {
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
