//! Numbers as people read them.

use std::time::Duration;

pub fn size(bytes: usize) -> String {
    match bytes {
        0..1024 => counted(bytes as u64, "byte"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        0x4000_0000.. => format!("{:.1} GiB", bytes as f64 / 1024.0 / 1024.0 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

/// "1 prefab", "2 prefabs".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn entities(count: usize) -> String {
    if count == 1 { "1 entity".into() } else { format!("{count} entities") }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}
