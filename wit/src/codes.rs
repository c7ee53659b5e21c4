//! The numbers that the contract uses where a WIT enum could not grow.

macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$case_doc])* $case = $code,)*
        }

        impl $name {
            /// The case with this number, if this version knows it.
            #[doc(hidden)]
            pub fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$case),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    /// What a schema describes.
    SchemaKind {
        /// Data on an entity.
        Component = 0,
        /// A message to handlers.
        Event = 1,
        /// Data of which the world has one value.
        Resource = 2,
    }
}

codes! {
    /// What a named type is.
    DefinitionKind {
        /// All of its members.
        Record = 0,
        /// One of its members.
        Enum = 1,
    }
}

codes! {
    /// What a term asks of a component.
    TermOp {
        /// Present, and read.
        Read = 0,
        /// Present, read and written.
        Write = 1,
        /// Present.
        With = 2,
        /// Absent.
        Without = 3,
        /// Read where present.
        MaybeRead = 4,
        /// Read and written where present.
        MaybeWrite = 5,
        /// No component: the entity's id.
        Entity = 6,
        /// Present, and absent when the system last committed.
        Added = 7,
        /// Absent or despawned, and present when the system last committed.
        Removed = 8,
        /// Present, and added or altered since the system last committed.
        Changed = 9,
        /// Present or removed, with a [`RowState`] for each row.
        State = 10,
        /// Disabled, whether present or not.
        Disabled = 11,
        /// No condition: a byte for each row, 1 where it is enabled.
        Enabled = 12,
        /// No condition: the query's other terms count it even where it is disabled.
        EvenDisabled = 13,
    }
}

codes! {
    /// What has become of a component since a system last committed.
    RowState {
        /// It was there, and has its old value.
        Existed = 0,
        /// It was there, and some commit has altered it.
        Changed = 1,
        /// It is new.
        Added = 2,
        /// It is gone, perhaps with its entity.
        Removed = 3,
    }
}

codes! {
    /// What a commit did to one entity's component.
    #[non_exhaustive]
    ChangeKind {
        /// The entity has gained it, or was spawned with it.
        Added = 0,
        /// Its value is another.
        Changed = 1,
        /// The entity has lost it, or was despawned with it.
        Removed = 2,
        /// Its enabled bit has been set.
        Enabled = 3,
        /// Its enabled bit has been cleared.
        Disabled = 4,
    }
}

codes! {
    /// What a command does.
    CommandOp {
        /// Adds or replaces a component, or replaces a resource.
        Set = 0,
        /// Adds a component that is absent.
        Add = 1,
        /// Removes a component.
        Remove = 2,
        /// Makes an entity.
        Spawn = 3,
        /// Removes an entity.
        Despawn = 4,
        /// Queues an event.
        Send = 5,
        /// Sets a component's enabled bit.
        Enable = 6,
        /// Puts an entity in another sector.
        Move = 7,
        /// Puts all of one sector in another.
        Merge = 8,
        /// Replaces one field.
        SetField = 9,
        /// Queues an event later, once or again and again.
        StartTimer = 10,
        /// Stops a timer.
        CancelTimer = 11,
        /// Switches a system or group on or off.
        Switch = 12,
        /// Asks the game to end.
        Shutdown = 13,
    }
}

codes! {
    /// Why an operation was refused.
    ErrorCode {
        /// None of the others.
        Other = 0,
        /// The entity was despawned, or never existed.
        NoEntity = 1,
        /// The entity lacks the component.
        NoComponent = 2,
        /// The entity has the component already.
        AlreadyPresent = 3,
        /// No loaded module has the prefab.
        NoPrefab = 4,
        /// The target is a prefab, or the component is the host's.
        ReadOnly = 5,
        /// A limit was reached.
        Limit = 6,
        /// The type belongs to an optional dependency that is not loaded.
        NotLoaded = 7,
        /// The operation does not suit the type or field.
        WrongType = 8,
        /// A range does not lie within its list, or a time is negative.
        OutOfRange = 9,
        /// An entity would have two owners, own itself, or leave its owner's sector.
        Ownership = 10,
        /// No system or group has the name.
        NoSystem = 11,
        /// The module has no grant for it.
        Denied = 12,
    }
}

codes! {
    /// What a handler decides about its event.
    Flow {
        /// Passes the event to the next handler.
        Continue = 0,
        /// Skips the remaining handlers, but for those that are required. What was done so far stands.
        Complete = 1,
        /// Skips the remaining handlers, and undoes what every handler did.
        Cancel = 2,
    }
}

codes! {
    /// What became of an event.
    #[non_exhaustive]
    Outcome {
        /// No handler ran to its end.
        Unhandled = 0,
        /// At least one handler ran, and none stopped the event.
        Handled = 1,
        /// A handler completed it.
        Completed = 2,
        /// A handler cancelled it, or a required handler failed.
        Cancelled = 3,
    }
}

codes! {
    /// How much a log line matters.
    Level {
        /// Something failed.
        Error = 0,
        /// Something looks wrong.
        Warning = 1,
        /// Worth knowing.
        Info = 2,
        /// For the module's author.
        Debug = 3,
    }
}

impl SchemaKind {
    /// The word for it in messages.
    pub fn word(self) -> &'static str {
        match self {
            Self::Component => "component",
            Self::Event => "event",
            Self::Resource => "resource",
        }
    }
}

#[doc(hidden)]
impl ChangeKind {
    /// The bits of every kind.
    pub const ALL: u32 = 0b11111;

    /// Its bit in a listener's kinds.
    pub fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl TermOp {
    /// Whether a batch has a chunk for the term.
    pub fn has_data(self) -> bool {
        self.has_values() || matches!(self, Self::State | Self::Enabled)
    }

    /// Whether that chunk holds components or ids, and not one byte for each row.
    pub fn has_values(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::MaybeRead | Self::MaybeWrite | Self::Entity)
    }

    /// Whether the term is relative to when its system last committed.
    pub fn tracks(self) -> bool {
        matches!(self, Self::Added | Self::Removed | Self::Changed | Self::State)
    }

    /// Whether the term keeps its query from treating the component as absent where it is disabled.
    pub fn shows_disabled(self) -> bool {
        matches!(self, Self::Disabled | Self::Enabled | Self::EvenDisabled)
    }

    /// Whether the module may write the term's chunk back.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::MaybeWrite)
    }

    /// Whether a row matches with or without the component.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::MaybeRead | Self::MaybeWrite)
    }
}
