//! Breaks the contract, with no SDK in the way. In tick `n` it overwrites every `Cell`, and then
//! commits the `n`th of [`BREACHES`].

use wardian_abi::bindings::exports::wardian::module::guest::Guest;
use wardian_abi::bindings::wardian::module::host;
use wardian_abi::{
    Bound, Clock, Command, CommandOp, Declaration, Function, Handled, Handler, Schema, SchemaKind, System,
    Term, TermOp,
};

const CELL: u32 = 0;
const NOTE: u32 = 1;
const PING: u32 = 2;

/// Takes the id of an entity that has a `Cell`.
type Breach = fn(u64);

/// Each with words that its fault must have. The world has one entity.
pub const BREACHES: &[(&str, Breach)] = &[
    ("expected 5 bytes", |_| _ = host::write_batch(0, 0, &[0; 4])),
    ("1 bytes too many", |_| _ = host::write_batch(0, 0, &[0; 6])),
    ("field `lit`", |_| _ = host::write_batch(0, 0, &[0, 0, 0, 0, 2])),
    ("term 1", |_| _ = host::write_batch(0, 1, &[0; 8])),
    ("no batch of query 9", |_| _ = host::write_batch(9, 0, &[])),
    ("no query 9", |_| _ = host::next_batch(9, 0, None)),
    ("schema 9 is no component", |id| _ = host::get(id, 9)),
    ("schema 2 is no component", |id| apply(CommandOp::Set, id, PING, &[0])),
    ("schema 0 is no event", |id| _ = host::send_now(id, CELL, &[0; 5])),
    ("not UTF-8", |id| apply(CommandOp::Set, id, NOTE, &[2, 0, 0, 0, 1, 0xff])),
    ("runs past the end", |id| apply(CommandOp::Set, id, NOTE, &[0xff; 4])),
    ("field `text`", |id| apply(CommandOp::Set, id, NOTE, &[5, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x0f])),
    ("field `loud`", |id| apply(CommandOp::Send, id, PING, &[7])),
    ("field `loud`", |id| _ = host::send_now(id, PING, &[7])),
    ("cut short", |_| _ = host::apply(&[0; 5])),
    ("op is unknown", |_| _ = host::apply(&[[99].as_slice(), &[0; 16]].concat())),
    ("not among its next reserved ids", |id| {
        apply(CommandOp::Spawn, id, 0, [0, 0, 1].map(u64::to_le_bytes).as_flattened())
    }),
    ("not among its next reserved ids", |_| {
        let id = host::reserve_ids(2).unwrap_or_default();
        (0..2).for_each(|_| apply(CommandOp::Spawn, id, 0, [0, 0, 1].map(u64::to_le_bytes).as_flattened()));
    }),
    ("expected 24 bytes for `Spawn`, found 8", |id| apply(CommandOp::Spawn, id, 0, &[0; 8])),
    ("expected 8 bytes for `Move`, found 9", |id| apply(CommandOp::Move, id, 0, &[0; 9])),
    ("expected 8 bytes for `Merge`, found 0", |_| apply(CommandOp::Merge, 0, 0, &[])),
    ("it uses 3 from", |_| {
        let id = host::reserve_ids(2).unwrap_or_default();
        apply(CommandOp::Spawn, id, 0, [0, 0, 3].map(u64::to_le_bytes).as_flattened());
    }),
    ("not among its next reserved ids", |id| apply(CommandOp::StartTimer, id, PING, &[0; 25])),
    ("expected 24 bytes for `StartTimer`", |id| apply(CommandOp::StartTimer, id, PING, &[0; 9])),
    ("not a bool and a name", |_| apply(CommandOp::Switch, 0, 0, &[1, 0xff])),
    ("a field's number", |id| apply(CommandOp::SetField, id, CELL, &[1])),
    ("left over", |id| apply(CommandOp::SetField, id, CELL, &[1, 0, 0, 0, 1, 1])),
    ("no bool", |id| apply(CommandOp::Enable, id, CELL, &[2])),
    ("at most 65536 ids", |id| _ = host::get_many(&vec![id; 65_537], CELL)),
    ("the limit is 4096", |_| _ = host::next_batch(0, 0, Some(&[0; 4097]))),
    ("no field 9", |_| _ = host::find(CELL, 9, None, None)),
    ("not UTF-8", |_| {
        let name = host::find_type("wardian:Name").unwrap_or_default();
        _ = host::find(name, 0, Some(&Bound { value: vec![1, 0xff], inclusive: true }), None);
    }),
    ("is no component", |id| _ = host::get_value(id, u32::MAX)),
    ("is no component", |id| _ = host::get(id, host::find_type("raw:Ping").unwrap_or_default())),
    ("no schema 9", |_| _ = host::schema_of(9)),
    ("found 4294967295", |_| _ = host::reserve_ids(u32::MAX)),
    ("fuel", |_| {
        loop {
            host::next_batch(0, 0, None);
        }
    }),
    ("fuel", |id| {
        loop {
            _ = host::clone_entity(id);
        }
    }),
    ("fuel", |_| {
        loop {
            host::log(2, "\x1b[2J flood");
        }
    }),
];

