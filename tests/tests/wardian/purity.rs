//! Finding the modules that keep state in their memory.

use wardian_abi::CommandOp::Set;

use crate::DT;
use crate::bank::*;
use crate::puppet::{Puppet, ROOM, command, script};
use crate::samples::samples;
use crate::wat::data;

/// Counts its runs in its memory, and writes the count to the world or only logs it.
fn counter(module: Puppet, export: &str, writes: bool) -> crate::wat::Wat {
    let call = if writes {
        "(call $apply (i32.const 512) (i32.const 21) (i32.const 64))"
    } else {
        "(call $say (i64.load32_u (i32.const 529)))"
    };
    let body = format!(
        "(i32.store (i32.const 529) (i32.add (i32.load (i32.const 529)) (i32.const 1))) {call} (call $play (i32.const {ROOM}))"
    );
    module.wat().items(&data(512, command(Set, CLIENT, LOOT, &[0; 4]))).export(export, &body)
}

#[test]
fn it_names_the_module_whose_deeds_depend_on_its_memory_and_not_its_sender() {
    let modules = [
        counter(visitor("hoarder", "").system(script()), "run-system", true),
        counter(visitor("diarist", "").system(script()), "run-system", false),
        counter(visitor("porter", EVERYTHING).handler(KNOCK, script()), "run-handler", true),
        visitor("sender", EVERYTHING)
            .system(script().call_on("send-now", &[CLIENT, KNOCK.into()], &[0; 4]))
            .wat(),
    ];
    let host = |checks| furnish(modules.iter().fold(bank(), |all, one| one.add_to(all)).check_purity(checks));
    let (mut checked, mut plain) = (host(true), host(false));
    let named: Vec<_> = (0..3).map(|_| checked.tick(DT).impure).collect();
    assert_eq!(named, [vec![], vec!["hoarder", "porter"], vec![]]);
    assert_eq!(
        Vec::from_iter(checked.modules().into_iter().filter_map(|module| module.impure)),
        ["hoarder:system0", "porter:handler0"]
    );

    (0..3).for_each(|_| drop(plain.tick(DT)));
    assert_eq!(checked.world().hash(), plain.world().hash());
}

#[test]
fn the_sample_game_is_pure_and_checking_changes_nothing() {
    let [checked, plain] = [true, false].map(|checks| {
        let mut host = samples(&["motion", "health", "wildlife", "terrarium", "armor"])
            .check_purity(checks)
            .build()
            .unwrap();
        (0..20).for_each(|_| assert_eq!(host.tick(DT).impure, [""; 0]));
        host
    });
    assert_eq!(checked.world().hash(), plain.world().hash());
}

#[test]
fn a_handler_that_traps_only_on_a_used_instance_gets_no_sender_named() {
    let second_time = format!(
        "(if (i32.load (i32.const 512)) (then unreachable)) (i32.store (i32.const 512) (i32.const 1)) (call $play (i32.const {ROOM}))"
    );
    let enemy =
        visitor("enemy", EVERYTHING).handler(KNOCK, script().apply(Set, CLIENT, GRAFFITI, &[1, 0, 0, 0, 0]));
    // It writes down how many handlers failed.
    let record = format!(
        "(drop (call $play (i32.const {ROOM}))) (i32.store (i32.const 529) (i32.load (i32.const 84)))
         (call $apply (i32.const 512) (i32.const 21) (i32.const 64)) (i32.const {ROOM})"
    );
    let sender =
        visitor("sender", EVERYTHING).system(script().call_on("send-now", &[CLIENT, KNOCK.into()], &[0; 4]));
    let sender =
        sender.wat().items(&data(512, command(Set, CLIENT, LOOT, &[0; 4]))).export("run-system", &record);
    let builder = enemy.wat().export("run-handler", &second_time).add_to(sender.add_to(bank()));
    let mut host = furnish(builder.check_purity(true));
    let [_, second] = [(); 2].map(|()| host.tick(DT));
    assert_eq!((second.faults.len(), second.impure.len()), (1, 0));
    assert_eq!(host.world().dump()[0]["components"]["sender:Loot"]["amount"], 1);
}
