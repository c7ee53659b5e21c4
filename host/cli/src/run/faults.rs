//! Faults, told once in full and counted after that.

use serde_json::{Value as Json, json};
use wardian::Fault;

use crate::amounts::counted;
use crate::diagnostic::Palette;

/// Past so many kinds, a module's faults are counted as one more kind, however they differ.
const KINDS_PER_MODULE: usize = 8;

#[derive(Default)]
pub struct Faults {
    kinds: Vec<Kind>,
}

struct Kind {
    first: Fault,
    count: u64,
    last_tick: u64,
}

impl Faults {
    /// Whether this is the first of its kind.
    pub fn add(&mut self, fault: &Fault) -> bool {
        let of_module = self.kinds.iter_mut().filter(|kind| kind.first.module == fault.module);
        let mut candidates = of_module.enumerate();
        let known = candidates.find(|(at, kind)| *at == KINDS_PER_MODULE || is_repeat(&kind.first, fault));
        if let Some((_, kind)) = known {
            (kind.count, kind.last_tick) = (kind.count + 1, fault.tick);
            return false;
        }
        self.kinds.push(Kind { first: fault.clone(), count: 1, last_tick: fault.tick });
        true
    }

    pub fn to_json(&self) -> Json {
        let kind = |Kind { first, count, last_tick }: &Kind| {
            json!({
                "module": first.module, "function": first.function, "message": first.message,
                "backtrace": first.backtrace, "tick": first.tick, "last_tick": last_tick, "count": count,
            })
        };
        self.kinds.iter().map(kind).collect()
    }

    /// Two lines for each kind, or none at all.
    pub fn to_text(&self) -> Option<String> {
        let lines = self.kinds.iter().map(|Kind { first, count, last_tick }| {
            let Fault { module, function, tick, message, .. } = first;
            let when = match tick == last_tick {
                true => format!("in tick {tick}"),
                false => format!("in ticks {tick} to {last_tick}"),
            };
            format!("  {module}:{function}: {} {when}, undone\n    {message}", counted(*count, "fault"))
        });
        Some(lines.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
    }
}

/// A message often holds a tick, an id or an index, which makes it no new fault.
fn is_repeat(first: &Fault, fault: &Fault) -> bool {
    let [a, b] = [first, fault].map(|fault| fault.message.chars().filter(|c| !c.is_ascii_digit()));
    first.function == fault.function && a.eq(b)
}

pub fn draw(fault: &Fault, palette: Palette) -> String {
    let Fault { module, function, tick, message, backtrace, .. } = fault;
    let frames: String = backtrace.iter().map(|frame| format!("    at {frame}\n")).collect();
    format!(
        "{}: `{module}:{function}` in tick {tick}: {message}\n{frames}  \
         = all that this run did is undone, and the game goes on; repeats are only counted\n",
        palette.error("fault")
    )
}
