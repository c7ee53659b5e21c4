//! A module in WAT that makes the host calls which a script lists, with no SDK to stop it.
//!
//! It logs the message of each refusal. A script is a list of steps, then the bytes that they point at.

use std::sync::LazyLock;

use wardian::{Builder, TickReport};
use wardian_abi::{Command, CommandOp, Handler, Listener, Schema, SchemaKind, System, Term, TermOp};
use wit_parser::abi::{AbiVariant, WasmType};
use wit_parser::{Resolve, SizeAlign, Type, TypeDefKind};

use crate::manifest;
use crate::wat::{SAY, Wat, data, function};

/// Where the host puts each answer.
pub const ANSWER: u64 = 64;
/// The room for each function's script, the first of which lies one room in.
pub const ROOM: usize = 8000;
/// A step is its op and eleven arguments.
const STEP: usize = 12 * 8;
/// What a function returns lies before its steps.
const HEAD: usize = 24;

const COPY: u64 = 100;
const REPEAT: u64 = 101;
const SPIN: u64 = 102;
const TRAP: u64 = 103;
const TELL_NUMBER: u64 = 104;
const TELL_TEXT: u64 = 105;

pub struct Import {
    pub name: String,
    /// Without the address of the answer.
    pub parameters: Vec<WasmType>,
    has_address: bool,
    has_result: bool,
    /// Where the message lies in its answer, if it can be refused.
    refusal: Option<usize>,
}

pub static IMPORTS: LazyLock<Vec<Import>> = LazyLock::new(|| {
    let (mut resolve, mut sizes) = (Resolve::new(), SizeAlign::default());
    resolve.push_str("wardian.wit", wardian_abi::WIT).unwrap();
    sizes.fill(&resolve);
    let (_, host) = resolve.interfaces.iter().find(|(_, it)| it.name.as_deref() == Some("host")).unwrap();
    let import = |(name, function): (&String, &wit_parser::Function)| {
        let mut signature = resolve.wasm_signature(AbiVariant::GuestImport, function);
        signature.params.truncate(signature.params.len() - usize::from(signature.retptr));
        let is_refusable = |ty: &&Type| matches!(ty, Type::Id(id) if matches!(resolve.types[*id].kind, TypeDefKind::Result(_)));
        Import {
            name: name.clone(),
            parameters: signature.params,
            has_address: signature.retptr,
            has_result: !signature.results.is_empty(),
            refusal: function
                .result
                .as_ref()
                .filter(is_refusable)
                .map(|ty| sizes.align(ty).align_wasm32() + 4),
        }
    };
    host.functions.iter().map(import).collect()
});

#[derive(Clone, Copy)]
pub enum Word {
    Number(u64),
    /// The address of this place among the script's bytes.
    Place(usize),
}

use Word::{Number, Place};

#[derive(Clone, Default)]
pub struct Script {
    steps: Vec<Vec<Word>>,
    bytes: Vec<u8>,
    flow: u32,
    event: Option<[Word; 2]>,
}

pub fn command(op: CommandOp, target: u64, schema: u32, data: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    Command::put(&mut out, op, target, schema, |out| out.extend_from_slice(data));
    out
}

pub fn words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn script() -> Script {
    Script::default()
}

impl Script {
    /// The address and length of a copy of `bytes`.
    pub fn keep(&mut self, bytes: &[u8]) -> [Word; 2] {
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        self.bytes.extend_from_slice(bytes);
        [Place(self.bytes.len() - bytes.len()), Number(bytes.len() as u64)]
    }

    fn step(mut self, op: u64, arguments: &[Word]) -> Self {
        self.steps.push([&[Number(op)], arguments].concat());
        self
    }

    pub fn call_with(self, import: &str, arguments: &[Word]) -> Self {
        self.step(1 + IMPORTS.iter().position(|it| it.name == import).unwrap() as u64, arguments)
    }

    pub fn call(self, import: &str, numbers: &[u64]) -> Self {
        self.call_with(import, &Vec::from_iter(numbers.iter().copied().map(Number)))
    }

    /// With a list as the last argument.
    pub fn call_on(mut self, import: &str, numbers: &[u64], bytes: &[u8]) -> Self {
        let arguments: Vec<_> = numbers.iter().copied().map(Number).chain(self.keep(bytes)).collect();
        self.call_with(import, &arguments)
    }

    pub fn apply(self, op: CommandOp, target: u64, schema: u32, data: &[u8]) -> Self {
        self.call_on("apply", &[], &command(op, target, schema, data))
    }

    /// Reserves ids, and applies commands that have the first of them at these offsets.
    pub fn with_ids(mut self, count: u64, commands: &[u8], offsets: &[usize]) -> Self {
        let kept @ [Place(start), _] = self.keep(commands) else { unreachable!() };
        let copy =
            |script: Self, offset: &usize| script.step(COPY, &[Number(ANSWER + 8), Place(start + offset)]);
        offsets.iter().fold(self.call("reserve-ids", &[count]), copy).call_with("apply", &kept)
    }

