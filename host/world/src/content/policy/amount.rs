//! The value of a limit as a policy writes it: `10000`, `"128 MiB"` or `"250 ms"`.

use crate::Unit;
use crate::content::text::{Kind, Node};

const SIZES: [(&str, u64); 11] = [
    ("", 1),
    ("B", 1),
    ("bytes", 1),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
    ("kB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
];
/// A bare number is no time, since a wrong guess at its unit would be out by a factor of 1,000.
const TIMES: [(&str, u64); 5] = [("us", 1), ("µs", 1), ("ms", 1_000), ("s", 1_000_000), ("min", 60_000_000)];

/// The number of `unit`s that the limit `key` is set to.
pub(super) fn read(node: &Node, key: &str, unit: Unit) -> Result<u64, String> {
    let (scales, expected): (&[_], _) = match unit {
        Unit::Count => (&[("", 1)], "a whole number from 0 up"),
        Unit::Bytes => (&SIZES, "a size such as \"128 MiB\" (in B, KiB, MiB or GiB)"),
        Unit::Micros => (&TIMES, "a time such as \"250 ms\" (in us, ms, s or min)"),
    };
    let amount = match &node.kind {
        Kind::Number(text) | Kind::String(text) => scaled(text.trim(), scales),
        _ => None,
    };
    amount.ok_or_else(|| node.mismatch(&format!("{expected} for `{key}`")))
}

fn scaled(text: &str, scales: &[(&str, u64)]) -> Option<u64> {
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let (_, scale) = scales.iter().find(|(name, _)| name.eq_ignore_ascii_case(suffix))?;
    let number = number.trim().replace('_', "");
    if let Ok(whole) = number.parse::<u64>() {
        return whole.checked_mul(*scale);
    }
    let amount = number.parse::<f64>().ok()? * *scale as f64;
    let is_sound = (0.0..u64::MAX as f64).contains(&amount) && (*scale > 1 || amount.fract() == 0.0);
    is_sound.then_some(amount.round() as u64)
}
