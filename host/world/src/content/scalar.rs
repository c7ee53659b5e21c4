//! Bools, numbers and strings as files spell them.

use wardian_store::{Type, Value};

use super::text::{Kind, Node};

/// `None` unless the node spells a value of `ty`. A `tolerant` file may leave out a string's quotes.
pub(super) fn scalar(ty: &Type, node: &Node, tolerant: bool) -> Option<Value> {
    match (ty, &node.kind) {
        (Type::Bool, _) => node.as_bool().map(Value::Bool),
        (Type::String, Kind::String(text)) => Some(Value::String(text.to_string())),
        (Type::String, Kind::Number(text)) if tolerant => Some(Value::String(text.to_string())),
        (Type::String, Kind::Bool(flag)) if tolerant => Some(Value::String(flag.to_string())),
        (_, Kind::Number(text) | Kind::String(text)) => number(ty, text.trim()),
        _ => None,
    }
}

fn number(ty: &Type, text: &str) -> Option<Value> {
    // Digits that round to infinity are a mistake, and `inf` is not.
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    // Java reads `0.5f`, so Terasology's files may hold it.
    let float = text.strip_suffix(['f', 'F', 'd', 'D']).filter(|_| has_digits).unwrap_or(text);
    match *ty {
        Type::F32 => float.parse().ok().filter(|x: &f32| x.is_finite() || !has_digits).map(Value::F32),
        Type::F64 => float.parse().ok().filter(|x: &f64| x.is_finite() || !has_digits).map(Value::F64),
        Type::Uint(width) => {
            let n = text.parse().ok().or_else(|| whole(text)?.try_into().ok())?;
            (n <= u128::MAX >> unused_bits(width)).then_some(Value::Uint(n))
        }
        Type::Int(width) => {
            let n = text.parse().ok().or_else(|| whole(text))?;
            let unused = unused_bits(width);
            (i128::MIN >> unused..=i128::MAX >> unused).contains(&n).then_some(Value::Int(n))
        }
        _ => None,
    }
}

/// `2.0` or `1e3`, while a float still holds it exactly.
fn whole(text: &str) -> Option<i128> {
    let x: f64 = text.parse().ok()?;
    (x.fract() == 0.0 && x.abs() < 2f64.powi(53)).then_some(x as i128)
}

/// By how many bits an integer of `width` bytes is narrower than 128.
pub(super) fn unused_bits(width: u8) -> u32 {
    128 - 8 * u32::from(width)
}
