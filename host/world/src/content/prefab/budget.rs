//! A bound on the memory and work that prefabs cause. Inheritance and defaults let a small file ask for much.

use std::cell::Cell;

use crate::content::reporter::Reporter;
use crate::content::{Modules, Problem};

const PER_MODULE: usize = 512 << 20;
const TOTAL: usize = 2 << 30;

/// About what one value of a parsed file takes.
pub(super) const NODE_COST: usize = 64;

pub(super) struct Budget<'a, 'p> {
    modules: &'a Modules,
    reporter: &'a Reporter<'p>,
    /// `None` once the module has been told that it is over.
    spent: Vec<Cell<Option<usize>>>,
    total: Cell<usize>,
}

impl<'a, 'p> Budget<'a, 'p> {
    pub fn new(modules: &'a Modules, reporter: &'a Reporter<'p>) -> Self {
        Self {
            modules,
            reporter,
            spent: vec![Cell::new(Some(0)); modules.packages().len()],
            total: Cell::new(0),
        }
    }

    /// Charges a module for about `bytes` that `file` causes. Only its first refusal is reported.
    pub fn charge(&self, module: usize, file: &str, bytes: usize) -> Option<()> {
        let spent = self.spent[module].take()?.saturating_add(bytes);
        let total = self.total.get().saturating_add(bytes);
        if spent <= PER_MODULE && total <= TOTAL {
            self.spent[module].set(Some(spent));
            self.total.set(total);
            return Some(());
        }
        let name = &self.modules.packages()[module].manifest.name;
        let (whose, limit) = if spent > PER_MODULE {
            (format!("`{name}`"), PER_MODULE)
        } else {
            ("all modules".into(), TOTAL)
        };
        let message = format!(
            "once resolved, the prefabs and scenes of {whose} are larger than the limit of {} MiB",
            limit >> 20
        );
        let help = "keep large data in one prefab, and name that in a prefab field instead of inheriting it";
        self.reporter.fail(Problem::error(file, message).with_help(help).in_module(name))
    }
}
