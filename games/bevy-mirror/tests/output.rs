//! The example prints what its source says.

#[test]
fn it_prints_what_it_says() {
    let promised = include_str!("../src/main.rs").split_once("// Output:\n").unwrap().1.replace("// ", "");
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_bevy-mirror")).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        promised,
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
