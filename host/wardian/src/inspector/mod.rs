//! A web page about the running world. `docs/inspector.md` describes it, and its JSON API.
//!
//! The server's threads use the [`World`], as any thread may. Only pausing and reloading need the thread
//! that ticks, which picks them up from the [`Desk`].

mod api;
mod diary;
mod gate;
mod http;
mod page;
mod reloading;

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;

use parking_lot::Mutex;

use self::diary::Diary;
use self::http::Server;
use self::reloading::Reloads;
use crate::{Host, TickReport, World};

/// The server that [`Host::inspect`] has started. It ends with its host.
pub struct Inspector {
    desk: Arc<Desk>,
    url: String,
    _server: Server,
}

/// What the server and the host share.
struct Desk {
    world: World,
    token: String,
    /// While it is paused, the ticks that may still run.
    steps: Mutex<Option<u64>>,
    diary: Mutex<Diary>,
    reloads: Mutex<Reloads>,
}

impl Inspector {
    /// The page's address. It holds the token, with which anyone on this machine can change the world.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Holds ticks back or lets them run, as the page's button does.
    pub fn pause(&self, is_paused: bool) {
        *self.desk.steps.lock() = is_paused.then_some(0);
    }

    pub(crate) fn note(&self, host: &Host, report: &TickReport, has_ticked: bool) {
        self.desk.diary.lock().note(&host.lineup.runtime, report, has_ticked);
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        self.desk.world.lineup().runtime.stop_probing();
    }
}

impl Host {
    /// Serves the inspector on a loopback address, such as `"127.0.0.1:0"` for any free port, in place of
    /// an earlier one. While its page has paused the world, [`tick`](Self::tick) returns at once.
    pub fn inspect(&mut self, address: impl ToSocketAddrs) -> io::Result<&Inspector> {
        let addresses: Vec<SocketAddr> = address.to_socket_addrs()?.collect();
        if let Some(open) = addresses.iter().find(|address| !address.ip().is_loopback()) {
            let why = format!(
                "expected a loopback address, found {}; from another machine, use an SSH tunnel",
                open.ip()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        self.stop_inspecting();
        let (listener, mut secret) = (TcpListener::bind(&addresses[..])?, [0; 16]);
        getrandom::fill(&mut secret).map_err(|why| io::Error::other(why.to_string()))?;
        let token = format!("{:032x}", u128::from_le_bytes(secret));
        let url = format!("http://{}/?token={token}", listener.local_addr()?);
        let (steps, diary, reloads) = Default::default();
        let desk = Arc::new(Desk { world: self.world.clone(), token, steps, diary, reloads });
        let shared = desk.clone();
        let server = Server::start(listener, move |request| gate::answer(&shared, request))?;
        Ok(self.inspector.insert(Inspector { desk, url, _server: server }))
    }

    /// The one that is being served.
    pub fn inspector(&self) -> Option<&Inspector> {
        self.inspector.as_ref()
    }

    /// Ends the inspector, and with it any pause.
    pub fn stop_inspecting(&mut self) {
        self.inspector = None;
    }

    /// Does what the page has asked for, and says whether a tick may run.
    pub(crate) fn heed_inspector(&mut self) -> bool {
        let Some(desk) = self.inspector.as_ref().map(|inspector| inspector.desk.clone()) else { return true };
        reloading::advance(&desk.reloads, self);
        desk.steps.lock().as_mut().is_none_or(|steps| std::mem::replace(steps, steps.saturating_sub(1)) > 0)
    }
}
