//! Modules written in WAT, for what no SDK would do.
//!
//! Pages 0 and 1 of the memory are the test's own. The results of exports can point at address 0,
//! whose zeros mean "ok". The declaration lies in page 2, and what the host hands over goes to
//! page 3 and on, which are used again in each run.

use wardian::{Builder, Host, TickReport};
use wardian_abi::{Declaration, Field, Function, Schema, System};
use wardian_world::content::Package;
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::abi::{AbiVariant, WasmType};

const PAGE: usize = 1 << 16;
const GUEST: &str = "wardian:module/guest@0.1.0";

/// Each export with its parameters.
const EXPORTS: [(&str, &str); 5] = [
    ("describe", ""),
    ("run-system", "(param $index i32) (param $tick i64) (param $dt f32) (param $elapsed f64)"),
    (
        "run-handler",
        "(param $index i32) (param $tick i64) (param $dt f32) (param $elapsed f64) (param $target i64)
         (param $event i32) (param $event_len i32) (param $components i32) (param $components_len i32)",
    ),
    (
        "run-listener",
        "(param $index i32) (param $tick i64) (param $dt f32) (param $elapsed f64)
         (param $changes i32) (param $changes_len i32)",
    ),
    ("migrate", "(param $index i32) (param $rows i32) (param $rows_len i32)"),
];

/// A module in the making. Its code can call each function of the host by name, as in `call $send-now`.
#[derive(Clone)]
pub struct Wat {
    name: String,
    files: Vec<(String, Vec<u8>)>,
    declaration: Declaration,
    bodies: [String; 5],
    imports: String,
    items: String,
    /// More WIT packages, and the interfaces of theirs that it imports.
    packages: Vec<String>,
    interfaces: String,
    /// More sections of the wasm component.
    tail: Vec<u8>,
}

impl Wat {
    /// Declares nothing, and each of its runs does nothing.
    pub fn new(name: &str) -> Self {
        let mut bodies = ["i32.const 0"; 5].map(String::from);
        bodies[0] = format!("i32.const {}", 2 * PAGE);
        let (schemas, systems, handlers, listeners, migrations) = Default::default();
        let declaration = Declaration { schemas, systems, handlers, listeners, migrations };
        let (imports, items, packages, interfaces, tail) = Default::default();
        let files = vec![("module.toml".into(), crate::manifest(name, &[]).into())];
        Self { name: name.into(), files, declaration, bodies, imports, items, packages, interfaces, tail }
    }

    /// Adds or replaces a file, such as `module.toml`.
    pub fn file(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.files.retain(|(other, _)| other != path);
        self.files.push((path.into(), contents.into()));
        self
    }

    /// Changes what `describe` returns.
    pub fn declare(mut self, change: impl FnOnce(&mut Declaration)) -> Self {
        change(&mut self.declaration);
        self
    }

    /// Sets the body of an export, which must leave the address of its result.
    pub fn export(mut self, name: &str, body: &str) -> Self {
        self.bodies[EXPORTS.iter().position(|(other, _)| *other == name).unwrap()] = body.into();
        self
    }

    /// Declares the system `update`, which runs `body` and succeeds.
    pub fn system(self, body: &str) -> Self {
        let system = System { function: function("update"), stage: "update".into() };
        self.declare(|all| all.systems.push(system)).export("run-system", &format!("{body} i32.const 0"))
    }

    /// Adds functions, globals, tables or data.
    pub fn items(mut self, items: &str) -> Self {
        self.items += items;
        self
    }

    /// Adds core imports. Those from `wasi_snapshot_preview1` bring in its adapter.
    pub fn imports(mut self, imports: &str) -> Self {
        self.imports += imports;
        self
    }

    /// Adds a WIT package, and lets the code import these of its interfaces, named in full.
    pub fn wit(mut self, package: &str, interfaces: &[&str]) -> Self {
        self.packages.push(package.into());
        self.interfaces.extend(interfaces.iter().map(|name| format!("import {name};")));
        self
    }

    /// Nests a wasm component with these items, and instantiates it too.
    pub fn beside(self, items: &str) -> Self {
        let nested = wat::parse_str(format!("(component {items})")).unwrap();
        assert!(nested.len() < 1 << 14);
        let header = [4, nested.len() as u8 | 0x80, (nested.len() >> 7) as u8];
        // It comes after the one that the encoder makes for the exports.
        Self { tail: [&header, &nested[..], &[5, 4, 1, 0, 1, 0]].concat(), ..self }
    }

