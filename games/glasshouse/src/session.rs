//! The running game, apart from its window. All of the embedding is here.

use std::collections::VecDeque;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wardian::{Host, Plan, Prefab, Reloaded, Save, Subscription, Target, Watch};

use crate::census::Census;
use crate::engine::{self, Click, Ripple};

pub const DT: f32 = 1.0 / 60.0;
/// How long a ripple lasts, in seconds.
const RIPPLE_TIME: f32 = 0.6;
const MAX_RIPPLES: usize = 256;
const MAX_NEWS: usize = 6;

pub struct Session {
    pub host: Host,
    pub census: Census,
    /// Each with the part of its time that has passed.
    pub ripples: VecDeque<(Ripple, f32)>,
    /// Newest first.
    pub news: VecDeque<String>,
    /// The change that waits for the player's approval.
    pub question: Option<Plan>,
    effects: Subscription<Ripple>,
    watch: Watch,
    save: PathBuf,
}

impl Session {
    /// `folder` holds `mods`, and gets the save and the compiled code.
    pub fn open(folder: &Path) -> Result<Self, Box<dyn Error>> {
        let (mods, save) = (folder.join("mods"), folder.join("glasshouse.save"));
        let watch = Watch::new([&mods])?;
        let mut builder =
            Host::builder().native(engine::module()).load(mods).cache(folder.join("cache")).keep_going(true);
        if save.exists() {
            builder = builder.resume(Save::open(&save)?);
        }
        let mut host = builder.build()?;
        host.autosave(&save, Duration::from_secs(60));
        let (effects, census) = (host.world().subscribe()?, Census::take(host.world())?);
        let (ripples, news) = Default::default();
        let mut session = Self { host, census, ripples, news, question: None, effects, watch, save };
        Vec::from_iter(session.host.problems().iter().map(ToString::to_string))
            .into_iter()
            .for_each(|it| session.tell(it));
        session.tell(format!("starts at tick {}", session.host.ticks()));
        Ok(session)
    }

    pub fn click(&mut self, [x, y]: [f32; 2], species: Prefab) {
        if let Err(why) = self.host.world().send(Target::WORLD, Click { x, y, species }) {
            self.tell(why.to_string());
        }
    }

    pub fn answer(&mut self, is_approved: bool) {
        if let Some(plan) = self.question.take() {
            self.watch.answer(&plan, is_approved);
        }
    }

    pub fn tick(&mut self) {
        let report = self.host.tick_with(DT, &self.census.grid);
        report.logs.iter().for_each(|line| self.tell(format!("{}: {}", line.module, line.message)));
        report.faults.iter().for_each(|fault| self.tell(fault.to_string()));

        self.ripples.iter_mut().for_each(|(_, age)| *age += DT / RIPPLE_TIME);
        self.ripples.retain(|(_, age)| *age < 1.0);
        self.ripples.extend(self.effects.drain().into_iter().map(|effect| (effect.event, 0.0)));
        self.ripples.truncate(MAX_RIPPLES);

        self.follow_files();
        // It fails while the player has taken `motion` out of the folder.
        self.census = Census::take(self.host.world()).unwrap_or_else(|_| std::mem::take(&mut self.census));
    }

    fn follow_files(&mut self) {
        let Some(reloaded) = self.watch.poll(&mut self.host) else { return };
        self.question = None;
        let lines = match reloaded {
            Reloaded::Done(plan) => plan.changes,
            Reloaded::AwaitsApproval(plan) => {
                [&plan.new_access[..], &plan.losses].concat().into_iter().for_each(|line| self.tell(line));
                self.question = Some(plan);
                return;
            }
            Reloaded::Failed(error) => error.problems().iter().map(ToString::to_string).collect(),
            _ => Vec::new(),
        };
        lines.into_iter().for_each(|line| self.tell(line));
    }

    fn tell(&mut self, line: String) {
        eprintln!("{line}");
        // What the player is asked about stays in sight.
        if self.question.is_none() {
            self.news.truncate(MAX_NEWS - 1);
            self.news.push_front(line);
        }
    }

    pub fn close(mut self) -> wardian::Result<()> {
        self.host.save(&self.save).wait().map(|saved| eprintln!("saved tick {}", saved.tick))
    }
}
