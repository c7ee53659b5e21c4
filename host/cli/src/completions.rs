//! `wardian completions`.

use clap_complete::Shell;
use serde_json::json;

use crate::console::Console;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that is to read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn print(Arguments { shell }: &Arguments, mut command: clap::Command, console: &mut Console) {
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut command, "wardian", &mut script);
    let script = String::from_utf8_lossy(&script);
    match console.json {
        true => console.print_json(json!({ "script": script })),
        false => console.print(script.trim_end()),
    }
}
