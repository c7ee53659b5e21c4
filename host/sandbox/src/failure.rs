//! Turns wasmtime's errors into traps that a modder can act on.

use std::fmt::{self, Write};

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
    let Some(symbol) = frame.func_name() else { return format!("function {}", frame.func_index()) };
    let mut name = ShortName(String::new());
    // The error says only that the name was cut.
    let _ = write!(name, "{:#}", rustc_demangle::demangle(&symbol[..symbol.floor_char_boundary(1024)]));
    name.0
}

/// A short symbol can stand for an enormous name, so stop the demangler once there is enough.
struct ShortName(String);

impl Write for ShortName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() < 200 { Ok(()) } else { Err(fmt::Error) }
    }
}
