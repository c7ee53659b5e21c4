//! Calls every import of the host, from real wasm, with arguments that are valid, nearly so, or noise.

use std::collections::BTreeMap;

use wardian::{Host, Level};
use wardian_abi::{CommandOp, Schema, SchemaKind, TermOp, put_chunk};
use wardian_sdk::Resource;

use super::{Dice, drive, guarded};
use crate::DT;
use crate::bank::*;
use crate::cast::limits;
use crate::puppet::Word::Number;
use crate::puppet::{IMPORTS, ROOM, Script, Word, command, component, script, words};
use crate::wat::Wat;

const NOTES: u32 = SHOUT + 1;
const SCRIPTS: u32 = SHOUT + 2;
/// Where the scripts of systems, handlers and listeners lie.
const ROOMS: [usize; 3] = [ROOM, 3 * ROOM, 5 * ROOM];
const TICKS: usize = 30;

/// The three scripts, which the module copies into its memory in each run.
#[derive(Resource)]
struct Scripts {
    image: Vec<u8>,
}

fn module() -> Wat {
    let mut notes = component("Notes", &[("key", "string"), ("items", "list<owned-entity>")]);
    notes.fields[0].attributes.push(("index".into(), String::new()));
    let scripts = Schema::plain("bank:Scripts", SchemaKind::Resource, &[("image", "list<u8>")]);
    let puppet = visitor("fuzz", EVERYTHING)
        .change(|wat| wat.declare(|all| all.schemas.extend([notes, scripts])))
        .system_with(
            &[(TermOp::Write, TRAY), (TermOp::Read, GOLD), (TermOp::MaybeWrite, SACK)],
            &[],
            script(),
        )
        .system_with(&[(TermOp::Write, LOOT), (TermOp::State, GOLD)], &[("per-row", "")], script())
        .system_with(&[(TermOp::MaybeWrite, SACK)], &[], script())
        .handler(SHOUT, script())
        .handler_with(KNOCK, &[(TermOp::With, GOLD)], &[], script())
        .listener(LOOT, script());
    // The row is a chunk's length, a length of three bytes, and then the image.
    let fetch = format!(
        "(call $get (i64.const 0) (i32.const {SCRIPTS}) (i32.const 64))
         (memory.copy (i32.const {ROOM}) (i32.add (i32.load (i32.const 72)) (i32.const 7)) (i32.const {}))",
        6 * ROOM
    );
    let exports = ["run-system", "run-handler", "run-listener"].into_iter().zip(ROOMS);
    exports.fold(puppet.wat(), |wat, (export, room)| {
        wat.export(export, &format!("{fetch} (call $play (i32.const {room}))"))
    })
}

struct Author<'a> {
    dice: &'a mut Dice,
    /// Living entities, prefabs and the world.
    targets: Vec<u64>,
    /// For each of the module's schemas.
    handles: Vec<u32>,
    /// Whether it means to break the contract, which ends a run.
    is_sloppy: bool,
}

