//! The sample game in a window, made with Wardian's public API alone. `cargo xtask game` starts it.

mod census;
mod engine;
mod screen;
mod session;

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use macroquad::prelude::*;
use wardian::Prefab;

use crate::session::{DT, Session};

const USAGE: &str = "\
usage: glasshouse FOLDER [--inspect]  plays the modules in FOLDER/mods
       glasshouse --publish FILE      writes the game's types, for modules to build against";
/// The most ticks that one frame makes up for.
const CATCH_UP: f32 = 4.0;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    wardian::isolate_compiler();
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let result = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["--publish", file] => publish(file),
        [folder] if !folder.starts_with('-') => start(folder, false),
        [folder, "--inspect"] => start(folder, true),
        _ => Err(USAGE.into()),
    };
    result.map_err(|why| eprintln!("{why}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn publish(file: &str) -> Result<(), Box<dyn Error>> {
    Ok(std::fs::write(file, wardian::publish(engine::module())?)?)
}

fn start(folder: &str, is_inspected: bool) -> Result<(), Box<dyn Error>> {
    let mut session = Session::open(folder.as_ref())?;
    if is_inspected {
        eprintln!("Inspector: {}", session.host.inspect("127.0.0.1:0")?.url());
    }
    ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?;
    let window = Conf {
        window_title: "Glasshouse".into(),
        window_width: 1120,
        window_height: 710,
        sample_count: 4,
        ..Conf::default()
    };
    macroquad::Window::from_config(window, play(session));
    Ok(())
}

async fn play(mut session: Session) {
    let (mut held, mut owed) = (0, 0.0);
    prevent_quit();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) && !IS_INTERRUPTED.load(Ordering::Relaxed)
    {
        while let Some(key) = get_char_pressed() {
            match key {
                '1'..='9' => held = key as usize - '1' as usize,
                'y' | 'n' => session.answer(key == 'y'),
                _ => {}
            }
        }
        if let Some(at) = screen::pointer(session.census.size) {
            let species = session.census.species.values().nth(held).map(|species| species.prefab);
            let buttons = [(MouseButton::Left, species), (MouseButton::Right, Some(Prefab::default()))];
            for (_, species) in buttons.into_iter().filter(|(button, _)| is_mouse_button_pressed(*button)) {
                species.into_iter().for_each(|species| session.click(at, species));
            }
        }
        owed = (owed + get_frame_time() / DT).min(CATCH_UP);
        while owed >= 1.0 {
            session.tick();
            owed -= 1.0;
        }
        screen::draw(&session, held);
        next_frame().await;
    }
    if let Err(why) = session.close() {
        eprintln!("{why}");
        std::process::exit(1);
    }
}
