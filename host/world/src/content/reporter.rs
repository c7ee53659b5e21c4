//! Collects problems, and keeps a hostile file from making that costly.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::problem::listing;
use super::suggestion::did_you_mean;
use super::{Problem, Severity, suggest};

/// Errors and warnings are counted apart, so that warnings never crowd out an error.
const MAX_PER_FILE: usize = 50;
const MAX_PER_MODULE: usize = 1000;
/// Without it, n wrong names among n right ones would cost n² comparisons.
const MAX_COMPARISONS: usize = 500_000;

pub(crate) struct Reporter<'a> {
    problems: RefCell<&'a mut Vec<Problem>>,
    by_file: RefCell<HashMap<(String, Severity), usize>>,
    by_module: RefCell<HashMap<(Option<String>, Severity), usize>>,
    errors: Cell<usize>,
    comparisons: Cell<usize>,
}

impl<'a> Reporter<'a> {
    pub fn new(problems: &'a mut Vec<Problem>) -> Self {
        Self {
            problems: RefCell::new(problems),
            by_file: RefCell::default(),
            by_module: RefCell::default(),
            errors: Cell::new(0),
            comparisons: Cell::new(0),
        }
    }

    pub fn add(&self, problem: Problem) {
        let severity = problem.severity;
        self.errors.set(self.errors.get() + usize::from(problem.is_error()));
        let (mut by_file, mut by_module) = (self.by_file.borrow_mut(), self.by_module.borrow_mut());
        let in_module = by_module.entry((problem.module.clone(), severity)).or_default();
        if *in_module > MAX_PER_MODULE {
            return;
        }
        let in_file = by_file.entry((problem.file.clone(), severity)).or_default();
        if *in_file > MAX_PER_FILE {
            return;
        }
        *in_file += 1;
        *in_module += 1;
        let enough = |scope, limit| {
            let message = format!("this {scope} has more than {limit} {severity}s; the rest are not shown");
            Problem { line: None, excerpt: None, ..problem.reworded(severity, message) }
        };
        self.problems.borrow_mut().push(if *in_module > MAX_PER_MODULE {
            enough("module", MAX_PER_MODULE)
        } else if *in_file > MAX_PER_FILE {
            enough("file", MAX_PER_FILE)
        } else {
            problem
        });
    }

    /// Reports a problem that leaves the caller with no result.
    pub fn fail<T>(&self, problem: Problem) -> Option<T> {
        self.add(problem);
        None
    }

    /// The errors so far, shown or not.
    pub fn errors(&self) -> usize {
        self.errors.get()
    }

    /// Whether a search for a suggestion among so many names is still worth its cost.
    pub fn may_compare(&self, names: usize) -> bool {
        let total = self.comparisons.get() + names;
        total <= MAX_COMPARISONS && {
            self.comparisons.set(total);
            true
        }
    }

    /// Help for a word that is none of `choices`: the closest one, or else the list.
    pub fn choices<'c>(
        &self,
        word: &str,
        choices: impl ExactSizeIterator<Item = &'c str> + Clone,
    ) -> Option<String> {
        let close = self.may_compare(choices.len()).then(|| suggest(word, choices.clone())).flatten();
        let all = || (choices.len() > 0).then(|| format!("expected {}", listing(choices.clone(), "or")));
        close.map(did_you_mean).or_else(all)
    }
}
