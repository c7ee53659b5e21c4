//! The store alone, with no wasm: a transaction takes effect as a whole or not at all.

use wardian::{Entity, Error, Host, Module, World};
use wardian_sdk::Component;

#[derive(Component)]
struct Purse {
    coins: u32,
}

fn pay(world: &World, [from, to]: [Entity; 2], coins: u32) -> wardian::Result<()> {
    world.transact(|tx| {
        tx.get_mut::<Purse>(to)?.coins += coins;
        let mut purse = tx.get_mut::<Purse>(from)?;
        purse.coins = purse.coins.checked_sub(coins).ok_or(Error::new("too few coins"))?;
        Ok(())
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bank = Module::new("module = { name = 'bank', version = '1.0.0' }", |m| _ = m.declare::<Purse>());
    let game = Host::builder().native(bank).build()?;
    let world = game.world();
    let parties = [world.spawn(Purse { coins: 10 })?, world.spawn(Purse { coins: 0 })?];
    for _ in 0..2 {
        let outcome = pay(world, parties, 7).map_or_else(|why| why.to_string(), |()| "paid".into());
        let purses = world.snapshot().query::<&Purse>().to_vec()?;
        println!("{outcome}: {} and {}", purses[0].coins, purses[1].coins);
    }
    Ok(())
}

// Output:
// paid: 3 and 7
// too few coins: 3 and 7