    /// Spawns instances of a prefab or, for 0, entities with one component.
    pub fn spawn(self, [prefab, sector, count]: [u64; 3], component: Option<(u32, &[u8])>) -> Self {
        let spawn = command(CommandOp::Spawn, 0, 0, &words(&[prefab, sector, count]));
        let add = component.map(|(schema, row)| command(CommandOp::Add, 0, schema, row));
        let offsets = [1, spawn.len() + 1];
        self.with_ids(
            count,
            &[&spawn[..], add.as_deref().unwrap_or_default()].concat(),
            &offsets[..1 + add.iter().len()],
        )
    }

    pub fn timer(self, target: u64, schema: u32, [delay, period]: [f64; 2], row: &[u8]) -> Self {
        let data = [&words(&[0, delay.to_bits(), period.to_bits()]), row].concat();
        self.with_ids(1, &command(CommandOp::StartTimer, target, schema, &data), &[17])
    }

    /// Has all of the steps so far run so many times.
    pub fn times(self, count: u64) -> Self {
        self.step(REPEAT, &[Number(count)])
    }

    pub fn forever(self) -> Self {
        self.times(u64::MAX)
    }

    /// Burns about so much fuel.
    pub fn burn(self, fuel: u64) -> Self {
        self.step(SPIN, &[Number(fuel / 5)])
    }

    pub fn trap(self) -> Self {
        self.step(TRAP, &[])
    }

    /// Logs the 32-bit number at this offset of the last answer, for `said`.
    pub fn say(self, offset: u64) -> Self {
        self.step(TELL_NUMBER, &[Number(ANSWER + offset)])
    }

    /// Logs the string at this offset of the last answer.
    pub fn quote(self, offset: u64) -> Self {
        self.step(TELL_TEXT, &[Number(ANSWER + offset)])
    }

    pub fn log(self, text: &str) -> Self {
        self.call_on("log", &[2], text.as_bytes())
    }

    /// What a handler returns.
    pub fn answer(mut self, flow: u32, event: Option<&[u8]>) -> Self {
        Self { flow, event: event.map(|row| self.keep(row)), ..self }
    }

    pub fn size(&self) -> usize {
        HEAD + STEP * (self.steps.len() + 1) + self.bytes.len()
    }

    /// The script as it has to lie at `address`.
    pub fn image(&self, address: usize) -> Vec<u8> {
        let value = |word: &Word| match *word {
            Number(number) => number,
            Place(offset) => (address + self.size() - self.bytes.len() + offset) as u64,
        };
        let [start, len] = self.event.unwrap_or([Number(0); 2]).map(|word| value(&word) as u32);
        let mut image =
            [0, self.flow, self.event.is_some().into(), start, len, 0].map(u32::to_le_bytes).concat();
        for step in self.steps.iter().chain([&Vec::new()]) {
            let end = image.len() + STEP;
            image.extend(step.iter().flat_map(|word| value(word).to_le_bytes()));
            image.resize(end, 0);
        }
        [image, self.bytes.clone()].concat()
    }
}

fn player() -> String {
    let word = |index: usize| format!("(i64.load offset={} (local.get $at))", 8 * index + 8);
    let small = |index| format!("(i32.wrap_i64 {})", word(index));
    let text_at = |address: &str| {
        format!("(call $log (i32.const 2) (i32.load {address}) (i32.load offset=4 {address}))")
    };
    let calls = (1..).zip(IMPORTS.iter()).map(|(op, import)| {
        let arguments = import.parameters.iter().enumerate().map(|(index, ty)| match ty {
            WasmType::I64 | WasmType::PointerOrI64 => word(index),
            _ => small(index),
        });
        let address = if import.has_address { format!("(i32.const {ANSWER})") } else { String::new() };
        let call = format!("(call ${} {} {address})", import.name, arguments.collect::<String>());
        let tell = import.refusal.map(|offset| text_at(&format!("(i32.const {})", ANSWER as usize + offset)));
        let tell = tell.map(|tell| format!("(if (i32.load8_u (i32.const {ANSWER})) (then {tell}))"));
        (op, if import.has_result { format!("(drop {call})") } else { call + &tell.unwrap_or_default() })
    });
    let others = [
        (COPY, format!("(i64.store {} (i64.load {}))", small(1), small(0))),
        (
            REPEAT,
            format!(
                "(if (i64.lt_u (local.tee $round (i64.add (local.get $round) (i64.const 1))) {})
                     (then (local.set $at (local.get $start)) (br $next)))",
                word(0)
            ),
        ),
        (
            SPIN,
            format!(
                "(local.set $left {}) (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))",
                small(0)
            ),
        ),
        (TRAP, "unreachable".into()),
        (TELL_NUMBER, format!("(call $say (i64.load32_u {}))", small(0))),
        (TELL_TEXT, text_at(&small(0))),
    ];
    let cases = calls
        .chain(others)
        .map(|(op, body)| format!("(if (i32.eq (local.get $op) (i32.const {op})) (then {body}))"));
    format!(
        "(func $play (param $script i32) (result i32)
            (local $start i32) (local $at i32) (local $op i32) (local $left i32) (local $round i64)
            (local.set $at (local.tee $start (i32.add (local.get $script) (i32.const {HEAD}))))
            (loop $next
                (if (i32.eqz (local.tee $op (i32.load (local.get $at)))) (then (return (local.get $script))))
                {}
                (global.set $heap (global.get $kept))
                (local.set $at (i32.add (local.get $at) (i32.const {STEP})))
                (br $next))
            unreachable)",
        cases.collect::<String>()
    )
}

