//! Mirrors the sample game to a second process over loopback. Build the game first, with `cargo xtask build`.

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use wardian::{Host, World};
use wardian_sdk::Component;

const MODULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/modules");
const TICKS: u64 = 90;

#[derive(Component)]
#[wardian(of = "motion")]
struct Position {
    x: f32,
}

fn main() -> Result<(), Box<dyn Error>> {
    match std::env::args().nth(1) {
        None => serve(),
        Some(address) => follow(TcpStream::connect(address)?),
    }
}

fn serve() -> Result<(), Box<dyn Error>> {
    let (mut game, listener) = (Host::builder().load(MODULES).build()?, TcpListener::bind("127.0.0.1:0")?);
    let mut child = Command::new(std::env::current_exe()?).arg(listener.local_addr()?.to_string()).spawn()?;
    let (mut link, mut observer) = (listener.accept()?.0, game.world().observer(1));
    for _ in 0..TICKS {
        game.tick(1.0 / 60.0);
        send(&mut link, &observer.delta())?;
        observer.receive(&receive(&mut link)?)?;
    }
    child.wait()?;
    describe("the authority", game.world())
}

fn follow(mut link: TcpStream) -> Result<(), Box<dyn Error>> {
    let game = Host::builder().load(MODULES).replica(true).build()?;
    let mut replica = game.world().replica()?;
    while replica.tick() < TICKS {
        replica.apply(&receive(&mut link)?)?;
        send(&mut link, &replica.reply())?;
    }
    describe("the replica", game.world())
}

fn send(link: &mut TcpStream, message: &[u8]) -> io::Result<()> {
    link.write_all(&[&(message.len() as u32).to_le_bytes(), message].concat())
}

fn receive(link: &mut TcpStream) -> io::Result<Vec<u8>> {
    let (mut length, mut message) = ([0; 4], Vec::new());
    link.read_exact(&mut length)?;
    link.take(u32::from_le_bytes(length).into()).read_to_end(&mut message).map(|_| message)
}

fn describe(who: &str, world: &World) -> Result<(), Box<dyn Error>> {
    let places = world.snapshot().query::<&Position>().to_vec()?;
    let mean = places.iter().map(|at| f64::from(at.x)).sum::<f64>() / places.len() as f64;
    println!("{who} has {} creatures, around x = {mean:.4}", places.len());
    Ok(())
}

// Output:
// the replica has 1942 creatures, around x = 30.8208
// the authority has 1942 creatures, around x = 30.8208
