//! `wardian run --store`, on a real PostgreSQL.

use std::collections::{BTreeSet, HashMap};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value as Json;

use crate::postgres::Server;
use crate::project::{Project, assert_says};
use crate::running::Running;

fn tour(travellers: u32) -> Project {
    Project::of_test_module(
        "courier",
        &format!("resources.'courier:Tour' = {{ travellers = {travellers}, pace = 0.004 }}"),
    )
}

fn line(url: &str, sectors: &str) -> String {
    format!("run mods --policy policy.toml --threads 1 --store {url} --sectors {sectors} --lease 2")
}

fn spawn(project: &Project, line: &str) -> Running {
    let mut command = project.command(line);
    command.stdout(Stdio::null());
    Running::spawn(command)
}

/// Every entity, once one process has taken all the sectors.
fn gather(project: &Project, server: &Server) -> Vec<Json> {
    let line = format!("{} --standby --ticks 0 --dump --json", line(&server.url(), "0-2"));
    serde_json::from_value(project.run(&line).succeeds().json()["world"].take()).unwrap()
}

#[test]
fn ten_thousand_travellers_exist_once_after_their_processes_and_the_database_are_killed() {
    let Some(server) = Server::start() else { return };
    let project = tour(10_000);
    let start = |sector: usize| spawn(&project, &(line(&server.url(), &sector.to_string()) + " --standby"));
    let mut processes = [0, 1, 2].map(|sector| {
        let process = start(sector);
        process.until("Running at");
        process
    });
    for round in 0..15 {
        std::thread::sleep(Duration::from_millis(500 + 137 * (round as u64 % 7)));
        if round % 4 == 3 {
            server.crash();
            std::thread::sleep(Duration::from_millis(300));
            server.resume("");
        } else {
            processes[round % 3].signal("KILL");
            processes[round % 3] = start(round % 3);
            processes[round % 3].until("Running at");
        }
        for (sector, process) in processes.iter_mut().enumerate() {
            if process.has_ended() {
                *process = start(sector);
            }
        }
    }
    drop(processes);

    let world = gather(&project, &server);
    let by_id: HashMap<_, _> = world.iter().map(|entity| (&entity["id"], entity)).collect();
    let (mut numbers, mut hops) = (BTreeSet::new(), 0);
    for (entity, traveller) in
        world.iter().filter_map(|it| Some((it, it["components"].get("courier:Traveller")?)))
    {
        assert!(numbers.insert(traveller["number"].as_u64()), "there are two of {traveller}");
        hops += traveller["hops"].as_u64().unwrap();
        for item in traveller["bag"].as_array().unwrap().iter().map(|id| by_id[id]) {
            assert_eq!(
                [&item["components"]["courier:Item"]["holder"], &item["sector"]],
                [&entity["id"], &entity["sector"]]
            );
        }
        assert_eq!(traveller["favourite"], traveller["bag"][1]);
    }
    assert_eq!((numbers.len(), world.len(), by_id.len()), (10_000, 30_000, 30_000));
    let sectors = BTreeSet::from_iter(world.iter().map(|entity| entity["sector"].to_string()));
    assert!(hops > 1000 && sectors.len() == 3, "{hops} hops to {sectors:?}");
    assert_eq!(server.query("SELECT count(*) FROM wardian_parcels"), "0");
}

#[test]
fn a_process_that_stalls_past_its_lease_is_refused_and_its_heirs_data_stands() {
    let Some(server) = Server::start() else { return };
    let (project, all) = (tour(100), line(&server.url(), "0-2"));
    let sleeper = spawn(&project, &all);
    sleeper.until("Running at");
    sleeper.signal("STOP");
    project.run(&format!("{all} --standby --ticks 500")).succeeds();
    let heirs = gather(&project, &server);

    sleeper.signal("CONT");
    let (status, said) = sleeper.end();
    assert_says(&said, &["another process has taken over"]);
    assert_eq!((status, gather(&project, &server)), (Some(1), heirs));
}

#[test]
fn tls_checks_the_servers_certificate() {
    let Some(server) = Server::start() else { return };
    let (project, certificate) = (tour(1), server.require_tls());
    let run =
        |options: &str| project.run(&(line(&format!("{}?{options}", server.url()), "0") + " --ticks 1"));
    run(&format!("sslrootcert={}", certificate.display())).succeeds();
    run("sslmode=verify-full").fails_saying(&["certificate"]);
    run("sslmode=disable").fails_saying(&["no encryption"]);
}
