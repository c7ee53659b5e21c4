//! `--watch`: tells of reloads, and asks the operator about those that need approval.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::{io, thread};

use wardian::{Host, Plan, Problem, Reloaded};

use crate::console::{Console, Failure};

/// What becomes of a reload that asks for more access than the running version.
#[derive(Clone, Copy, PartialEq)]
pub enum NewAccess {
    Asked,
    Granted,
}

pub struct Watch {
    files: wardian::Watch,
    new_access: NewAccess,
    /// The operator's lines, once a question has been asked.
    answers: Option<Receiver<String>>,
    question: Option<Plan>,
}

impl Watch {
    pub fn start(paths: &[PathBuf], new_access: NewAccess) -> Result<Self, Failure> {
        let files = wardian::Watch::new(paths);
        let files =
            files.map_err(|why| Problem::error("--watch", format!("it cannot start a thread: {why}")))?;
        Ok(Self { files, new_access, answers: None, question: None })
    }

    /// Does what is due between two ticks, and never waits.
    pub fn step(&mut self, host: &mut Host, tick: u64, console: &Console) {
        let refused = || console.note(&format!("[tick {tick}] not reloaded; the running modules go on"));
        if let Some(line) =
            self.answers.as_ref().filter(|_| self.question.is_some()).and_then(|it| it.try_recv().ok())
            && let Some(plan) = self.question.take()
        {
            let is_approved = line.trim().eq_ignore_ascii_case("yes");
            self.files.answer(&plan, is_approved);
            (!is_approved).then(refused);
        }
        let Some(reloaded) = self.files.poll(host) else { return };
        self.question = None;
        match reloaded {
            Reloaded::Done(plan) => {
                plan.warnings.iter().for_each(|warning| console.show(warning));
                plan.changes.iter().for_each(|what| console.note(&format!("[tick {tick}] {what}")));
            }
            Reloaded::AwaitsApproval(plan)
                if self.new_access == NewAccess::Granted && plan.losses.is_empty() =>
            {
                self.files.answer(&plan, true);
            }
            Reloaded::AwaitsApproval(plan) => self.ask(&plan, tick, console),
            Reloaded::Failed(error) => {
                error.problems().iter().for_each(|problem| console.show(problem));
                refused();
            }
            _ => {}
        }
    }

    fn ask(&mut self, plan: &Plan, tick: u64, console: &Console) {
        self.question = Some(plan.clone());
        let answers = self.answers.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel();
            // Without a thread there is no answer, and the running modules go on.
            let _ = thread::Builder::new().spawn(move || {
                io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            receiver
        });
        // What was typed before is no answer to this.
        answers.try_iter().for_each(drop);
        let points: String = Some(&plan.losses)
            .filter(|all| !all.is_empty())
            .unwrap_or(&plan.new_access)
            .iter()
            .map(|what| format!("\n  {what}"))
            .collect();
        console.note(&format!("[tick {tick}] a reload waits for approval:{points}\nType `yes` to go ahead."));
    }
}
