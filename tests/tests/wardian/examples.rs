//! Each example prints what the end of its source says.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

#[test]
fn they_print_what_they_say() {
    let (built, mut count) = (env::current_exe().unwrap().with_file_name("../examples"), 0);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../host/wardian/examples")).unwrap()
    {
        let source = entry.unwrap().path();
        let text = fs::read_to_string(&source).unwrap().replace("\r\n", "\n");
        let Some((_, promised)) = text.split_once("// Output:\n") else { continue };
        let output =
            Command::new(built.join(source.file_stem().unwrap())).output().expect("run `cargo xtask test`");
        let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{source:?}: {errors}");
        assert_eq!(printed, promised.replace("// ", ""), "{source:?}");
        count += 1;
    }
    assert_eq!(count, 6);
}
