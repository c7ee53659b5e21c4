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
use crate::content::text::{Entry, Kind, Node, Source, Table};
use crate::content::{LoadError, Problem, read_file};
use crate::{Fault, LogLine, Runtime, TickReport};

const MAX_FILE_SIZE: usize = 16 << 20;

/// The keys of each kind of step. The first says which kind it is.
const STEPS: [&[&str]; 14] = [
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
pub trait Stage {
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

    /// Plays one, up to its first failing step. A bare name means one of `module`'s before any other's.
    pub fn play(&self, index: usize, module: &str, stage: &mut dyn Stage) -> Verdict {
        let (scenario, mut problems) = (&self.all[index], Vec::new());
        let (source, reporter) = (&self.source, Reporter::new(&mut problems));
        let (entities, faults, logs) = Default::default();
        let mut play =
            Play { source, reporter: &reporter, folder: &self.folder, module, stage, entities, faults, logs };
        play.hear(play.stage.runtime().take_report());
        let steps = scenario.value.items();
        let _ = steps.iter().try_for_each(|step| play.step(step).filter(|()| reporter.errors() == 0));

        let Play { faults, logs, .. } = play;
        let unexpected = |what: String, step| {
            source
                .error(scenario.span, what)
                .with_help(format!("if that is meant, add a step `{{ {step}: \"…\" }}`"))
        };
        for fault in faults.iter().take(3) {
            reporter.add(unexpected(fault.to_string(), "fault"));
        }
        for (line, _) in logs.iter().filter(|(line, is_met)| line.level == Level::Error && !is_met).take(3) {
            reporter.add(unexpected(format!("`{}` logged an error: {}", line.module, line.message), "log"));
        }
        Verdict { problems, faults, logs: logs.into_iter().map(|(line, _)| line).collect() }
    }
}

/// A scenario in progress. A method that gives `None` has reported why.
struct Play<'a, 'p> {
    source: &'a Source,
    reporter: &'a Reporter<'p>,
    folder: &'a Path,
    module: &'a str,
    stage: &'a mut dyn Stage,
    /// By the names that steps have given them, in lower case.
    entities: HashMap<String, u64>,
    /// Those that no step has expected yet.
    faults: Vec<Fault>,
    /// Each with whether a step has expected it.
    logs: Vec<(LogLine, bool)>,
}

impl<'a> Play<'a, '_> {
    fn hear(&mut self, report: TickReport) {
        self.faults.extend(report.faults);
        self.logs.extend(report.logs.into_iter().map(|line| (line, false)));
    }

    fn fail<T>(&self, node: &Node, message: impl AsRef<str>) -> Option<T> {
        self.reporter.fail(self.source.error(node.span, message))
    }

    fn step(&mut self, node: &'a Node) -> Option<()> {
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
        let done = match keys[0] {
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
        self.hear(self.stage.runtime().take_report());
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
