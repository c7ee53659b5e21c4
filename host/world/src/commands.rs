//! `apply`: a module's writes, spawns and sends.

use wardian_abi::{Command, CommandOp};
use wardian_store::Entity;

use crate::call::Answer;
use crate::limits::cost;
use crate::spawn::Spawner;
use crate::{Call, Error, Trap};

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
        let before = self.attempt.savepoint();
        while !commands.is_empty() {
            match self.carry_out_next(&mut commands) {
                Ok(()) => {}
                Err(Stop::Trapped(trap)) => return Err(trap),
                Err(Stop::Refused(error)) => {
                    self.attempt.roll_back(before);
                    return error.for_module().map(Err);
                }
            }
        }
        Ok(Ok(()))
    }

    fn carry_out_next(&mut self, commands: &mut &[u8]) -> Result<(), Stop> {
        let Command { op, target, schema, data } = Command::take(commands)
            .ok_or_else(|| Trap::breach("a command is cut short, or its op is unknown"))?;
        self.charge(cost::COMMAND)?;
        let runtime = self.runtime;
        let component = || Ok::<_, Stop>((runtime.writable(target)?, self.component(schema)?.writable()?));
        match op {
            CommandOp::Set => component().and_then(|(e, c)| Ok(self.attempt.store.set(e, c, data)?)),
            CommandOp::Add => component().and_then(|(e, c)| Ok(self.attempt.store.add(e, c, data)?)),
            CommandOp::Remove => component().and_then(|(e, c)| Ok(self.attempt.store.remove(e, c)?)),
            CommandOp::Despawn => Ok(self.attempt.store.despawn(runtime.writable(target)?)?),
            CommandOp::Send => {
                let event = self.event(schema)?;
                Ok(runtime.enqueue(self.attempt, Some(self.function.module), target, event, data)?)
            }
            CommandOp::Spawn => {
                let prefab =
                    data.try_into().map_err(|_| Trap::breach("a spawn's chunk is not 8 bytes long"))?;
                let entity = self.use_reserved(target)?;
                match u64::from_le_bytes(prefab) {
                    0 => self.spawn_with_components(entity, commands),
                    prefab => self.spawn_prefab(entity, prefab),
                }
            }
        }
    }

    /// Takes `id` out of the reservations, with all before it, so that no id is spawned twice.
    fn use_reserved(&mut self, id: u64) -> Result<Entity, Trap> {
        while self.reserved.pop_front_if(|ids| ids.end <= id).is_some() {}
        let ids = self.reserved.front_mut().filter(|ids| ids.contains(&id));
        let unreserved =
            || Trap::breach(format_args!("it spawns {id}, which is not among its next reserved ids"));
        ids.ok_or_else(unreserved)?.start = id + 1;
        Ok(Entity(id))
    }

    /// Takes the adds that follow along, since an entity's first components choose its page.
    fn spawn_with_components(&mut self, entity: Entity, commands: &mut &[u8]) -> Result<(), Stop> {
        let (mut components, mut rest) = (Vec::new(), *commands);
        while let Some(add) =
            Command::take(&mut rest).filter(|c| c.op == CommandOp::Add && c.target == entity.0)
        {
            self.charge(cost::VISIT)?;
            components.push((self.component(add.schema)?.writable()?, add.data));
            *commands = rest;
        }
        self.charge(cost::ENTITY)?;
        Ok(self.attempt.store.spawn(entity, 1, &components)?)
    }

    fn spawn_prefab(&mut self, root: Entity, prefab: u64) -> Result<(), Stop> {
        let Self { runtime, fuel, function, .. } = *self;
        let prefab = runtime.prefabs.get(prefab).ok_or_else(|| Error::no_prefab(prefab))?;
        let mut spawner = Spawner { runtime, attempt: self.attempt, ids: function.ids, fuel };
        let spawned = spawner.instances(prefab, root, 1);
        let spent = fuel - spawner.fuel;
        self.charge(spent)?;
        Ok(spawned?)
    }
}
