//! The JSON API.

use std::fs;

use serde_json::{Value as Json, json};

use super::{Inspected, ask, eventually, exchange};
use crate::languages::in_repository;
use crate::project::{Output, Project, assert_says};

/// Each as `by what component.field`, oldest first.
fn changes(game: &Inspected, id: &str) -> Vec<String> {
    let line = |it: &Json| {
        ["by", "what", "component", "field"]
            .map(|key| it[key].as_str().unwrap_or_default())
            .join(" ")
            .trim()
            .into()
    };
    game.get(&format!("entities/{id}"))["history"]["changes"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(line)
        .collect()
}

#[test]
fn only_this_machine_with_the_token_is_answered() {
    let project = Project::pets();
    let game = Inspected::start(project.command("run mods"));
    let (address, token) = (&game.address, &game.token);
    let status = |path: &str, headers: &str| {
        exchange(address, format!("GET {path} HTTP/1.1\r\n{headers}\r\n").as_bytes()).0
    };
    let (own, good) = (format!("Host: {address}\r\n"), format!("/api/status?token={token}"));

    for path in
        ["/", "/api/status", "/api/status?token=", &good[..good.len() - 1], "/page/x/main.js", "/nothing"]
    {
        assert_eq!(status(path, &own), 401, "{path}");
    }
    assert_eq!(ask(address, "POST /api/resume", "", "").0, 401);
    for host in [
        "",
        "Host: example.com\r\n",
        "Host: localhost.example.com\r\n",
        "Host: localhost\r\nHost: example.com\r\n",
    ] {
        assert_eq!(status(&good, host), 403, "{host}");
    }
    for origin in ["null", "http://example.com", "http://127.0.0.1:1"] {
        assert_eq!(status(&good, &format!("{own}Origin: {origin}\r\n")), 403, "{origin}");
    }
    assert_eq!(status(&good, &format!("{own}Origin: http://{address}\r\n")), 200);
    assert_eq!(status(&good, "Host: localhost:9\r\n"), 200);
    assert_eq!(status(&good, &format!("{own}Content-Length: 99999999\r\n")), 413);
    assert_eq!(status(&good, &format!("{own}X: {}\r\n", "x".repeat(50_000))), 431);
    assert_eq!(exchange(address, b"\x16\x03\x01").0, 400);
    assert_eq!(game.call("GET", "resume", "").0, 404);
    assert_eq!(game.get("status")["paused"], true);

    project.run("run mods --inspect 0.0.0.0:0").fails_saying(&["expected a loopback address"]);
}

#[test]
fn entities_are_found_and_an_edit_is_one_transaction() {
    let project = Project::pets();
    let game = Inspected::start(project.command("run mods --spawn cat=3 --spawn animal"));
    let total = |search: &str| game.get(&format!("entities?{search}"))["total"].clone();
    let searches = [
        "",
        "name=a+COLLAR",
        "component=pets:Tame",
        "prefab=animal",
        "sector=1",
        "name=collar&component=pets:Tame",
    ];
    assert_eq!(searches.map(total), [7, 3, 3, 1, 0, 0]);
    assert_eq!(game.get("entities?offset=5&limit=9")["entities"].as_array().unwrap().len(), 2);
    assert_eq!(
        game.get("map/health:Health?x=current&y=max&prefab=animal")["points"][0].as_array().unwrap()[1..3],
        [5.0, 100.0]
    );

    let cat = format!("entities/{}", game.first("component=pets:Tame"));
    for (body, why) in [
        ("{ 'health:Health': { max: 1 }, 'wardian:Name': { valeu: 'x' } }", "did you mean `value`?"),
        ("{ 'health:Health': { max: 'many' } }", "many"),
        ("{ Health: {} }", "did you mean `health:Health`?"),
        ("{ 'wardian:PersistenceInfo': {} }", "only the host"),
        ("[", "expected"),
    ] {
        assert_says(game.call("POST", &cat, body).1["error"].as_str().unwrap(), &[why]);
    }
    assert_eq!(game.get(&cat)["components"]["health:Health"], json!({ "current": 5.0, "max": 9.0 }));

    game.post(&cat, "{ 'health:Health': { max: 12 }, 'wardian:Name': { value: 'Tom' }, 'pets:Tame': null }");
    let after = &game.get(&cat)["components"];
    assert_eq!(
        (&after["health:Health"], &after["pets:Tame"]),
        (&json!({ "current": 5.0, "max": 12.0 }), &Json::Null)
    );
    assert_eq!(total("name=tom"), 1);
    assert_eq!(game.call("GET", "entities/99999", "").0, 404);
    assert_eq!(
        game.get("prefabs/cat")["why"]["root"]["health:Health"]["max"],
        "mods/pets/prefabs/cat.prefab"
    );
}

#[test]
fn each_handler_is_credited_with_its_own_changes_and_undone_ones_are_not_shown() {
    let game = Inspected::sample_game("");
    let tortoise = game.first("prefab=tortoise");
    game.post(&format!("entities/{tortoise}/watch"), "");
    game.post("events/health:Damage/follow", "");

    let answer = game.post(&format!("send/{tortoise}"), "{ 'health:Damage': { amount: 10 } }");
    assert_eq!(answer["outcome"], "handled");
    let told = changes(&game, &tortoise);
    assert_says(&told[0], &["armor:", "changed armor:Armor wear"]);
    assert_eq!(told[1], "health:take_damage changed health:Health current");

    let path = &game.get("events/health:Damage")["paths"][0];
    assert_eq!(
        [&path["sender"], &path["target"], &path["fields"]["amount"]],
        [&json!("the inspector"), &json!(tortoise), &json!(10.0)]
    );
    let shaping =
        Vec::from_iter(path["steps"].as_array().unwrap().iter().filter(|step| !step["fields"].is_null()));
    assert_says(shaping[0]["handler"].as_str().unwrap(), &["armor:"]);
    assert_eq!(shaping[0]["fields"], answer["fields"]);

    game.post(&format!("entities/{tortoise}"), "{ 'sanctuary:Sanctuary': {} }");
    assert_eq!(
        game.post(&format!("send/{tortoise}"), "{ 'health:Damage': { amount: 10 } }")["outcome"],
        "cancelled"
    );
    assert_eq!(changes(&game, &tortoise)[told.len()..], ["the inspector added sanctuary:Sanctuary"]);

    // The gremlin moves every creature in tick 100, and then crashes.
    game.step(100);
    let told = changes(&game, &tortoise);
    assert!(told.contains(&"motion:advance changed motion:Position x".into()), "{told:?}");
    assert!(!told.concat().contains("gremlin"), "{told:?}");
}

#[test]
fn what_goes_with_its_owner_is_seen_to_go() {
    let project = Project::empty()
        .with(
            "mods/m/module.toml",
            "module = { name = 'm', version = '1.0.0' }\ncomponents.Bag.fields.item = 'owned-entity'",
        )
        .with(
            "mods/m/prefabs/bag.prefab",
            "{ entities: { root: { Bag: { item: 'this:item' } }, item: { Name: { value: 'coin' } } } }",
        );
    let game = Inspected::start(project.command("run mods --spawn bag"));
    let coin = game.first("name=coin");
    game.post(&format!("entities/{coin}/watch"), "");
    game.post(&format!("entities/{}", game.first("component=m:Bag")), "{ 'm:Bag': null }");
    assert_eq!(changes(&game, &coin), ["the inspector despawned"]);
    assert_eq!(game.get(&format!("entities/{coin}"))["exists"], false);
}

#[test]
fn looking_changes_no_result() {
    let project = Project::empty();
    let [plain, watched] =
        ["plain.save", "watched.save"].map(|name| project.path(name).display().to_string());
    Output::of(&mut in_repository(&format!("run target/modules --ticks 120 --save {plain}"))).succeeds();
    let game = Inspected::sample_game(&format!("--ticks 120 --save {watched}"));
    for found in game.get("entities?prefab=rabbit&limit=16")["entities"].as_array().unwrap() {
        game.post(&format!("entities/{}/watch", found["id"].as_str().unwrap()), "");
    }
    assert_eq!(game.call("POST", &format!("entities/{}/watch", game.first("prefab=fox")), "").0, 400);
    game.post("events/health:Damage/follow", "");
    game.post("resume", "");
    game.run.until("saved tick 120");
    project.run("save diff plain.save watched.save --check").succeeds();
}

#[test]
fn a_reload_waits_for_the_approval_of_what_was_shown() {
    let project = Project::pets();
    let game = Inspected::start(project.command("run mods --spawn cat"));
    let reload = |approved: &str| {
        game.post("modules/pets/reload", approved);
        eventually("the reload", || {
            Some(game.get("modules/pets")["reload"].take()).filter(|it| it["state"] != "working")
        })
    };
    project.edit("mods/pets/module.toml", "[access]", "[access]\nlisten = ['*']");
    let asked = reload("");
    assert_eq!(asked["state"], "awaits approval");
    project.edit("mods/pets/module.toml", "[access]", "[access]\nsend = ['health:*']");
    let asked = reload(&asked["lines"].to_string());
    assert_eq!(asked["state"], "awaits approval");
    assert_eq!(reload(&asked["lines"].to_string())["state"], "done");

    fs::write(project.path("mods/pets/prefabs/cat.prefab"), "{ Tame: { colar: 1 } }").unwrap();
    assert_says(&reload("").to_string(), &["failed", "cat.prefab:1"]);
    assert_eq!(game.get("status")["entities"], 2);
}

#[test]
fn what_a_route_would_ignore_is_refused() {
    let project = Project::pets();
    let game = Inspected::start(project.command("run mods"));
    for (method, route, body, status, words) in [
        ("GET", "entities?prefb=cat", "", 400, "no parameter `prefb`"),
        ("POST", "step", "{ \"ticks\": 5 }", 400, "step?ticks=N"),
        ("POST", "entities/world/watch", "", 400, "expected an entity's id"),
        ("GET", "entities/0", "", 404, "no entity 0"),
    ] {
        let (found, answer) = game.call(method, route, body);
        assert_eq!(found, status, "{answer}");
        assert_says(answer["error"].as_str().unwrap(), &[words]);
    }
}
