//! A module's own tests: files of steps that act on a world and say what must come of that.
//!
//! `docs/testing.md` describes the files.

mod actions;
mod difference;
mod expectations;
mod names;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use wardian_abi::Level;

use crate::content::reporter::Reporter;
use crate::content::text::{Entry, Kind, Node, Source, Span, Table};
use crate::content::{LoadError, Problem, read_file};
use crate::journal::LOG_CUT;
use crate::{Fault, LogLine, Runtime, TickReport};

const MAX_FILE_SIZE: usize = 16 << 20;

/// The keys of each kind of step. The first says which kind it is.
const STEPS: [&[&str]; 15] = [
    &["start_with"],
    &["spawn", "with", "as", "count", "sector"],
    &["set"],
    &["despawn"],
    &["enable"],
    &["disable"],
    &["send", "to"],
    &["send_now", "to", "outcome", "reply", "failed", "within"],
    &["tick", "dt"],
    &["expect", "within"],
    &["find", "as", "count", "within"],
    &["log"],
    &["fault"],
    &["load"],
    &["reload"],
];

/// The world that a scenario plays in.
pub trait Venue {
    /// Its present modules.
    fn runtime(&self) -> &Runtime;
    /// Loads or replaces a module: the one at this path, or else the one under test.
    fn load(&mut self, path: Option<&Path>) -> Result<(), LoadError>;
}

/// The scenarios of one file.
pub struct Scenarios {
    source: Source,
    folder: PathBuf,
    all: Box<[Entry]>,
}

/// What came of a scenario.
#[derive(Default)]
pub struct Verdict {
    /// None if it has passed.
    pub problems: Vec<Problem>,
    /// The faults that no step expected.
    pub faults: Vec<Fault>,
    /// All that the modules logged.
    pub logs: Vec<LogLine>,
}

impl Scenarios {
    /// Reads a file. Its steps are checked only as they are played, against the world as it is then.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let name = path.display().to_string();
        let too_large = |size| {
            Problem::error(&name, format!("the file takes {size} bytes, and the limit is {MAX_FILE_SIZE}"))
        };
        let bytes = read_file(path, &name, MAX_FILE_SIZE, too_large).map_err(|problem| vec![*problem])?;
        let source = Source::decode(&name, &bytes, None, false).map_err(|problem| vec![*problem])?;
        let root = source.parse_json().map_err(|problem| vec![*problem])?;
        let (span, mismatch) =
            (root.span, root.mismatch("an object with a list of steps for each test's name"));
        let Kind::Object(all) = root.kind else { return Err(vec![source.error(span, mismatch)].into()) };

        let mut problems = Vec::new();
        let reporter = Reporter::new(&mut problems);
        for Entry { value, .. } in source.distinct(&all, &reporter, |entry| Some(&entry.key)).into_values() {
            if !matches!(&value.kind, Kind::List(steps) if !steps.is_empty()) {
                reporter.add(source.error(value.span, value.mismatch("a list of one or more steps")));
            }
        }
        let folder = path.parent().unwrap_or(path).into();
        if problems.is_empty() { Ok(Self { source, folder, all }) } else { Err(problems.into()) }
    }

    /// In the file's order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|entry| &*entry.key)
    }

    /// The build that one's world starts with, in place of the module under test.
    pub fn start_of(&self, index: usize) -> Option<PathBuf> {
        let first = self.all[index].value.items().first()?.as_object()?;
        let path = first.iter().find(|entry| entry.key.eq_ignore_ascii_case("start_with"))?.value.as_str()?;
        Some(self.folder.join(path))
    }

    /// Plays one, up to its first failing step. A bare name means one of `module`'s before any other's.
    pub fn play(&self, index: usize, module: &str, venue: &mut dyn Venue) -> Verdict {
        let (scenario, mut problems) = (&self.all[index], Vec::new());
        let (source, reporter) = (&self.source, Reporter::new(&mut problems));
        let (entities, faults, logs, queued) = Default::default();
        let mut play = Play {
            source,
            reporter: &reporter,
            folder: &self.folder,
            module,
            venue,
            entities,
            faults,
            logs,
            queued,
        };
        play.hear(play.venue.runtime().take_report());
        let steps = scenario.value.items();
        let stopped = steps
            .iter()
            .find(|step| play.step(step, std::ptr::eq(*step, &steps[0])).is_none() || reporter.errors() > 0);
        if let Some(step) = stopped.filter(|_| reporter.errors() == 0) {
            reporter.add(source.error(step.span, "this step cannot be played"));
        }

        if let Some(span) = play.queued.filter(|_| reporter.errors() == 0) {
            let problem = source.error(span, "the test ends before this event is delivered");
            reporter.add(problem.with_help("add `{ tick: 1 }`, or use `send_now`"));
        }

        let Play { faults, logs, .. } = play;
        let unexpected = |what: String, step| {
            source
                .error(scenario.span, what)
                .with_help(format!("if that is meant, add a step `{{ {step}: \"…\" }}`"))
        };
        // These come first, since they are the likely cause of a failed step.
        let mut causes = Vec::from_iter(faults.iter().take(3).map(|it| unexpected(it.to_string(), "fault")));
        // An error may be among the lines that were dropped.
        let is_bad = |line: &LogLine| line.level == Level::Error || line.message.starts_with(LOG_CUT);
        for (line, _) in logs.iter().filter(|(line, is_met)| is_bad(line) && !is_met).take(3) {
            causes.push(unexpected(format!("`{}` logged an error: {}", line.module, line.message), "log"));
        }
        problems.splice(0..0, causes);
        Verdict { problems, faults, logs: logs.into_iter().map(|(line, _)| line).collect() }
    }
}

