//! One quick pass over a wasm file, for what takes few bytes to say and the host far more to do.

use wasmparser::{
    BinaryReaderError, ElementItems, ElementKind, Encoding, KnownCustom, Name, NameSectionReader, Parser,
    Payload,
};

use crate::memory::MAX_CORE_INSTANCES;

const MAX_MODULES: usize = 256;
const MAX_FUNCTIONS: usize = 250_000;
const MAX_LOCALS: usize = 10_000_000;
/// wasmtime copies a function's name for each frame of each trap.
const MAX_NAME: usize = 64 << 10;
/// Components that each use the one before twice are unfolded into 2ⁿ copies.
const MAX_COPIES: usize = 4096;
const MAX_BOOKKEEPING: usize = 128 << 20;

/// An instance's store, its handles and its lines of output.
const BASE_BYTES: usize = 128 << 10;
/// The most that an instance keeps for one function, import, global or passive element.
const ITEM_BYTES: usize = 32;

pub(super) enum Finding {
    Malformed(BinaryReaderError),
    Absurd(String),
}

impl From<BinaryReaderError> for Finding {
    fn from(why: BinaryReaderError) -> Self {
        Self::Malformed(why)
    }
}

/// A module or a component, while it is read.
#[derive(Default)]
struct Scope {
    items: usize,
    core_instances: usize,
    component_instances: usize,
}

#[derive(Default)]
struct Survey {
    open: Vec<Scope>,
    modules: usize,
    functions: usize,
    locals: usize,
    longest_name: usize,
    most_items: usize,
    /// Bounds how often a nested component is instantiated.
    copies: usize,
    core_instances: usize,
}

/// Gives at least the bytes that the host holds for each instance, which wasmtime's limiter does
/// not see.
pub(super) fn check(wasm: &[u8]) -> Result<usize, Finding> {
    let mut survey = Survey { copies: 1, ..Survey::default() };
    for payload in Parser::new(0).parse_all(wasm) {
        survey.add(payload?)?;
    }
    let instances = survey.core_instances.min(MAX_CORE_INSTANCES);
    let bookkeeping = survey.most_items.saturating_mul(ITEM_BYTES * instances).saturating_add(BASE_BYTES);
    let counts = [
        ("core modules", survey.modules, MAX_MODULES),
        ("functions", survey.functions, MAX_FUNCTIONS),
        ("local variables", survey.locals, MAX_LOCALS),
        ("bytes in one function's name", survey.longest_name, MAX_NAME),
        ("possible copies of nested components", survey.copies, MAX_COPIES),
        ("bytes of globals, functions and elements for each instance", bookkeeping, MAX_BOOKKEEPING),
    ];
    match counts.into_iter().find(|(_, found, limit)| found > limit) {
        Some((what, found, limit)) => Err(Finding::Absurd(format!(
            "its code has {found} {what}, and the limit is {limit}; make it smaller"
        ))),
        None => Ok(bookkeeping),
    }
}

impl Survey {
    fn add(&mut self, payload: Payload) -> Result<(), BinaryReaderError> {
        let mut more = Scope::default();
        match payload {
            Payload::Version { encoding, .. } => {
                self.modules += usize::from(encoding == Encoding::Module);
                self.open.push(Scope::default());
            }
            Payload::End(_) => self.close(),
            Payload::ImportSection(imports) => more.items = imports.count() as usize,
            Payload::GlobalSection(globals) => more.items = globals.count() as usize,
            Payload::ElementSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let count = match segment.items {
                        _ if !matches!(segment.kind, ElementKind::Passive) => 0,
                        ElementItems::Functions(items) => items.count(),
                        ElementItems::Expressions(_, items) => items.count(),
                    };
                    more.items += 1 + count as usize;
                }
            }
            Payload::DataSection(segments) => more.items = segments.count() as usize,
            Payload::CodeSectionEntry(body) => {
                (self.functions, more.items) = (self.functions + 1, 1);
                for locals in body.get_locals_reader()? {
                    self.locals = self.locals.saturating_add(locals?.0 as usize);
                }
            }
            Payload::InstanceSection(instances) => {
                for instance in instances {
                    more.core_instances +=
                        usize::from(matches!(instance?, wasmparser::Instance::Instantiate { .. }));
                }
            }
            Payload::ComponentInstanceSection(instances) => {
                more.component_instances = instances.count() as usize
            }
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(names) = section.as_known() {
                    self.longest_name = self.longest_name.max(longest_name(names));
                }
            }
            _ => {}
        }
        if let Some(scope) = self.open.last_mut() {
            scope.items = scope.items.saturating_add(more.items);
            scope.core_instances += more.core_instances;
            scope.component_instances = scope.component_instances.saturating_add(more.component_instances);
        }
        Ok(())
    }

    fn close(&mut self) {
        let Some(scope) = self.open.pop() else { return };
        self.most_items = self.most_items.max(scope.items);
        self.copies = self.copies.saturating_mul(scope.component_instances.max(1));
        if self.open.is_empty() {
            self.core_instances = self.core_instances.saturating_mul(self.copies);
        }
        self.core_instances = self.core_instances.saturating_add(scope.core_instances);
    }
}

/// Names are optional, so damage among them only ends the search, as it does wasmtime's.
fn longest_name(section: NameSectionReader) -> usize {
    let functions = section.into_iter().map_while(Result::ok).filter_map(|part| match part {
        Name::Function(names) => names.into_iter().map_while(Result::ok).map(|it| it.name.len()).max(),
        _ => None,
    });
    functions.max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(component: &str) -> Result<usize, String> {
        check(&wat::parse_str(format!("(component {component})")).unwrap()).map_err(|finding| match finding {
            Finding::Malformed(why) => why.to_string(),
            Finding::Absurd(message) => message,
        })
    }

    #[test]
    fn what_is_absurd_is_refused_by_name() {
        let module = |items: String| format!("(core module $m {items})");
        let instances = "(core instance (instantiate $m))".repeat(128);
        let doubling = |n: usize| {
            let twice = format!("(instance (instantiate $c{n}))").repeat(2);
            format!("(component $c{} {twice})", n + 1)
        };
        let cases = [
            ("(core module)".repeat(257), "257 core modules"),
            (module("(func)".repeat(250_001)), "250001 functions"),
            (module(format!("(func (local{}))", " i32".repeat(50_000)).repeat(201)), "local variables"),
            (module(format!("(func ${})", "a".repeat(MAX_NAME + 1))), "65537 bytes in one function's name"),
            (
                format!("(component $c0) {}", (0..13).map(doubling).collect::<String>()),
                "8192 possible copies",
            ),
            (module("(global i32 (i32.const 0))".repeat(40_000)) + &instances, "for each instance"),
        ];
        for (component, words) in cases {
            let message = survey(&component).unwrap_err();
            assert!(message.contains(words), "expected `{words}` in: {message}");
        }
    }

    #[test]
    fn an_instance_is_weighed_by_its_items() {
        let component = "(core module $m (func) (global i32 (i32.const 0))) (core instance (instantiate $m))";
        assert_eq!(survey(component), Ok(BASE_BYTES + 2 * ITEM_BYTES));
    }
}
