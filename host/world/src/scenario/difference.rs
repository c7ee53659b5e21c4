//! The places at which two values differ, in words.

use std::collections::HashMap;

use serde_json::Value as Json;

const MOST: usize = 8;
const MAX_SHOWN: usize = 200;

/// Each place's path, such as `[2].x`, and what is wrong there. Floats may differ by `within`.
pub(super) fn differences(
    expected: &Json,
    found: &Json,
    within: f64,
    entities: &HashMap<String, u64>,
) -> Vec<(String, String)> {
    let (mut all, mut waiting) = (Vec::new(), vec![(String::new(), expected, found)]);
    while let Some((path, expected, found)) = waiting.pop().filter(|_| all.len() < MOST) {
        let is_near = |a: f64, b: f64| (a - b).abs() <= within;
        match (expected, found) {
            (Json::Number(a), Json::Number(b))
                if a.is_f64() && a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| is_near(a, b)) => {}
            (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
                let items = a.iter().zip(b).enumerate().rev();
                waiting.extend(items.map(|(at, (a, b))| (format!("{path}[{at}]"), a, b)));
            }
            (Json::Object(a), Json::Object(b)) if a.keys().eq(b.keys()) => {
                waiting.extend(a.iter().rev().map(|(key, a)| (format!("{path}.{key}"), a, &b[key])));
            }
            // A map keeps its order, which JSON's equality ignores.
            _ if expected == found && !expected.is_object() => {}
            _ => all.push((
                path,
                format!("expected {}, found {}", show(expected, entities), show(found, entities)),
            )),
        }
    }
    all
}

fn show(value: &Json, entities: &HashMap<String, u64>) -> String {
    let is_it = |(_, id): &(&String, &u64)| value.as_str() == Some(&id.to_string());
    let text = entities
        .iter()
        .filter(is_it)
        .map(|(name, _)| format!("`{name}`"))
        .min()
        .unwrap_or_else(|| value.to_string());
    match text.floor_char_boundary(MAX_SHOWN) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text,
    }
}