    /// A builder that has this module.
    pub fn builder(&self) -> Builder {
        self.add_to(Host::builder())
    }

    pub fn add_to(&self, builder: Builder) -> Builder {
        builder.load_bytes(format!("{}.wasm", self.name), self.pack())
    }

    /// The `.wasm` file.
    pub fn pack(&self) -> Vec<u8> {
        let mut problems = Vec::new();
        let package = Package::from_files(&self.name, self.files.clone(), &mut problems);
        package.unwrap_or_else(|| panic!("{problems:?}")).pack(Some(&self.component()))
    }

    fn component(&self) -> Vec<u8> {
        let mut resolve = wit_parser::Resolve::new();
        resolve.push_str("wardian.wit", wardian_abi::WIT).unwrap();
        let mut core = wat::parse_str(self.text(&host_imports(&resolve))).unwrap();
        for package in &self.packages {
            resolve.push_str("more.wit", package).unwrap();
        }
        let world = format!(
            "package test:wat; world all {{ include wardian:module/module@0.1.0; {} }}",
            self.interfaces
        );
        let package = resolve.push_str("all.wit", &world).unwrap();
        let world = resolve.select_world(&[package], None).unwrap();
        wit_component::embed_component_metadata(&mut core, &resolve, world, StringEncoding::UTF8).unwrap();
        let adapter = wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER;
        let mut encoder = ComponentEncoder::default().module(&core).unwrap();
        if self.imports.contains("wasi_snapshot_preview1") {
            encoder = encoder.adapter("wasi_snapshot_preview1", adapter).unwrap();
        }
        [encoder.encode().unwrap(), self.tail.clone()].concat()
    }

    fn text(&self, host_imports: &str) -> String {
        let Self { imports, items, .. } = self;
        let (declaration, heap) = (escape(&Image::of(&self.declaration)), 3 * PAGE);
        let exports = EXPORTS.iter().zip(&self.bodies).map(|((name, parameters), body)| {
            format!(
                r#"(func ${name} (export "{GUEST}#{name}") {parameters} (result i32) {body})
                   (func (export "cabi_post_{GUEST}#{name}") (param i32)
                       (global.set $heap (global.get $kept)))"#
            )
        });
        format!(
            r#"(module {host_imports} {imports}
                (memory (export "memory") 4)
                (data (i32.const {at}) "{declaration}")
                (global $heap (mut i32) (i32.const {heap}))
                (global $kept (mut i32) (i32.const {heap}))
                (func $realloc (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
                    (local $lacking i32)
                    (global.get $heap)
                    (global.set $heap (i32.and (i32.const -16)
                        (i32.add (i32.add (global.get $heap) (local.get $size)) (i32.const 15))))
                    ;; The preview1 adapter takes two whole pages, for good.
                    (if (i32.eq (local.get $size) (i32.const {PAGE})) (then (global.set $kept (global.get $heap))))
                    (local.set $lacking (i32.sub (i32.shr_u (global.get $heap) (i32.const 16)) (memory.size)))
                    (if (i32.ge_s (local.get $lacking) (i32.const 0))
                        (then (drop (memory.grow (i32.add (local.get $lacking) (i32.const 1)))))))
                {exports} {items})"#,
            at = 2 * PAGE,
            exports = exports.collect::<String>(),
        )
    }
}

/// A function with no queries and no options.
pub fn function(name: &str) -> Function {
    Function { name: name.into(), queries: Vec::new(), options: Vec::new() }
}

/// A function `$say` that logs an i64, as `said` reads it. It uses the memory from 65,000 to 65,016.
pub const SAY: &str = r#"
    (func $say (param $value i64) (local $at i32)
        (loop
            (i32.store8 offset=65000 (local.get $at)
                (i32.add (i32.const 97) (i32.wrap_i64 (i64.shr_u (local.get $value) (i64.const 60)))))
            (local.set $value (i64.shl (local.get $value) (i64.const 4)))
            (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 16))))
        (call $log (i32.const 2) (i32.const 65000) (i32.const 16)))"#;

