//! A module's writes, spawns and sends, and what each costs it.

use wardian_abi::{Command, CommandOp, PREFAB_BIT};
use wardian_store::{Binding, Edit, Entity, Sector};

use crate::attempt::Savepoint;
use crate::burst::fits_a_burst;
use crate::call::Answer;
use crate::content::Grant;
use crate::error::Stop;
use crate::outbox::Effect;
use crate::spawn::Spawner;
use crate::{Call, Error, Timing, Trap, cost};

impl<'a> Call<'a> {
    /// Carries out all of the commands, or none.
    pub fn apply(&mut self, commands: &[u8]) -> Answer<()> {
        self.charge_call(commands.len(), 0)?;
        self.witness(commands);
        self.answer(|call| match &mut call.part {
            Some(part) => Ok(part.defer(commands)?),
            None => call.writing(|call| {
                let mut rest = commands;
                while !rest.is_empty() {
                    call.carry_out_next(&mut rest)?;
                }
                Ok(call.check_growth(None)?)
            }),
        })
    }

    /// Replaces some items of a list or bytes field.
    pub fn write_range(
        &mut self,
        target: u64,
        schema: u32,
        field: u32,
        start: u32,
        end: u32,
        items: &[u8],
    ) -> Answer<()> {
        self.charge_call(items.len(), 0)?;
        self.witness((target, schema, field, start, end, items));
        let write = |call: &mut Self| {
            let (component, range) = (call.component(schema, Grant::Write)?, start as usize..end as usize);
            call.whole_run("write_range")?;
            let written =
                call.runtime.write_range(&mut call.attempt.store, target, component, field, range, items);
            // A refusal comes only after the same work, on a row of unknown size.
            let row = *written.as_ref().unwrap_or(&wardian_store::MAX_VALUE_SIZE);
            let is_copied = component.binding().view().seen().has_even_items(field as usize);
            call.charge(if is_copied { cost::bytes(row) / 4 } else { row as u64 })?;
            Ok(written.and_then(|_| call.check_growth(None))?)
        };
        self.answer(|call| call.writing(write))
    }

    /// Copies an entity with all that it owns.
    pub fn clone_entity(&mut self, entity: u64) -> Answer<u64> {
        self.charge(cost::CALL + cost::SEARCH)?;
        self.witness(entity);
        self.answer(|call| {
            call.whole_run("clone_entity")?;
            let entity = call.runtime.writable(entity)?;
            // Others choose how large the family is, so that must be no way to a fault.
            let (held, affordable) = (call.attempt.store.buffered(), call.fuel / cost::CLONED_BYTE);
            let room = held.saturating_add(affordable.try_into().unwrap_or(usize::MAX));
            let limit = call.attempt.store.set_limit(room);
            call.attempt.store.set_limit(limit.min(room));
            let copy = call.copy(entity);
            call.attempt.store.set_limit(limit);
            call.charge(0)?;
            match copy {
                Err(Stop::Refused(Error::Store(wardian_store::Error::Limit(_)))) if room < limit => {
                    let why =
                        format!("a copy of entity {entity} takes more fuel than the run can spare (`fuel`)");
                    Err(Error::limit(why).into())
                }
                copy => {
                    let (copy, before) = copy?;
                    call.check_growth(None).inspect_err(|_| call.attempt.roll_back(before))?;
                    Ok(copy.0)
                }
            }
        })
    }

    fn copy(&mut self, entity: Entity) -> Result<(Entity, Savepoint), Stop> {
        self.allow_cloning(entity)?;
        // The copies own only each other, so there is no claim to check.
        let (before, held) = (self.attempt.savepoint(), self.attempt.store.buffered());
        let copy = self.attempt.store.clone_entity(entity, self.function.ids);
        let copied = self.attempt.store.buffered().saturating_sub(held);
        self.charge(copied as u64)?;
        Ok((copy?, before))
    }

    fn written(&mut self, target: u64, schema: u32) -> Result<(Entity, &'a Binding), Stop> {
        let component = self.component(schema, Grant::Write)?;
        Ok((self.runtime.writable(target)?, component.writable()?))
    }

