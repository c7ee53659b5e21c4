//! Whether what the store answered is what the model answers.

use std::collections::{BTreeMap, HashMap};

use super::Tally;
use super::driver::{Ending, Record};
use super::model::{Model, Run};
use super::op::{Answer, Op};
use crate::entity::Revision;
use crate::{Entity, Error};

/// What each token has stood for.
type Tokens = HashMap<(Option<Entity>, usize, u64), String>;

/// Returns the model after all the commits.
pub fn check(start: Model, records: &[Record], tally: &mut Tally) -> Result<Model, String> {
    let mut tokens = Tokens::new();
    let commits = records.iter().filter_map(|record| match record.ending {
        Ending::Committed(revision) => Some((revision, record)),
        _ => None,
    });
    let mut history = BTreeMap::from([(0, start)]);
    for (revision, record) in commits.collect::<BTreeMap<_, _>>() {
        let before = as_of(&history, revision);
        let after = replay(before, record, true, &mut tokens)
            .and_then(|run| run.commit(before).ok_or_else(|| "it is invalid".into()));
        history.insert(revision, after.map_err(|why| format!("at its commit: {why}\n{record:?}"))?);
        tally.commits += 1;
    }
    for record in records {
        tally.transactions += 1;
        tally.operations += record.steps.len();
        replay(as_of(&history, record.at), record, false, &mut tokens)
            .map_err(|why| format!("at its snapshot: {why}\n{record:?}"))?;
        match &record.ending {
            Ending::Conflict => tally.conflicts += 1,
            Ending::Refused(error, revisions) => {
                let mut models = revisions.clone().map(|revision| as_of(&history, revision));
                let is_invalid = |model| {
                    replay(model, record, true, &mut Tokens::new())
                        .is_ok_and(|run| run.commit(model).is_none())
                };
                let of_ownership =
                    matches!(error, Error::TwoOwners(..) | Error::OwnsItself(_) | Error::NoEntity(_));
                if !of_ownership || !models.any(is_invalid) {
                    return Err(format!("at its commit: it is valid, but got: {error}\n{record:?}"));
                }
                tally.refusals += 1;
            }
            _ => {}
        }
    }
    Ok(as_of(&history, Revision::MAX).clone())
}

fn replay(model: &Model, record: &Record, commits: bool, tokens: &mut Tokens) -> Result<Run, String> {
    let mut run = model.begin();
    for (op, given) in &record.steps {
        let expected = run.answer(op, given, commits);
        if expected != *given {
            return Err(format!("for {op:?} the model says {expected:?}, and the store {given:?}"));
        }
        let key = match (op, given) {
            (Op::Token(id), Answer::Number(Some(token))) => (None, *id, *token),
            (Op::ValueToken(entity, id), Answer::Number(Some(token))) => (Some(*entity), *id, *token),
            _ => continue,
        };
        let contents = run.contents(key.0, key.1);
        if *tokens.entry(key).or_insert_with(|| contents.clone()) != contents {
            return Err(format!("the token of {op:?} stands for two things"));
        }
    }
    Ok(run)
}

fn as_of(history: &BTreeMap<Revision, Model>, revision: Revision) -> &Model {
    history.range(..=revision).next_back().unwrap().1
}
