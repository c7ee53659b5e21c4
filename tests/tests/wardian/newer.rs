//! Modules that were built for a later release.

use wardian::Host;
use wardian_abi::{Schema, SchemaKind, Term};

use crate::wat::Wat;
use crate::{DT, assert_has};

const NEEDS_NEWER: &str = concat!("needs a newer Wardian than ", env!("CARGO_PKG_VERSION"));

fn later() -> Wat {
    Wat::new("later").system("")
}

/// The file with one text in the place of another that is as long.
fn edited(mut file: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    assert!(old.len() == new.len() && file.windows(old.len()).any(|bytes| bytes == old.as_bytes()));
    while let Some(at) = file.windows(old.len()).position(|bytes| bytes == old.as_bytes()) {
        file[at..][..new.len()].copy_from_slice(new.as_bytes());
    }
    file
}

#[test]
fn whatever_this_host_lacks_is_named_and_called_newer() {
    let interface = later()
        .wit("package wardian:weather@0.1.0; interface sky { rain: func(); }", &["wardian:weather/sky@0.1.0"])
        .imports(r#"(import "wardian:weather/sky@0.1.0" "rain" (func))"#);
    let with_type = |kind, ty| {
        let schema = Schema { kind, ..Schema::plain("Odd", SchemaKind::Component, &[("value", ty)]) };
        later().declare(|all| all.schemas.push(schema)).pack()
    };
    let term = later().declare(|all| all.systems[0].function.queries.push(vec![Term { op: 99, schema: 0 }]));
    let option = later().declare(|all| all.systems[0].function.options.push(("eager".into(), String::new())));
    let grant = later().file("module.toml", crate::manifest("later", &[]) + "[access]\nshutdown = true");
    let cases = [
        (edited(later().pack(), "owner-of", "heirs-of"), "heirs-of"),
        (interface.pack(), "wardian:weather/sky"),
        (edited(later().pack(), "@0.1.0", "@0.2.0"), "wardian:module/guest@0.2.0"),
        (with_type(0, "rune"), "`rune`"),
        (with_type(0, "list<set<u8>>"), "`set`"),
        (with_type(9, "u8"), "kind 9"),
        (term.pack(), "query term 99"),
        (option.pack(), "`eager`"),
        (edited(grant.pack(), "shutdown", "teleport"), "teleport"),
    ];
    for (file, lacking) in cases {
        let refusal = Host::builder().load_bytes("later.wasm", file).build().unwrap_err();
        assert_has(&refusal, lacking);
        assert_has(&refusal, NEEDS_NEWER);
    }
}

#[test]
fn one_that_uses_nothing_new_runs() {
    let file = edited(later().pack(), "@0.1.0", "@0.1.7");
    let mut host = Host::builder().load_bytes("later.wasm", file).build().unwrap();
    assert_eq!((host.tick(DT).faults, host.modules()[0].usage.runs), (vec![], 1));
}