/// Its functions are called `system0`, `handler1` and so on, in the order in which they are added.
#[derive(Clone)]
pub struct Puppet {
    wat: Wat,
    /// The rooms of its systems, handlers and listeners.
    rooms: [Vec<usize>; 3],
}

pub fn terms(terms: &[(TermOp, u32)]) -> Vec<Term> {
    terms.iter().map(|(op, schema)| Term { op: *op as u32, schema: *schema }).collect()
}

pub fn component(name: &str, fields: &[(&str, &str)]) -> Schema {
    Schema::plain(name, SchemaKind::Component, fields)
}

pub fn event(name: &str, fields: &[(&str, &str)]) -> Schema {
    Schema::plain(name, SchemaKind::Event, fields)
}

pub fn marked(mut schema: Schema, key: &str, value: &str) -> Schema {
    schema.attributes.push((key.into(), value.into()));
    schema
}

/// The messages of a tick's log lines.
#[track_caller]
pub fn lines(report: TickReport) -> Vec<String> {
    assert_eq!(report.faults, []);
    report.logs.into_iter().map(|line| line.message).collect()
}

impl Puppet {
    /// `access` is the lines of its `[access]`.
    pub fn new(name: &str, dependencies: &[&str], access: &str, schemas: &[Schema]) -> Self {
        let wat =
            Wat::new(name).file("module.toml", format!("{}[access]\n{access}", manifest(name, dependencies)));
        let wat = wat.declare(|all| all.schemas = schemas.into()).items(SAY).items(&player());
        Self { wat, rooms: Default::default() }
    }

    pub fn change(self, change: impl FnOnce(Wat) -> Wat) -> Self {
        Self { wat: change(self.wat), ..self }
    }

    fn add(
        mut self,
        role: usize,
        script: &Script,
        declare: impl FnOnce(&mut wardian_abi::Declaration, usize),
    ) -> Self {
        let number = self.rooms.iter().map(Vec::len).sum::<usize>();
        let address = *self.rooms[role].push_mut((number + 1) * ROOM);
        assert!(script.size() <= ROOM && number < 7);
        self.change(|wat| {
            wat.items(&data(address, script.image(address))).declare(|all| declare(all, number))
        })
    }

    pub fn system(self, script: Script) -> Self {
        self.system_with(&[], &[], script)
    }

    pub fn system_with(self, query: &[(TermOp, u32)], options: &[(&str, &str)], script: Script) -> Self {
        self.add(0, &script, |all, number| {
            let mut function = function(&format!("system{number}"));
            function.queries.extend((!query.is_empty()).then(|| terms(query)));
            function.options.extend(
                options
                    .iter()
                    .filter(|(key, _)| *key != "stage")
                    .map(|(k, v)| (k.to_string(), v.to_string())),
            );
            let stage = options.iter().find(|(key, _)| *key == "stage").map_or("update", |(_, stage)| stage);
            all.systems.push(System { function, stage: stage.into() });
        })
    }

    pub fn init(self, script: Script) -> Self {
        self.system_with(&[], &[("stage", "init")], script)
    }

    pub fn handler(self, event: u32, script: Script) -> Self {
        self.handler_with(event, &[], &[], script)
    }

    pub fn handler_with(
        self,
        event: u32,
        filter: &[(TermOp, u32)],
        options: &[(&str, &str)],
        script: Script,
    ) -> Self {
        self.add(1, &script, |all, number| {
            let mut function = function(&format!("handler{number}"));
            function.options.extend(options.iter().map(|(key, value)| (key.to_string(), value.to_string())));
            all.handlers.push(Handler { function, event, filter: terms(filter) });
        })
    }

    pub fn listener(self, component: u32, script: Script) -> Self {
        self.add(2, &script, |all, number| {
            all.listeners.push(Listener {
                function: function(&format!("listener{number}")),
                component,
                kinds: 31,
            });
        })
    }

    pub fn wat(&self) -> Wat {
        let exports = ["run-system", "run-handler", "run-listener"].into_iter().zip(&self.rooms);
        exports.filter(|(_, rooms)| !rooms.is_empty()).fold(self.wat.clone(), |wat, (export, rooms)| {
            let play = |(index, room)| format!("(if (i32.eq (local.get $index) (i32.const {index})) (then (return (call $play (i32.const {room})))))");
            wat.export(export, &(rooms.iter().enumerate().map(play).collect::<String>() + "unreachable"))
        })
    }

    pub fn add_to(&self, builder: Builder) -> Builder {
        self.wat().add_to(builder)
    }

    pub fn builder(&self) -> Builder {
        self.wat().builder()
    }
}