fn apply(op: CommandOp, target: u64, schema: u32, data: &[u8]) {
    let mut commands = Vec::new();
    Command::put(&mut commands, op, target, schema, |out| out.extend_from_slice(data));
    _ = host::apply(&commands);
}

pub struct Raw;

impl Guest for Raw {
    fn describe() -> Declaration {
        let function = |name: &str, queries| Function { name: name.into(), queries, options: Vec::new() };
        let query = [TermOp::Write, TermOp::Entity].map(|op| Term { op: op as u32, schema: CELL });
        Declaration {
            schemas: vec![
                Schema::plain("Cell", SchemaKind::Component, &[("number", "u32"), ("lit", "bool")]),
                Schema::plain("Note", SchemaKind::Component, &[("text", "string")]),
                Schema::plain("Ping", SchemaKind::Event, &[("loud", "bool")]),
            ],
            systems: vec![System {
                function: function("breach", vec![query.into()]),
                stage: "update".into(),
            }],
            handlers: vec![Handler {
                function: function("answer", Vec::new()),
                event: PING,
                filter: Vec::new(),
            }],
            listeners: Vec::new(),
            migrations: Vec::new(),
        }
    }

    fn run_system(_: u32, clock: Clock) -> Result<(), String> {
        let id = host::next_batch(0, 0, None).last_chunk().map_or(0, |id| u64::from_le_bytes(*id));
        host::write_batch(0, 0, &[9, 9, 9, 9, 1]).map_err(|refusal| refusal.message)?;
        // A list that is refused leaves its ids to be used again.
        let (new, mut commands) = (host::reserve_ids(1).unwrap_or_default(), Vec::new());
        Command::put(&mut commands, CommandOp::Spawn, new, 0, |out| {
            out.extend([0, 0, 1].map(u64::to_le_bytes).concat())
        });
        Command::put(&mut commands, CommandOp::Despawn, 0, 0, |_| ());
        assert!(host::apply(&commands).is_err() && host::apply(&commands).is_err());
        if let Some((_, breach)) = BREACHES.get(clock.tick as usize - 1) {
            breach(id);
        }
        Ok(())
    }

    fn run_listener(_: u32, _: Clock, _: Vec<u8>) -> Result<(), String> {
        Err("it has no listener".into())
    }

    fn migrate(_: u32, _: Vec<u8>) -> Result<Vec<u8>, String> {
        Err("it has no migration".into())
    }

    /// Answers a loud event with an invalid event, and a quiet one with an invalid flow.
    fn run_handler(_: u32, _: Clock, _: u64, event: Vec<u8>, _: Vec<u8>) -> Result<Handled, String> {
        Ok(if event == [1] {
            Handled { flow: 0, event: Some(vec![7]) }
        } else {
            Handled { flow: 77, event: None }
        })
    }
}

impl wardian_abi::bindings::exports::wardian::module::bursts::Guest for Raw {
    fn run_burst(_: u32, _: Clock, _: Vec<u64>, _: Vec<u8>, _: Vec<u8>) -> bool {
        false
    }
}

#[cfg(target_arch = "wasm32")]
wardian_abi::bindings::export!(Raw);
