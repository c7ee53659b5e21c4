//! A module's writes, spawns and sends, and what each costs it.

use wardian_abi::{Command, CommandOp};
use wardian_store::{Entity, Sector};

use crate::call::{Answer, answer};
use crate::cost;
use crate::outbox::Effect;
use crate::spawn::Spawner;
use crate::{Call, Error, Timing, Trap};

/// Why the commands stopped short.
enum Stop {
    Refused(Error),
    Trapped(Trap),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

impl From<Trap> for Stop {
    fn from(trap: Trap) -> Self {
        Self::Trapped(trap)
    }
}

impl Call<'_> {
    /// Carries out all of the commands, or none.
    pub fn apply(&mut self, mut commands: &[u8]) -> Answer<()> {
        self.charge(cost::CALL + cost::bytes(commands.len()))?;
        if let Some(part) = &mut self.part {
            return answer(part.defer(commands));
        }
        let (before, unused_from) = (self.attempt.savepoint(), self.unused_from);
        while !commands.is_empty() {
            match self.carry_out_next(&mut commands) {
                Ok(()) => {}
                Err(Stop::Trapped(trap)) => return Err(trap),
                Err(Stop::Refused(error)) => {
                    self.attempt.roll_back(before);
                    self.unused_from = unused_from;
                    return error.for_module().map(Err);
                }
            }
        }
        Ok(Ok(()))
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
        self.charge(cost::CALL + cost::bytes(items.len()))?;
        let (component, range) = (self.component(schema)?, start as usize..end as usize);
        let (allowed, store) = (self.whole_run("write_range"), &mut self.attempt.store);
        let written =
            allowed.and_then(|()| self.runtime.write_range(store, target, component, field, range, items));
        // A refusal comes only after the same work, on a row of unknown size.
        let row = *written.as_ref().unwrap_or(&wardian_store::MAX_VALUE_SIZE);
        let is_copied = component.binding().view().seen().has_even_items(field as usize);
        self.charge(if is_copied { cost::bytes(row) / 4 } else { row as u64 })?;
        answer(written.map(drop))
    }

    /// Copies an entity with all that it owns.
    pub fn clone_entity(&mut self, entity: u64) -> Answer<u64> {
        let entity = self.whole_run("clone_entity").and_then(|()| self.runtime.writable(entity));
        let (store, ids) = (&mut self.attempt.store, self.function.ids);
        let before = store.buffered();
        let copy = entity.and_then(|entity| Ok(store.clone_entity(entity, ids)?));
        let copied = store.buffered().saturating_sub(before);
        self.charge(cost::CALL + cost::SEARCH + copied as u64)?;
        answer(copy.map(|copy| copy.0))
    }

    fn carry_out_next(&mut self, commands: &mut &[u8]) -> Result<(), Stop> {
        let Command { op, target, schema, data } = Command::take(commands)
            .ok_or_else(|| Trap::breach("a command is cut short, or its op is unknown"))?;
        self.charge(cost::COMMAND)?;
        let (runtime, module) = (self.runtime, self.function.module);
        let component = || Ok::<_, Stop>((runtime.writable(target)?, self.component(schema)?.writable()?));
        match op {
            CommandOp::Set => {
                let component = self.component(schema)?;
                self.charge(cost::conversion(component.binding()))?;
                Ok(runtime.set(&mut self.attempt.store, target, component, data)?)
            }
            CommandOp::Add => component().and_then(|(e, c)| Ok(self.attempt.store.add(e, c, data)?)),
            CommandOp::Remove => component().and_then(|(e, c)| Ok(self.attempt.store.remove(e, c)?)),
            CommandOp::Despawn => Ok(self.attempt.store.despawn(runtime.writable(target)?)?),
            CommandOp::Send => {
                let event = self.event(schema)?;
                Ok(runtime.send(self.attempt, Some(module), target, event, data)?)
            }
            CommandOp::Spawn => {
                let [prefab, sector, count] = numbers(op, data)?;
                let first = Entity(self.use_reserved(target, count)?);
                match prefab {
                    0 => self.spawn_with_components((first, count as u32), Sector(sector), commands),
                    prefab => self.spawn_prefab((first, count as u32), Sector(sector), prefab),
                }
            }
            CommandOp::SetField => {
                let (field, value) =
                    data.split_first_chunk().ok_or_else(|| Trap::breach("a field's number is cut short"))?;
                let (component, field) = (self.component(schema)?, u32::from_le_bytes(*field));
                let row = runtime.set_field(&mut self.attempt.store, target, component, field, value)?;
                Ok(self.charge(cost::CONVERSION + row as u64 * cost::DECODED_BYTE)?)
            }
            CommandOp::StartTimer => {
                let (head, row) = data.split_at(data.len().min(24));
                let [id, delay, period] = numbers(op, head)?;
                let period = Some(f64::from_bits(period)).filter(|period| *period != -1.0);
                let timer = (self.use_reserved(id, 1)?, Timing { delay: f64::from_bits(delay), period });
                self.charge(cost::SEARCH)?;
                let event = self.event(schema)?;
                Ok(runtime.start_timer(self.attempt, Some(module), timer, target, event, row)?)
            }
            CommandOp::CancelTimer => Ok(runtime.cancel_timer(self.attempt, Some(module), target)?),
            CommandOp::Switch => {
                let Some((&on @ (0 | 1), Ok(name))) =
                    data.split_first().map(|(on, name)| (on, str::from_utf8(name)))
                else {
                    Err(Trap::breach("a switch is not a bool and a name"))?
                };
                self.charge(cost::SEARCH + 4 * name.len() as u64)?;
                Ok(runtime.switch_for(self.attempt, module, name, on == 1)?)
            }
            CommandOp::Shutdown => Ok(runtime.hold(self.attempt, Some(module), Effect::Shutdown)?),
            CommandOp::Enable => {
                let &[enabled @ (0 | 1)] = data else { Err(Trap::breach("an enabled bit is no bool"))? };
                component().and_then(|(e, c)| Ok(self.attempt.store.set_enabled(e, c, enabled == 1)?))
            }
            CommandOp::Move => {
                let [sector] = numbers(op, data)?;
                self.charge(cost::SEARCH + cost::ENTITY)?;
                Ok(self.attempt.store.move_to(runtime.writable(target)?, Sector(sector))?)
            }
            CommandOp::Merge => {
                let [into] = numbers(op, data)?;
                let pages = self.attempt.store.merge_sectors(Sector(target), Sector(into))?;
                Ok(self.charge(pages as u64 * cost::VISIT)?)
            }
        }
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
            components.push((self.component(add.schema)?.writable()?, add.data));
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
        let Self { runtime, fuel, function, .. } = *self;
        let prefab = runtime.prefabs.get(prefab).ok_or_else(|| Error::no_prefab(prefab))?;
        let mut spawner = Spawner { runtime, attempt: self.attempt, ids: function.ids, sector, fuel };
        let spawned = spawner.instances(prefab, first, count);
        let spent = fuel - spawner.fuel;
        self.charge(spent)?;
        Ok(spawned?)
    }
}

/// The u64s that are all of a command's chunk.
fn numbers<const N: usize>(op: CommandOp, data: &[u8]) -> Result<[u64; N], Trap> {
    let (numbers, rest) = data.as_chunks();
    let numbers = <[[u8; 8]; N]>::try_from(numbers).ok().filter(|_| rest.is_empty());
    let wrong = || Trap::breach(format_args!("expected {} bytes for `{op:?}`, found {}", 8 * N, data.len()));
    Ok(numbers.ok_or_else(wrong)?.map(u64::from_le_bytes))
}
