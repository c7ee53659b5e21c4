//! The game in a window on a virtual screen, played with xdotool.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Game {
    process: Process,
    lines: Receiver<String>,
    display: String,
}

impl Game {
    fn start(folder: &Path, display: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_glasshouse"));
        let mut child = command.arg(folder).env("DISPLAY", display).stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), said) = (mpsc::channel(), BufReader::new(child.stderr.take().unwrap()));
        std::thread::spawn(move || said.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process: Process(child), lines, display: display.into() }
    }

    /// What follows these words in the next line that has them.
    #[track_caller]
    fn after(&self, words: &str) -> String {
        let lines = std::iter::from_fn(|| self.lines.recv_timeout(Duration::from_secs(300)).ok()).take(100);
        let found =
            lines.inspect(|line| eprintln!("{line}")).find_map(|line| Some(line.split_once(words)?.1.into()));
        found.unwrap_or_else(|| panic!("the game has not said `{words}`"))
    }

    fn play(&self, moves: &str) {
        let mut xdotool = Command::new("xdotool");
        xdotool.args(
            "search --sync --onlyvisible --name Glasshouse mousemove --window %1 425 290 sleep 1".split(' '),
        );
        assert!(xdotool.args(moves.split(' ')).env("DISPLAY", &self.display).status().unwrap().success());
    }
}

#[test]
fn it_takes_clicks_and_a_dropped_module_and_goes_on_from_its_save() {
    let xvfb = Command::new("Xvfb")
        .args(["-displayfd", "1", "-screen", "0", "1280x800x24"])
        .stdout(Stdio::piped())
        .spawn();
    let Ok(mut screen) = xvfb.map(Process) else {
        assert!(std::env::var_os("WARDIAN_REQUIRE_SCREEN").is_none(), "Xvfb is missing");
        return eprintln!("skipped: it needs Xvfb and xdotool");
    };
    let display =
        format!(":{}", BufReader::new(screen.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    let (built, folder) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/game-modules"),
        tempfile::tempdir().unwrap(),
    );
    let install =
        |file: &Path| fs::copy(file, folder.path().join("mods").join(file.file_name().unwrap())).unwrap();
    fs::create_dir(folder.path().join("mods")).unwrap();
    fs::read_dir(built.join("../modules")).unwrap().for_each(|entry| _ = install(&entry.unwrap().path()));
    install(&built.join("gardener.wasm"));

    let mut game = Game::start(folder.path(), &display);
    assert_eq!(game.after("starts at tick "), "0");
    game.play("click 1");
    assert_eq!(game.after("gardener: releases "), "5 at 30, 20");

    install(&built.join("meteors.wasm"));
    game.after("loads `meteors`");
    game.play("click 3");
    let struck: u32 = game.after("a meteor strikes ").split(' ').next().unwrap().parse().unwrap();
    assert!((5..500).contains(&struck), "{struck}");

    game.play("key --window 0 Escape");
    let saved = game.after("saved tick ");
    assert!(game.process.0.wait().unwrap().success());
    assert_eq!(Game::start(folder.path(), &display).after("starts at tick "), saved);
}