/// A scenario in progress. A method that gives `None` has reported why.
struct Play<'a, 'p> {
    source: &'a Source,
    reporter: &'a Reporter<'p>,
    folder: &'a Path,
    module: &'a str,
    venue: &'a mut dyn Venue,
    /// By the names that steps have given them, in lower case.
    entities: HashMap<String, u64>,
    /// Those that no step has expected yet.
    faults: Vec<Fault>,
    /// Each with whether a step has expected it.
    logs: Vec<(LogLine, bool)>,
    /// The last `send` that no tick has followed.
    queued: Option<Span>,
}

impl<'a> Play<'a, '_> {
    fn hear(&mut self, report: TickReport) {
        self.faults.extend(report.faults);
        self.logs.extend(report.logs.into_iter().map(|line| (line, false)));
    }

    fn fail<T>(&self, node: &Node, message: impl AsRef<str>) -> Option<T> {
        self.reporter.fail(self.source.error(node.span, message))
    }

    fn step(&mut self, node: &'a Node, is_first: bool) -> Option<()> {
        let entries = self.entries(node, "a step, such as `{ tick: 1 }`")?;
        let kind = |entry: &'a Entry| {
            Some((entry, STEPS.iter().find(|keys| keys[0].eq_ignore_ascii_case(&entry.key))?))
        };
        let Some((Entry { value, .. }, keys)) = entries.iter().find_map(kind) else {
            let (span, found) = entries.first().map_or((node.span, ""), |entry| (entry.span, &entry.key));
            let hint = self.reporter.choices(found, STEPS.iter().map(|keys| keys[0]));
            return self
                .reporter
                .fail(self.source.error(span, "this step does not say what to do").with_hint(hint));
        };
        let step = Table::new(node, &format!("a `{}` step", keys[0]), keys, self.source, self.reporter)?;
        if self.reporter.errors() > 0 {
            return None;
        }
        let is_empty = value.items().is_empty() || value.as_object().is_some_and(<[_]>::is_empty);
        if is_empty && ["expect", "log", "fault"].contains(&keys[0]) {
            return self.fail(value, "this step would check nothing; fill it in, or remove it");
        }
        if keys[0] == "send" {
            self.queued = Some(value.span);
        }
        let done = match keys[0] {
            "start_with" if is_first => {
                self.text(value, "the path of a module, from this file's folder").map(drop)
            }
            "start_with" => self.fail(value, "`start_with` must be a test's first step"),
            "spawn" => self.spawn(value, &step),
            "set" => self.set(value),
            "despawn" => self.despawn(value),
            "enable" | "disable" => self.enable(value, keys[0] == "enable"),
            "send" | "send_now" => self.send(value, &step, keys[0] == "send_now"),
            "tick" => self.tick(value, &step),
            "expect" => self.expect(value, &step),
            "find" => self.find(value, &step),
            "log" => self.log(value),
            "fault" => self.fault(value),
            verb => self.load(value, verb == "reload"),
        };
        self.hear(self.venue.runtime().take_report());
        done
    }

    fn entries<'n>(&self, node: &'n Node, expected: &str) -> Option<&'n [Entry]> {
        node.as_object().or_else(|| self.fail(node, node.mismatch(expected)))
    }

    fn text<'n>(&self, node: &'n Node, expected: &str) -> Option<&'n str> {
        node.as_str().or_else(|| self.fail(node, node.mismatch(expected)))
    }

    /// Gives `otherwise` if there is no node.
    fn number<T: std::str::FromStr>(&self, node: Option<&Node>, otherwise: T, expected: &str) -> Option<T> {
        let Some(node) = node else { return Some(otherwise) };
        let read = if let Kind::Number(text) | Kind::String(text) = &node.kind {
            text.trim().parse().ok()
        } else {
            None
        };
        read.or_else(|| self.fail(node, node.mismatch(expected)))
    }

    fn amount(&self, node: Option<&Node>, otherwise: f64) -> Option<f64> {
        let (expected, amount) = ("a number from 0 up", self.number(node, otherwise, "a number from 0 up")?);
        match node.filter(|_| !(0.0..f64::from(f32::MAX)).contains(&amount)) {
            Some(node) => self.fail(node, node.mismatch(expected)),
            None => Some(amount),
        }
    }
}
