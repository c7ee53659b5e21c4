//! The encodings in which editors save text.

/// Where and why bytes stop being text.
pub(super) struct Undecodable {
    /// The text up to that point.
    pub before: String,
    pub message: String,
}

/// UTF-8 or UTF-16 as a string with no byte order mark, in which every line ends in `\n`.
pub(super) fn decode(bytes: &[u8]) -> Result<String, Undecodable> {
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            Err(Undecodable { before: String::new(), message: "expected UTF-8 text, found UTF-32".into() })
        }
        [0xef, 0xbb, 0xbf, rest @ ..] => utf8(rest),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Every format here starts with an ASCII character, which gives unmarked UTF-16 away.
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    };
    text.map(unify_line_ends).map_err(|why| Undecodable { before: unify_line_ends(why.before), ..why })
}

fn utf8(bytes: &[u8]) -> Result<String, Undecodable> {
    let Some(chunk) = bytes.utf8_chunks().next() else { return Ok(String::new()) };
    let before = chunk.valid().to_owned();
    let Some(byte) = chunk.invalid().first() else { return Ok(before) };
    let cause = if bytes.contains(&0) { "binary data" } else { "Latin-1 or Windows-1252" };
    let message = format!("expected UTF-8 text, found the byte 0x{byte:02X}, which looks like {cause}");
    Err(Undecodable { before, message })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Undecodable> {
    let (pairs, odd) = bytes.as_chunks();
    let broken = |before| Undecodable { before, message: "the UTF-16 text breaks off in a character".into() };
    let mut text = String::with_capacity(pairs.len());
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match c {
            Ok(c) => text.push(c),
            Err(_) => return Err(broken(text)),
        }
    }
    if odd.is_empty() { Ok(text) } else { Err(broken(text)) }
}

fn unify_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
