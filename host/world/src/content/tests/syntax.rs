use super::*;

#[test]
fn gsons_liberties_are_read() {
    let text = "// one\n# two\n{ /* three */ Name => { value = 'it\\'s \\u00e9\\ud83d\\ude00\\n' }; \
                Loose: { word: né\"e, list: [1; 2.5, TRUE, Null,], gap: [1,,2], odd: 007, big: 1e999, }, }";
    let loose = json!({ "word": "né\"e", "list": [1, 2.5, true, null], "gap": [1, null, 2], "odd": "007", "big": "1e999" });
    let root = check_cat(text, &["warning: …`Loose`"]).root("cat");
    assert_eq!(root, json!({ "wardian:Name": { "value": "it's é😀\n" }, "Loose": loose }));
}

#[test]
fn files_read_alike_however_they_were_saved() {
    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }
    let ways: [fn(&str) -> Vec<u8>; 7] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    for save in ways {
        let files = [
            ("pets/Module.TOML", save("# pets\n[Module]\nName = 'Pets'\nVERSION = '1.0.0'\n")),
            ("pets/Prefabs/Cat.PREFAB", save("{ // cat\nname: { VALUE: 'Zoë' },\nOdd: {} }")),
        ];
        let loaded = check(&files, &["warning: pets/Prefabs/Cat.PREFAB:3:"]);
        assert_eq!(loaded.root("pets:cat")["wardian:Name"]["value"], "Zoë");
    }
}

#[test]
fn latin_1_is_named_as_the_cause() {
    let files =
        [(HEALTH.0, HEALTH.1.as_bytes()), ("health/prefabs/a.prefab", b"{\nName: { value: 'Zo\xeb' } }")];
    check(&files, &["error: health/prefabs/a.prefab:2: …0xEB…Latin-1…save the file as UTF-8"]);
}

#[test]
fn a_syntax_error_names_its_line_and_cause() {
    for (text, expected) in [
        ("", ":1: expected an object, found an empty file"),
        ("[]", ":1: expected an object, found a list of 0"),
        ("{\n“Health”: {} }", ":2: …curly"),
        ("{ Name: { value: \"Tom” },\n\"Health\": {} }", ":1: this string is not closed on its line…curly"),
        ("{ Name: { value: \"Tom },\n\"Health\": {} }", ":1: this string is not closed on its line"),
        ("{ Health: {}\nName: {} }", ":2: expected `,` or `}`, found `Name`; is a comma missing"),
        ("{\nHealth: {\n", ":2: this `{` is never closed"),
        ("{ a: [1,\n2 }", ":2: …the `[` on line 1 is still open"),
        ("{ parent: pets:dog }", ":1: …a value that holds `:` needs quotes"),
        ("{ a: 'C:\\dos' }", ":1: `\\d` is no valid escape"),
        ("{ a: '\\ud83d' }", ":1: `\\ud83d` is no valid escape"),
        ("\n```json\n{}\n```", ":2: expected the file's contents, found a Markdown code fence"),
        ("{ /* a", ":1: this comment is never closed"),
        ("{}\n}", ":2: expected the end of the file, found `}`"),
    ] {
        check_cat(text, &[&format!("error: {CAT}{expected}")]);
    }
}

#[test]
fn nesting_stops_at_its_limit() {
    let nested = |depth: usize| format!("{{ a: {}{} }}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    check_cat(&nested(64), &[]);
    check_cat(&nested(65), &["nests deeper than the limit of 64"]);
    check_cat(&nested(1_000_000), &["nests deeper than the limit of 64"]);
}

#[test]
fn a_repeated_key_is_an_error_unless_the_module_may_be_untidy() {
    let text = "{ Health: { max: 1 },\n'health:HealthComponent': { max: 2,\nMAX: 3 } }";
    check_cat(
        text,
        &["error: …:2: …given twice, first as `Health` on line 1", "error: …:3: `MAX` is given twice"],
    );
    let loaded = check(&[HEALTH, UNTIDY_PETS, (CAT, text)], &["warning: …the last one is used", "warning: "]);
    assert_eq!(loaded.root("cat")["health:Health"]["max"], 3.0);
    check_cat("{ entities: { root: {}, ROOT: {} } }", &["error: …`ROOT` is given twice"]);
    check_cat("{ Odd: { a: { b: 1, b: 2 } } }", &["warning: ", "error: …`b` is given twice"]);
}

#[test]
fn an_excerpt_points_at_the_text_in_question() {
    let problems =
        check_cat("{\n\t\"Health\": { \"maximum\": 9 } }", &["no field `maximum`; did you mean `max`?"])
            .problems;
    let excerpt = problems[0].excerpt.as_ref().unwrap();
    assert_eq!((&excerpt.text[excerpt.range.clone()], excerpt.column), ("\"maximum\"", 14));
    assert_eq!(problems[0].module.as_deref(), Some("pets"));
}

#[test]
fn a_strangers_text_is_escaped_and_cut() {
    let text = format!("{{ {} Health: {{ '\u{1b}[2J\u{202e}{}': 1 }} }}", " ".repeat(9000), "é".repeat(9000));
    let problem = &check_cat(&text, &["no field `\\u{1b}[2J\\u{202e}éé"]).problems[0];
    let excerpt = problem.excerpt.as_ref().unwrap();
    assert!(problem.message.len() < 300 && excerpt.text.len() < 400);
    assert!(excerpt.text[excerpt.range.clone()].starts_with("'\\u{1b}[2J"));
}

#[test]
fn a_flood_of_warnings_is_cut_and_hides_no_error() {
    let flood: String = (0..500).map(|n| format!("Odd{n}: {{}},")).collect();
    let mut expected = vec!["warning: …no loaded module"; 50];
    expected.extend(["warning: …more than 50 warnings", "error: …no field `nope`"]);
    check_cat(&format!("{{ {flood} Health: {{ nope: 1 }} }}"), &expected);
}

#[test]
fn suggestions_catch_slips_and_abbreviations() {
    let names = ["current", "max", "x"];
    let found = ["curent", "MXA", "maximum", "cur", "y", "colour"].map(|word| suggest(word, names));
    assert_eq!(found, [Some("current"), Some("max"), Some("max"), Some("current"), None, None]);
}
