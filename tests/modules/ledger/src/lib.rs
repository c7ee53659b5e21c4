//! The third version of a module, with the way to it from the first two.

use wardian_sdk::prelude::*;

#[derive(Component)]
#[wardian(former = "Account")]
struct InCoins {
    coins: u32,
}

#[derive(Component)]
#[wardian(former = "Account", version = 2)]
struct InCents {
    cents: u64,
}

#[derive(Component)]
#[wardian(version = 3)]
struct Account {
    text: String,
}

#[derive(Event)]
#[wardian(former = "Deposit")]
struct OldDeposit {
    coins: u32,
}

#[derive(Event)]
#[wardian(version = 2)]
struct Deposit {
    cents: u64,
}

fn to_cents(InCoins { coins }: InCoins) -> Result<InCents> {
    match coins {
        13 => Err(Error::new("thirteen is unlucky")),
        _ => Ok(InCents { cents: 100 * u64::from(coins) }),
    }
}

wardian_sdk::module!(|m| {
    m.migration(|InCents { cents }| Ok(Account { text: format!("{cents} cents") }));
    m.migration(to_cents);
    m.migration(|OldDeposit { coins }| Ok(Deposit { cents: 100 * u64::from(coins) }));
    m.handler(|cx: &mut Cx, deposit: On<Deposit>| cx.log(Level::Info, deposit.cents.to_string()));
});