    fn carry_out_next(&mut self, commands: &mut &[u8]) -> Result<(), Stop> {
        let Command { op, target, schema, data } = Command::take(commands)
            .ok_or_else(|| Trap::breach("a command is cut short, or its op is unknown"))?;
        self.charge(cost::COMMAND)?;
        let (runtime, origin) = (self.runtime, self.origin());
        if !fits_a_burst(op) {
            self.single_event()?;
        }
        match op {
            CommandOp::Set => {
                let component = self.component(schema, Grant::Write)?;
                self.charge(cost::conversion(component.binding()))?;
                runtime.set(&mut self.attempt.store, target, component, data)?;
                if component.is_resource() {
                    Ok(())
                } else {
                    self.edit_on(schema, component.binding(), commands)
                }
            }
            CommandOp::Add => {
                let (entity, component) = self.written(target, schema)?;
                self.attempt.store.add(entity, component, data)?;
                self.edit_on(schema, component, commands)
            }
            CommandOp::Remove => {
                let (entity, component) = self.written(target, schema)?;
                self.attempt.store.remove(entity, component)?;
                self.edit_on(schema, component, commands)
            }
            CommandOp::Despawn => {
                let entity = runtime.writable(target)?;
                self.allow_despawning(entity)?;
                Ok(self.attempt.store.despawn(entity)?)
            }
            CommandOp::Send => {
                let event = self.event_to_send(schema)?;
                Ok(runtime.send(self.attempt, origin, target, event, data)?)
            }
            CommandOp::Spawn => {
                let [prefab, sector, count] = numbers(op, data)?;
                let first = Entity(self.use_reserved(target, count)?);
                self.entering(Sector(sector), |call| match prefab {
                    0 => call.spawn_with_components((first, count as u32), Sector(sector), commands),
                    prefab => call.spawn_prefab((first, count as u32), Sector(sector), prefab),
                })
            }
            CommandOp::SetField => {
                let (field, value) =
                    data.split_first_chunk().ok_or_else(|| Trap::breach("a field's number is cut short"))?;
                let (component, field) = (self.component(schema, Grant::Write)?, u32::from_le_bytes(*field));
                let row = runtime.set_field(&mut self.attempt.store, target, component, field, value)?;
                Ok(self.charge(cost::CONVERSION + row as u64 * cost::DECODED_BYTE)?)
            }
            CommandOp::StartTimer => {
                let (head, row) = data.split_at(data.len().min(24));
                let [id, delay, period] = numbers(op, head)?;
                let period = Some(f64::from_bits(period)).filter(|period| *period != -1.0);
                let timer = (self.use_reserved(id, 1)?, Timing { delay: f64::from_bits(delay), period });
                self.charge(cost::SEARCH)?;
                let event = self.event_to_send(schema)?;
                Ok(runtime.start_timer(self.attempt, origin, timer, target, event, row)?)
            }
            CommandOp::CancelTimer => Ok(runtime.cancel_timer(self.attempt, origin, target)?),
            CommandOp::Switch => {
                let Some((&on @ (0 | 1), Ok(name))) =
                    data.split_first().map(|(on, name)| (on, str::from_utf8(name)))
                else {
                    Err(Trap::breach("a switch is not a bool and a name"))?
                };
                self.charge(cost::GRANT + 4 * name.len() as u64)?;
                Ok(runtime.switch_for(self.attempt, &self.function.module, name, on == 1)?)
            }
            CommandOp::Shutdown => {
                self.allow_flag(Grant::Shutdown)?;
                Ok(runtime.hold(self.attempt, origin.lane(), Effect::Shutdown)?)
            }
            CommandOp::Enable => {
                let &[enabled @ (0 | 1)] = data else { Err(Trap::breach("an enabled bit is no bool"))? };
                let (entity, component) = self.written(target, schema)?;
                Ok(self.attempt.store.set_enabled(entity, component, enabled == 1)?)
            }
            CommandOp::Move => {
                let ([sector], entity) = (numbers(op, data)?.map(Sector), runtime.writable(target)?);
                let family = self.attempt.store.family_size(entity, (self.fuel / cost::FOLLOW) as usize + 1);
                self.charge(cost::SEARCH + family as u64 * cost::FOLLOW)?;
                self.has_moved = true;
                if !self.has_custody(entity)? && self.attempt.store.exists(entity) {
                    self.allow_flag(Grant::Sectors)?;
                }
                self.entering(sector, |call| Ok(call.attempt.store.move_to(entity, sector)?))
            }
            CommandOp::Merge => {
                let [into] = numbers(op, data)?.map(Sector);
                self.allow_flag(Grant::Sectors)?;
                self.entering(into, |call| {
                    let pages = call.attempt.store.merge_sectors(Sector(target), into)?;
                    Ok(call.charge(pages as u64 * cost::VISIT)?)
                })
            }
        }
    }

