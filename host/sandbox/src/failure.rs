//! Turns wasmtime's errors into traps that a modder can act on.

use wardian_world::Trap;
use wasmtime::{FrameInfo, WasmBacktrace};

/// `panic` is what the module said before it trapped, if anything.
pub(crate) fn explain(error: wasmtime::Error, panic: Option<String>, out_of_fuel: Trap) -> Trap {
    let message = match (error.downcast_ref::<Trap>(), error.downcast_ref::<wasmtime::Trap>(), panic) {
        (Some(ours), ..) => ours.message.clone(),
        (_, Some(wasmtime::Trap::OutOfFuel), _) => out_of_fuel.message,
        (_, Some(wasmtime::Trap::StackOverflow), _) => {
            "it overflowed its stack; is it recursing without end?".into()
        }
        (.., Some(panic)) => panic,
        _ => error.root_cause().to_string(),
    };
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let mut backtrace: Vec<_> = frames.iter().map(name).collect();
    let is_machinery = |name: &String| name.contains("panicking::") || name.ends_with("rust_begin_unwind");
    backtrace.drain(..backtrace.iter().rposition(is_machinery).map_or(0, |last| last + 1));
    Trap { message, backtrace }
}

fn name(frame: &FrameInfo) -> String {
    let Some(name) = frame.func_name() else { return format!("function {}", frame.func_index()) };
    let is_hash = |hash: &str| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let name = name.rsplit_once("::h").filter(|(_, hash)| is_hash(hash)).map_or(name, |(name, _)| name);
    name.chars().take(200).collect()
}