impl Author<'_> {
    fn slips(&mut self) -> bool {
        self.is_sloppy && self.dice.one_in(6)
    }

    fn target(&mut self) -> u64 {
        if self.dice.one_in(8) { self.dice.number() } else { self.dice.pick(&self.targets) }
    }

    /// The argument, and the index of the schema that it stands for.
    fn schema(&mut self, among: &[u32]) -> (u64, u32) {
        let index =
            if self.slips() { self.dice.below(self.handles.len()) as u32 } else { self.dice.pick(among) };
        match self.dice.below(4) {
            _ if self.slips() => (self.dice.number(), index),
            0 if index != ORIGIN => (self.handles[index as usize].into(), index),
            _ => (index.into(), index),
        }
    }

    fn component(&mut self) -> (u64, u32) {
        self.schema(&[
            SECRET, GOLD, GRAFFITI, VAULT, TRAY, TRAY, RATE, ORIGIN, LOOT, LOOT, SACK, SACK, NOTES, NOTES,
        ])
    }

    fn event(&mut self) -> (u64, u32) {
        self.schema(&[AUDIT, PAID, KNOCK, HAGGLE, SHOUT])
    }

    fn spoil(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        while self.slips() {
            self.dice.garble(&mut bytes);
        }
        bytes
    }

    /// As postcard.
    fn id(&mut self) -> Vec<u8> {
        let (mut bytes, mut rest) = (Vec::new(), self.target());
        while rest > 127 {
            bytes.push(rest as u8 | 128);
            rest >>= 7;
        }
        [bytes, vec![rest as u8]].concat()
    }

    /// A field as postcard.
    fn value(&mut self, schema: u32, field: u64) -> Vec<u8> {
        let len = self.dice.below(3);
        let value = match (schema, field) {
            (NOTES, 1) => [vec![len as u8], (0..len).flat_map(|_| self.id()).collect()].concat(),
            (NOTES | GRAFFITI, _) => [vec![len as u8], vec![b'a' + self.dice.below(3) as u8; len]].concat(),
            (VAULT | TRAY | SACK | ORIGIN, _) => self.id(),
            _ => vec![self.dice.below(128) as u8],
        };
        self.spoil(value)
    }

    fn row(&mut self, schema: u32) -> Vec<u8> {
        let mut row = Vec::new();
        match schema {
            NOTES | GRAFFITI => (0..1 + u64::from(schema == NOTES))
                .for_each(|n| put_chunk(&mut row, |out| out.extend(self.value(schema, n)))),
            VAULT | TRAY | SACK | ORIGIN => row = words(&[self.target()]),
            _ => row = vec![self.dice.below(4) as u8, 0, 0, 0],
        }
        self.spoil(row)
    }

    fn sector(&mut self) -> u64 {
        let any = self.dice.number();
        self.dice.pick(&[0, 0, 0, 9, any])
    }

    fn command(&mut self) -> Vec<u8> {
        use CommandOp::*;
        let op = self.dice.pick(&[
            Set,
            Set,
            Set,
            Add,
            Remove,
            Despawn,
            Send,
            Enable,
            Move,
            Merge,
            SetField,
            CancelTimer,
            Switch,
            Shutdown,
        ]);
        let ((schema, index), field) =
            (if op == Send { self.event() } else { self.component() }, self.dice.below(2) as u8);
        let data = match op {
            Set | Add | Send => self.row(index),
            Enable => vec![field],
            Move | Merge => words(&[self.sector()]),
            SetField => [vec![field, 0, 0, 0], self.value(index, field.into())].concat(),
            Switch => {
                [&[field], self.dice.pick(&["bank:interest", "system1", "update", ":", "é:é"]).as_bytes()]
                    .concat()
            }
            _ => Vec::new(),
        };
        let command = command(op, self.target(), schema as u32, &data);
        self.spoil(command)
    }

    fn call(&mut self, mut script: Script) -> Script {
        let import = &IMPORTS[self.dice.below(IMPORTS.len())];
        let (name, target, (schema, index)) = (import.name.as_str(), self.target(), self.component());
        let [field, start, end] = [self.dice.below(2) as u64, self.dice.number(), self.dice.number()];
        let numbers = |numbers: &[u64]| Vec::from_iter(numbers.iter().copied().map(Number));
        let mut arguments: Vec<Word> = match name {
            "get" | "is-enabled" | "value-token" | "get-value" => numbers(&[target, schema]),
            "owner-of" | "sector-of" | "exists" | "clone-entity" | "components-of" => numbers(&[target]),
            "type-token" | "prefabs-with" | "schema-of" => numbers(&[schema]),
            "get-many" => {
                vec![script.keep(&words(&[target, self.target(), target]))[0], Number(3), Number(schema)]
            }
            "find" => {
                let mut bound = || {
                    [
                        &[Number(self.dice.below(2) as u64)],
                        &script.keep(&self.value(index, 0))[..],
                        &[Number(field)],
                    ]
                    .concat()
                };
                [numbers(&[schema, 0]), bound(), bound()].concat()
            }
            "read-range" => numbers(&[target, schema, field, start, end]),
            "write-range" => [
                &numbers(&[target, schema, field, start % 2, end % 2])[..],
                &script.keep(&self.value(index, field)),
            ]
            .concat(),
            "reserve-ids" => numbers(&[if self.slips() { start } else { 1 + end % 65_536 }]),
            "send-now" => {
                let (event, index) = self.event();
                [&numbers(&[target, event])[..], &script.keep(&self.row(index))].concat()
            }
            "next-batch" => [
                &numbers(&[0, if self.slips() { start } else { 0 }, field])[..],
                &[script.keep(&words(&[9, end]))[0], Number(2)],
            ]
            .concat(),
            "write-batch" => {
                // Right for the first system's query if that has so many rows, and for the last's.
                let rows = 1 + self.dice.below(3);
                let column = words(&Vec::from_iter((0..rows).map(|_| self.target())));
                script = script.call("next-batch", &[0, 0]);
                [&numbers(&[0, if self.slips() { start } else { 0 }])[..], &script.keep(&column)].concat()
            }
            "apply" => script.keep(&self.command()).into(),
            "find-prefab" | "find-type" | "panicking" => {
                let text = self.dice.pick(&["bank:coin", "safe", "bank:Secret", "", ":", "\u{202e}:\0"]);
                script.keep(&self.spoil(text.into())).into()
            }
            "log" => [&numbers(&[3 + start % 9])[..], &script.keep(&self.spoil(b"\x1b[2J".into()))].concat(),
            "types" | "sender" | "random" => Vec::new(),
            _ => panic!("the fuzzer does not know `{name}`"),
        };
        assert_eq!(arguments.len(), import.parameters.len(), "{name}");
        if self.slips() && !arguments.is_empty() {
            let spoiled = self.dice.below(arguments.len());
            arguments[spoiled] = Number(self.dice.number());
        }
        script.call_with(name, &arguments)
    }

    fn step(&mut self, script: Script) -> Script {
        match self.dice.below(8) {
            0 => {
                let ((schema, index), sector, count) =
                    (self.component(), self.sector(), 1 + self.dice.below(3) as u64);
                let prefab = if self.dice.one_in(3) { self.target() } else { 0 };
                script.spawn([prefab, sector, count], Some((schema as u32, &self.row(index))))
            }
            1 if self.dice.one_in(3) => {
                let ((schema, index), odd) = (self.event(), f64::from_bits(self.dice.number()));
                let timing = [self.dice.pick(&[0.0, 0.1, odd]), self.dice.pick(&[-1.0, -1.0, 0.1, odd])];
                script.timer(self.target(), schema as u32, timing, &self.row(index))
            }
            1..=3 => {
                let commands: Vec<_> = (0..1 + self.dice.below(2)).flat_map(|_| self.command()).collect();
                script.call_on("apply", &[], &commands)
            }
            _ => self.call(script),
        }
    }

    fn script(&mut self, most_steps: usize) -> Script {
        self.is_sloppy = self.dice.one_in(3);
        let script = (0..self.dice.below(most_steps)).fold(script(), |script, _| self.step(script));
        let (flow, row) = (
            if self.slips() { self.dice.number() } else { self.dice.pick(&[0, 0, 0, 1, 2]) },
            self.row(SHOUT),
        );
        script.answer(flow as u32, self.dice.one_in(4).then_some(&row))
    }
}