    /// After a write of a component, makes those of the same component that follow it all at once.
    #[inline]
    fn edit_on(&mut self, schema: u32, component: &Binding, commands: &mut &[u8]) -> Result<(), Stop> {
        let is_burst = self.is_burst;
        if take_edit(schema, is_burst, &mut { *commands }).is_none() {
            return Ok(());
        }
        let mut rest = *commands;
        let edits = std::iter::from_fn(|| {
            *commands = rest;
            take_edit(schema, is_burst, &mut rest)
        });
        let made = self.attempt.store.edit_many(component, edits);
        Ok(self.charge(made as u64 * cost::COMMAND)?)
    }

    /// Has `put` bring entities into a sector, which may be a new one.
    fn entering(
        &mut self,
        sector: Sector,
        put: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let opened = self.allow_sector(sector)?;
        put(self)?;
        Ok(opened.map_or(Ok(()), |_| self.check_growth(opened))?)
    }

    /// Takes ids out of the reservations, with all before them, so that none is used twice.
    fn use_reserved(&mut self, first: u64, count: u64) -> Result<u64, Trap> {
        let ids = self.reserved.get(self.reserved.partition_point(|ids| ids.end <= first));
        if !ids.is_some_and(|ids| {
            first >= ids.start.max(self.unused_from) && (1..=ids.end - first).contains(&count)
        }) {
            return Err(Trap::breach(format_args!(
                "it uses {count} from {first} on, which are not among its next reserved ids"
            )));
        }
        self.unused_from = first + count;
        Ok(first)
    }

    /// Takes the adds that follow along, since an entity's first components choose its page.
    fn spawn_with_components(
        &mut self,
        (entity, count): (Entity, u32),
        sector: Sector,
        commands: &mut &[u8],
    ) -> Result<(), Stop> {
        let (mut components, mut rest) = (Vec::new(), *commands);
        while let Some(add) =
            Command::take(&mut rest).filter(|c| c.op == CommandOp::Add && c.target == entity.0)
        {
            self.charge(cost::VISIT)?;
            components.push((self.component(add.schema, Grant::Write)?.writable()?, add.data));
            *commands = rest;
        }
        let bytes: usize = components.iter().map(|(binding, _)| binding.schema().default_row().len()).sum();
        self.charge(cost::spawn(count, bytes))?;
        Ok(self.attempt.store.spawn_in(sector, entity, count, &components)?)
    }

    fn spawn_prefab(
        &mut self,
        (first, count): (Entity, u32),
        sector: Sector,
        prefab: u64,
    ) -> Result<(), Stop> {
        let prefab = self.runtime.prefabs.get(prefab).ok_or_else(|| Error::no_prefab(prefab))?;
        self.allow_spawning(prefab)?;
        let Self { runtime, fuel, function, .. } = *self;
        let mut spawner = Spawner { runtime, attempt: self.attempt, ids: function.ids, sector, fuel };
        let spawned = spawner.instances(prefab, first, count);
        let spent = fuel - spawner.fuel;
        self.charge(spent)?;
        Ok(spawned?)
    }
}

/// The next command, if it sets, adds or removes an entity's component of this schema, as far as a burst may.
#[inline]
fn take_edit<'a>(schema: u32, is_burst: bool, commands: &mut &'a [u8]) -> Option<(Entity, Edit<'a>)> {
    let command = Command::take(commands).filter(|it| it.schema == schema && it.target & PREFAB_BIT == 0)?;
    let edit = match command.op {
        op if is_burst && !fits_a_burst(op) => return None,
        CommandOp::Set => Edit::Set(command.data),
        CommandOp::Add => Edit::Add(command.data),
        CommandOp::Remove => Edit::Remove,
        _ => return None,
    };
    Some((Entity(command.target), edit))
}

/// The u64s that are all of a command's chunk.
fn numbers<const N: usize>(op: CommandOp, data: &[u8]) -> Result<[u64; N], Trap> {
    let (numbers, rest) = data.as_chunks();
    let numbers = <[[u8; 8]; N]>::try_from(numbers).ok().filter(|_| rest.is_empty());
    let wrong = || Trap::breach(format_args!("expected {} bytes for `{op:?}`, found {}", 8 * N, data.len()));
    Ok(numbers.ok_or_else(wrong)?.map(u64::from_le_bytes))
}
