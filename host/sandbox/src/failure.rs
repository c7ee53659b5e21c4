//! Turns wasmtime's errors into traps that a modder can act on.

use std::fmt::{self, Write};

use wardian_world::Trap;
use wasmtime::{FrameInfo, WasmBacktrace};

use crate::lines::{Lines, Place};

/// Enough for a panic's machinery, inlined functions included, and all that a fault shows after it.
const MAX_FRAMES: usize = 96;

/// What comes before each frame of a backtrace that a module gives with its message.
const OWN_FRAME: &str = "\n\tat ";

/// `panic` is what the module said before it trapped, if anything.
pub(crate) fn explain(
    error: wasmtime::Error,
    panic: Option<String>,
    out_of_fuel: Trap,
    lines: &Lines,
) -> Trap {
    let message = match (error.downcast_ref::<Trap>(), error.downcast_ref::<wasmtime::Trap>(), panic) {
        (Some(ours), ..) => ours.message.clone(),
        (_, Some(wasmtime::Trap::OutOfFuel), _) => out_of_fuel.message,
        (_, Some(wasmtime::Trap::StackOverflow), _) => {
            "it overflowed its stack; is it recursing without end?".into()
        }
        (.., Some(panic)) => match panic.split_once(OWN_FRAME) {
            // An interpreter's frames would only hide those of the code that it runs.
            Some((message, frames)) => {
                let frames = frames.split(OWN_FRAME).filter(|frame| !frame.is_empty()).take(MAX_FRAMES);
                return Trap { message: message.into(), backtrace: frames.map(String::from).collect() };
            }
            None => panic,
        },
        _ => error.root_cause().to_string(),
    };
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let mut backtrace: Vec<_> =
        frames.iter().flat_map(|frame| describe(frame, lines)).take(MAX_FRAMES).collect();
    let is_machinery =
        |(name, _): &(String, _)| name.contains("panicking::") || name.ends_with("rust_begin_unwind");
    backtrace.drain(..backtrace.iter().rposition(is_machinery).map_or(0, |last| last + 1));
    let backtrace = backtrace.into_iter().map(|(name, place)| match place {
        Some((file, line)) => format!("{name} ({file}:{line})"),
        None => name,
    });
    Trap { message, backtrace: backtrace.collect() }
}

/// The functions that were inlined at a frame's instruction, innermost first, and then its own.
fn describe<'a>(frame: &FrameInfo, lines: &'a Lines) -> impl Iterator<Item = (String, Option<Place<'a>>)> {
    let own = frame.func_name().map_or_else(|| format!("function {}", frame.func_index()), demangle);
    let (inlined, place) = frame.module_offset().map(|offset| lines.find(offset)).unwrap_or_default();
    inlined.into_iter().map(|(name, place)| (name.to_owned(), place)).chain([(own, place)])
}

pub(crate) fn demangle(symbol: &str) -> String {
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
