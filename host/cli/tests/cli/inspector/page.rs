//! The page, as a user works it.

use serde_json::json;

use super::Inspected;
use super::browser::{Browser, ENTER};
use crate::project::{Project, assert_says};

const MARKUP: &str = "<img src=x onerror=window.broken=1><script>window.broken=1</script>";

impl Inspected {
    fn show_in(&self, browser: &Browser) {
        browser.open(&format!("http://{}/?token={}", self.address, self.token));
    }
}

#[test]
fn a_user_finds_edits_and_steps_and_sees_who_changed_what() {
    let Some(browser) = Browser::start() else { return };
    let game = Inspected::sample_game("");
    browser.open(&format!("http://{}/", game.address));
    browser.sees("body", "the token is missing or wrong");
    browser.errors();

    game.show_in(&browser);
    browser.click("option[value='terrarium:fox']");
    browser.sees("#total", "of 36");
    browser.click("tr.choice");
    browser.click("#watch");
    browser.sees("#changes", "Nothing has changed it");
    browser.type_in("[aria-label='health:Health.max']", &format!("many{ENTER}"));
    browser.sees(".notice", "many");
    browser.type_in("[aria-label='health:Health.max']", &format!("77{ENTER}"));
    browser.sees("#changes", "the inspector\thealth:Health.max\t10 → 77");
    assert_eq!(
        game.get(&format!("entities/{}", game.first("prefab=fox")))["components"]["health:Health"]["max"],
        77.0
    );

    for tick in ["1", "2"] {
        browser.click("#step");
        browser.sees("#tick", tick);
    }
    browser.sees("[data-key='motion:Position'] [data-key='x']", "motion:advance, tick 2");
    browser.click("option[value='health:Damage']");
    browser.type_in("[aria-label='amount']", "4");
    browser.click("#send");
    browser.sees("#answer", "handled");
    browser.sees("[data-key='health:Health'] [data-key='current']", "health:take_damage, tick 2");
    assert_eq!(browser.errors().as_array().unwrap().len(), 1, "only the refused edit");

    game.step(98);
    browser.click("nav a[href^='#modules']");
    assert_says(
        &browser.sees("#faults", "tripped on the way out"),
        &["gremlin:crash in tick 100", "#run-system"],
    );
    browser.click("#reload");
    browser.sees("#reload-state", "replaces `gremlin`");
    for (view, words) in [
        ("map", "terrarium:clover"),
        ("schedule", "motion:advance"),
        ("events", "Paths"),
        ("prefabs", "tortoise.prefab"),
    ] {
        browser.click(&format!("nav a[href^='#{view}']"));
        browser.sees(&format!("main[data-key='{view}']"), words);
    }
    assert_eq!(browser.errors(), json!([]));
}

#[test]
fn markup_from_a_module_stays_text() {
    let Some(browser) = Browser::start() else { return };
    let project = Project::lamps("rust")
        .with("lamps/prefabs/sign.prefab", format!("{{ Name: {{ value: '{MARKUP}' }} }}"));
    project.edit(
        "lamps/src/lib.rs",
        "let dt =",
        &format!("cx.log(Level::Info, {MARKUP:?}); assert!(cx.tick() != 2, {MARKUP:?}); let dt ="),
    );
    project.run_sharing("build lamps -o mods/lamps.wasm").succeeds();
    let game = Inspected::start(project.command("run mods --spawn sign --spawn lamp"));
    game.step(2);
    game.show_in(&browser);

    let is_inert = || {
        assert_eq!(
            browser.run("return [window.broken, document.querySelectorAll('body img, body script').length]"),
            json!([null, 0])
        )
    };
    browser.type_in("#search-name", "<img");
    browser.sees("#total", "of 1");
    browser.sees("tr.choice", MARKUP);
    browser.click("tr.choice");
    browser.sees("[aria-label='wardian:Name.value']", MARKUP);
    is_inert();
    browser.click("nav a[href^='#modules']");
    browser.sees("#log", MARKUP);
    browser.sees("#faults", MARKUP);
    is_inert();
    assert_eq!(browser.errors(), json!([]));
}

#[test]
fn a_million_entities_make_a_small_page() {
    let Some(browser) = Browser::start() else { return };
    let project = Project::empty()
        .with(
            "mods/m/module.toml",
            "module = { name = 'm', version = '1.0.0' }\ncomponents.Spot.fields.at = 'array<f32, 3>'",
        )
        .with("mods/m/prefabs/dot.prefab", "{ Spot: {} }")
        .with("mods/m/prefabs/needle.prefab", "{ Spot: { at: [1, 2, 3] }, Name: { value: 'Needle' } }");
    let game = Inspected::start(project.command("run mods --spawn dot=999999 --spawn needle"));
    game.show_in(&browser);
    browser.sees("#total", "1–25 of 1,000,000");
    assert!(browser.run("return document.querySelectorAll('*').length").as_u64().unwrap() < 500);
    browser.type_in("#search-name", "needle");
    browser.sees("tr.choice", "Needle");
    browser.click("nav a[href^='#map']");
    browser.sees("#total", "out of 1,000,000");
    assert!((4500..5500).contains(&game.get("map/m:Spot?x=at.0&y=at.2")["points"].as_array().unwrap().len()));
}