fn write_scripts(host: &Host, dice: &mut Dice) {
    let world = host.world();
    let prefabs = ["coin", "safe"].map(|name| world.prefab(name).unwrap().to_bits());
    let entities = world.snapshot().query::<wardian::Entity>().to_vec().unwrap();
    let some: Vec<_> = (0..8).map(|_| dice.pick(&entities).to_bits()).collect();
    let names = schemas().into_iter().map(|it| it.name).chain(["Notes".into()]);
    let handle =
        |name: String| world.find_type(&name).or(world.find_type(&format!("fuzz:{name}"))).unwrap().0;
    let targets = (0..=ABROAD).chain(prefabs).chain(some).collect();
    let (mut author, mut image) =
        (Author { dice, targets, handles: names.map(handle).collect(), is_sloppy: false }, Vec::new());
    for (room, most_steps) in ROOMS.into_iter().zip([16, 5, 3]) {
        image.extend(author.script(most_steps).image(room));
        assert!(image.len() <= room + ROOM);
        image.resize(room + ROOM, 0);
    }
    world.set_resource(Scripts { image }).unwrap();
}

#[test]
fn no_call_panics_hangs_or_changes_what_the_module_has_no_grant_for() {
    let (wasm, mut outcomes, mut warm) = (module().pack(), BTreeMap::<_, u64>::new(), None);
    let cases = drive(12, |dice| {
        let limits = limits(|it| {
            (it.faults, it.fuel, it.fuel_per_tick, it.entities, it.depth) = (0, 1 << 20, 8 << 20, 300, 3)
        });
        let builder = bank_with(|m| _ = m.declare::<Scripts>()).load_bytes("fuzz.wasm", wasm.clone());
        let mut host =
            furnish(builder.limits(limits).threads(1 + dice.below(2)).check_purity(dice.one_in(16)));
        let (before, mut paid) = (guarded(&host), host.world().subscribe::<Paid>().unwrap());
        for _ in 0..TICKS {
            write_scripts(&host, dice);
            let knock = host.world().send_now(entity(CLIENT), Knock { amount: 5 }).unwrap();
            let report = host.tick(DT);
            assert_eq!(guarded(&host), before);
            assert!(knock.event.amount == 5 && paid.drain().is_empty() && report.shutdown.is_none());
            assert!(report.logs.iter().all(|line| !line.message.contains('\x1b')));
            *outcomes.entry("refusals").or_default() +=
                report.logs.iter().filter(|line| line.level == Level::Info).count() as u64;
        }
        let usage = host.modules()[1].usage;
        for (what, count) in [
            ("runs", usage.runs),
            ("faults", usage.faults),
            ("spawned", host.world().entity_count() as u64 / 8),
        ] {
            *outcomes.entry(what).or_default() += count;
        }
        // It keeps the compiled code for the next case.
        warm = Some(host);
    });
    println!("{cases} worlds: {outcomes:?}");
    assert!(
        outcomes.values().all(|count| *count > 0) && outcomes["faults"] < outcomes["runs"] * 3 / 4,
        "{outcomes:?}"
    );
}
