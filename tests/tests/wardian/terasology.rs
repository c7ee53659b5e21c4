//! A wasm module at work on Terasology's real prefabs, which lie beside the repository.

use test_character::{AskImpulse, CharacterMovement};
use wardian::{Host, Outcome};

use crate::{root, test_module};

fn load() -> Option<Host> {
    let folder = root().join("../shared/terasology");
    if !folder.exists() {
        assert!(std::env::var_os("WARDIAN_REQUIRE_SHARED").is_none(), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
        return None;
    }
    let modules = ["engine", "unittest", "gestalt-test"].map(|name| folder.join(name));
    Some(
        modules
            .into_iter()
            .fold(Host::builder().load(test_module("character")), |b, m| b.load(m))
            .build()
            .unwrap(),
    )
}

#[test]
fn ten_thousand_players_move_by_their_prefabs_values() {
    let Some(mut host) = load() else { return };
    let player = host.world().prefab("engine:player").unwrap();
    host.world().transact(|tx| tx.spawn_prefabs(wardian::Sector(0), player, 10_000).map(drop)).unwrap();
    (0..4).for_each(|_| assert_eq!(host.tick(0.5).faults, []));

    let players = host.world().snapshot().query::<&CharacterMovement>().to_vec().unwrap();
    assert_eq!(players.iter().filter(|player| player.travelled == [2.0, 24.0]).count(), 10_000);
}

#[test]
fn a_kind_of_damage_answers_for_its_impulse_without_being_spawned() {
    let Some(host) = load() else { return };
    let ask =
        |name| host.world().send_now(host.world().prefab(name).unwrap(), AskImpulse::default()).unwrap();
    assert_eq!([ask("engine:explosiveDamage").power, ask("engine:physicalDamage").power], [200.0, 30.0]);
    assert_eq!((ask("engine:player").outcome, host.world().entity_count()), (Outcome::Unhandled, 0));
}