/// The numbers that were given to `$say` in a tick without faults.
#[track_caller]
pub fn said(report: TickReport) -> Vec<u64> {
    assert_eq!(report.faults, []);
    let number = |text: &str| text.bytes().fold(0, |value, digit| value << 4 | u64::from(digit - b'a'));
    report.logs.iter().map(|line| number(&line.message)).collect()
}

/// A data segment.
pub fn data(address: usize, bytes: impl AsRef<[u8]>) -> String {
    format!(r#"(data (i32.const {address}) "{}")"#, escape(bytes.as_ref()))
}

fn escape(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("\\{byte:02x}")).collect()
}

fn host_imports(resolve: &wit_parser::Resolve) -> String {
    let (_, host) = resolve.interfaces.iter().find(|(_, it)| it.name.as_deref() == Some("host")).unwrap();
    let words = |types: &[WasmType]| -> String {
        let word = |ty: &WasmType| match ty {
            WasmType::I64 | WasmType::PointerOrI64 => " i64",
            WasmType::F32 => " f32",
            WasmType::F64 => " f64",
            WasmType::I32 | WasmType::Pointer | WasmType::Length => " i32",
        };
        types.iter().map(word).collect()
    };
    let imports = host.functions.iter().map(|(name, function)| {
        let signature = resolve.wasm_signature(AbiVariant::GuestImport, function);
        let (params, results) = (words(&signature.params), words(&signature.results));
        format!(r#"(import "wardian:module/host@0.1.0" "{name}" (func ${name} (param{params}) (result{results})))"#)
    });
    imports.collect()
}

/// A declaration in the canonical ABI, where each of its parts is a run of 32-bit words.
struct Image(Vec<u8>);

impl Image {
    fn of(all: &Declaration) -> Vec<u8> {
        let mut image = Self(vec![0; 40]);
        let lists = [
            image.list(&all.schemas, Self::schema),
            image.list(&all.systems, |to, it| [to.function(&it.function), to.bytes(&it.stage)].concat()),
            image.list(&all.handlers, |to, it| {
                [to.function(&it.function), vec![it.event], to.terms(&it.filter)].concat()
            }),
            image.list(&all.listeners, |to, it| {
                [to.function(&it.function), vec![it.component, it.kinds]].concat()
            }),
            image.list(&all.migrations, |to, it| [to.schema(&it.before), to.schema(&it.after)].concat()),
        ];
        image.0.splice(..40, lists.concat().into_iter().flat_map(u32::to_le_bytes));
        assert!(image.0.len() <= PAGE, "the declaration must fit its page");
        image.0
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> Vec<u32> {
        let (start, bytes) = (2 * PAGE + self.0.len(), bytes.as_ref());
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        vec![start as u32, bytes.len() as u32]
    }

    fn list<T>(&mut self, items: &[T], words: impl Fn(&mut Self, &T) -> Vec<u32>) -> Vec<u32> {
        let bytes: Vec<_> =
            items.iter().flat_map(|item| words(self, item)).flat_map(u32::to_le_bytes).collect();
        vec![self.bytes(bytes)[0], items.len() as u32]
    }

    fn attributes(&mut self, pairs: &[(String, String)]) -> Vec<u32> {
        self.list(pairs, |to, (key, value)| [to.bytes(key), to.bytes(value)].concat())
    }

    fn terms(&mut self, terms: &[wardian_abi::Term]) -> Vec<u32> {
        self.list(terms, |_, term| vec![term.op, term.schema])
    }

    fn function(&mut self, it: &Function) -> Vec<u32> {
        let queries = self.list(&it.queries, |to, terms| to.terms(terms));
        [self.bytes(&it.name), queries, self.attributes(&it.options)].concat()
    }

    fn field(&mut self, it: &Field) -> Vec<u32> {
        let (name, ty, default) = (self.bytes(&it.name), self.bytes(&it.type_), self.bytes(&it.default));
        [name, ty, default, self.attributes(&it.attributes), self.bytes(&it.doc)].concat()
    }

    fn schema(&mut self, it: &Schema) -> Vec<u32> {
        let definitions = self.list(&it.definitions, |to, it| {
            [to.bytes(&it.name), vec![it.kind], to.list(&it.members, Self::field), to.bytes(&it.doc)].concat()
        });
        let (name, fields) = (self.bytes(&it.name), self.list(&it.fields, Self::field));
        [name, vec![it.kind], fields, definitions, self.attributes(&it.attributes), self.bytes(&it.doc)]
            .concat()
    }
}
