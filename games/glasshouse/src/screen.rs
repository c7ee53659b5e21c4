//! Drawing, and the way from a pixel to a place.

use macroquad::prelude::*;

use crate::session::{DT, Session};

const PANEL: f32 = 270.0;
const MARGIN: f32 = 20.0;
/// Below the glasshouse, for the news.
const FOOTER: f32 = 130.0;
const BACKGROUND: Color = Color::from_hex(0x141a17);
const SOIL: Color = Color::from_hex(0x222b20);
const TEXT: Color = Color::from_hex(0xe4eae2);
const QUIET: Color = Color::from_hex(0x93a396);
const GLASS: Color = Color::from_hex(0x6f9c8c);

/// Pixels in a metre.
fn scale([width, height]: [f32; 2]) -> f32 {
    ((screen_width() - PANEL - 2.0 * MARGIN) / width)
        .min((screen_height() - FOOTER - 2.0 * MARGIN) / height)
        .max(0.01)
}

/// The place under the pointer, if that is within the walls.
pub fn pointer(size: [f32; 2]) -> Option<[f32; 2]> {
    let at = <[f32; 2]>::from(mouse_position()).map(|pixels| (pixels - MARGIN) / scale(size));
    at.iter().zip(size).all(|(at, wall)| (0.0..=wall).contains(at)).then_some(at)
}

pub fn draw(session: &Session, held: usize) {
    let ([width, height], scale) = (session.census.size, scale(session.census.size));
    let pixel = |metres: f32| MARGIN + metres * scale;
    clear_background(BACKGROUND);
    draw_rectangle(MARGIN, MARGIN, width * scale, height * scale, SOIL);
    for ([x, y], look) in &session.census.bodies {
        draw_poly(
            pixel(*x),
            pixel(*y),
            12,
            look.radius.clamp(0.05, 3.0) * scale,
            0.0,
            Color::from_hex(look.colour),
        );
    }
    for (ripple, age) in &session.ripples {
        let colour = Color { a: 1.0 - age * age, ..Color::from_hex(ripple.colour) };
        draw_poly_lines(
            pixel(ripple.x),
            pixel(ripple.y),
            48,
            ripple.radius.min(16.0) * age.sqrt() * scale,
            0.0,
            3.0,
            colour,
        );
    }
    draw_rectangle_lines(MARGIN - 4.0, MARGIN - 4.0, width * scale + 8.0, height * scale + 8.0, 4.0, GLASS);
    for (row, line) in session.news.iter().enumerate() {
        let line: String = line.chars().take(((screen_width() - 2.0 * MARGIN) / 7.0) as usize).collect();
        draw_text(
            &line,
            MARGIN,
            pixel(height) + 30.0 + 19.0 * row as f32,
            16.0,
            if row == 0 { TEXT } else { QUIET },
        );
    }
    draw_panel(session, held, pixel(width) + 1.5 * MARGIN);
}

fn draw_panel(session: &Session, held: usize, left: f32) {
    let mut top = MARGIN - 8.0;
    let mut line = |text: &str, size: f32, colour: Color| {
        top += size + 4.0;
        draw_text(text, left, top, size, colour);
        top
    };
    let seconds = (session.host.ticks() as f32 * DT) as u64;
    line("Glasshouse", 32.0, TEXT);
    line(&format!("Keep them all alive.  {}:{:02}", seconds / 60, seconds % 60), 16.0, QUIET);
    line("", 8.0, QUIET);
    for (place, (name, species)) in session.census.species.iter().enumerate().take(9) {
        let (name, mark) =
            (name.split_once(':').map_or(&**name, |(_, bare)| bare), if place == held { '>' } else { ' ' });
        let colour = if species.count == 0 {
            RED
        } else if place == held {
            TEXT
        } else {
            QUIET
        };
        let base = line(&format!("{mark} {}    {name:<14.14}{:>6}", place + 1, species.count), 16.0, colour);
        draw_poly(left + 35.0, base - 4.0, 16, 6.0, 0.0, Color::from_hex(species.look.colour));
    }
    for help in [
        "",
        "1-9          choose a species",
        "Left click   release it",
        "Right click  up to the modules",
        "Esc          save and quit",
    ] {
        line(help, 16.0, QUIET);
    }
    line("", 8.0, QUIET);
    line(
        if session.question.is_some() { "Allow the change? Y or N" } else { "Modules (drop more into mods)" },
        16.0,
        if session.question.is_some() { YELLOW } else { TEXT },
    );
    for module in session.host.modules() {
        let faults = match module.usage.faults {
            0 => String::new(),
            count => format!("faults: {count}"),
        };
        line(
            &format!("  {:<17.17}{faults}", module.name),
            16.0,
            if faults.is_empty() { QUIET } else { ORANGE },
        );
    }
}
