// The world, as the current run sees it.
//
// A call that the host refuses returns false or nothing, and the run is then undone with that error,
// unless `wd_recover` takes it back. A pointer to a value to be written may be null, for the defaults.
#pragma once

#include "query.h"

// The number of this tick, from 1. The "init" stage runs in tick 0.
uint64_t wd_tick(void);
// The seconds that this tick covers, or the ticks since this system's last turn.
float wd_dt(void);
// The seconds that the earlier ticks covered.
double wd_elapsed(void);

#define WD_PRINTF_(at) __attribute__((format(printf, at, at + 1)))

// How much a line of the log matters.
typedef enum { WD_ERROR, WD_WARNING, WD_INFO, WD_DEBUG } wd_level;

// Adds a line to the module's log, as `printf` does.
WD_PRINTF_(2) void wd_log(wd_level level, const char *format, ...);
// Has the run undone when it returns, with a line in the log. That is no fault.
WD_PRINTF_(1) void wd_fail(const char *format, ...);
// Ends the run with a fault.
[[noreturn]] WD_PRINTF_(1) void wd_panic(const char *format, ...);

// Zeroed memory that lasts until the run ends.
void *wd_alloc(size_t size);
// A string in such memory.
WD_PRINTF_(1) wd_string wd_format(const char *format, ...);

// Why the host refused a call. A reason that only a newer host has is `WD_OTHER`.
typedef enum {
    // Nothing was refused.
    WD_OK = -1,
    WD_OTHER,
    WD_NO_ENTITY,
    WD_NO_COMPONENT,
    WD_ALREADY_PRESENT,
    WD_NO_PREFAB,
    WD_READ_ONLY,
    // A limit or a quota was reached.
    WD_LIMIT,
    // The type's optional module is absent.
    WD_NOT_LOADED,
    // The type or the field is of the wrong kind for the call.
    WD_WRONG_TYPE,
    // A range or a time does not fit.
    WD_OUT_OF_RANGE,
    // It is against the rules of ownership.
    WD_OWNERSHIP,
    WD_NO_SYSTEM,
    // The module has no grant for it.
    WD_DENIED,
} wd_error_kind;

// A refusal, or what `wd_fail` was given.
typedef struct {
    wd_error_kind kind;
    wd_string message;
} wd_error;

// Takes back the run's first error, so that it can go on. That of a gathered change stays.
wd_error wd_recover(void);

// Some entities or prefabs. The list lasts until the run ends.
typedef struct {
    const uint64_t *items;
    size_t len;
} wd_ids;

// The prefab called `module:name`. A bare name is looked for here, and then in the dependencies.
wd_prefab wd_find_prefab(const char *name);
// The prefabs whose root has a component, ordered by name.
#define wd_prefabs_with(T) wd_prefabs_with_(&wd_type_##T)

// Whether an entity lives, or a prefab is loaded.
bool wd_exists(wd_target target);
// Copies a component of an entity or a prefab, or a resource of `WD_WORLD`, and says whether there is one.
#define wd_get(target, T, value) wd_get_(target, &wd_type_##T, (T *){value})
// Whether an entity or a prefab has a component, enabled or not.
#define wd_has(target, T) wd_get_(target, &wd_type_##T, NULL)
// Copies one component of each entity, in one call for thousands. `present` may be null.
#define wd_get_many(entities, count, T, values, present) \
    wd_get_many_(entities, count, &wd_type_##T, (T *){values}, present)

// Lends a component or a resource to a block, as `T *value`. It stays current across `wd_send_now`. If
// there is none the block is skipped, and that is an error.
#define WD_EDIT(target, T, value) \
    for (T *value __attribute__((cleanup(wd_end_edit_))) = wd_edit_(target, &wd_type_##T), *value##_once_ = value; \
         value##_once_; value##_once_ = NULL)

// Adds or replaces a component, or replaces a resource of `WD_WORLD`.
#define wd_set(target, T, ...) wd_write_(0, target, &wd_type_##T, (const T *){__VA_ARGS__})
// Adds a component that the entity lacks.
#define wd_add(entity, T, ...) wd_write_(1, entity, &wd_type_##T, (const T *){__VA_ARGS__})
// Removes a component that the entity has. One that ends the run with none is despawned.
#define wd_remove(entity, T) wd_remove_(entity, &wd_type_##T)
// Replaces one field with the value that a pointer leads to.
#define wd_set_field(target, T, field, ...) \
    wd_set_field_(target, &wd_type_##T, #field, WD_FIELD_AT_(T, field, __VA_ARGS__))

// A component's enabled bit, which the entity need not have. Queries take a disabled one for absent.
#define wd_is_enabled(target, T) wd_is_enabled_(target, &wd_type_##T)
#define wd_set_enabled(entity, T, enabled) wd_set_enabled_(entity, &wd_type_##T, enabled)

// From `WD_PART`.
typedef struct {
    wd_type *type_;
    const void *value_;
} wd_part;

// A component for a spawn.
#define WD_PART(T, ...) {&wd_type_##T, (const T *){__VA_ARGS__}}
// Makes an entity of some parts, as in `wd_spawn(WD_PART(Oil, &oil), WD_PART(Lit, NULL))`.
#define wd_spawn(...) wd_spawn_in(0, __VA_ARGS__)
// The same, in a given sector.
#define wd_spawn_in(sector, ...) wd_spawn_(NULL, sector, 1, WD_PARTS_(__VA_ARGS__))
// Makes an instance of a prefab, and returns its root, which gets any parts.
#define wd_spawn_prefab(prefab, ...) wd_spawn_prefab_in(0, prefab, __VA_ARGS__)
// The same, in a given sector.
#define wd_spawn_prefab_in(sector, prefab, ...) wd_spawn_(&(wd_prefab){prefab}, sector, 1, WD_PARTS_(__VA_ARGS__))
// Makes 1 to 65,536 instances, whose roots are the id that it returns and those after it.
#define wd_spawn_prefabs(prefab, count, sector) wd_spawn_(&(wd_prefab){prefab}, sector, count, NULL, 0)
// Copies an entity and all that it owns. References among them lead to the copies.
wd_entity wd_clone(wd_entity entity);
// Removes an entity, and at commit what it still owns.
bool wd_despawn(wd_entity entity);

// The entity that holds this one as `wd_owned`, `WD_WORLD` if a resource does, or `WD_NONE`.
wd_target wd_owner_of(wd_entity entity);
// Gives the sector, and says whether the entity lives.
bool wd_sector_of(wd_entity entity, uint64_t *sector);
// Moves an entity that has no owner, with all that it owns.
bool wd_move_to(wd_entity entity, uint64_t sector);
// Moves all of one sector into another.
bool wd_merge_sectors(uint64_t sector, uint64_t into);

// The entities whose field, which needs the attribute `index`, equals the value that a pointer leads to.
#define wd_find(T, field, ...) wd_find_equal_(&wd_type_##T, #field, WD_FIELD_AT_(T, field, __VA_ARGS__))
// The same for a range, from `.at_least` or `.above` to `.at_most` or `.below`, as in
// `wd_find_range(Rank, value, .above = &low, .at_most = &high)`. Either end may be left open. They are
// ordered by value, then id.
#define wd_find_range(T, field, ...) \
    ({ \
        struct { const WD_TYPE_OF_(T, field) *at_least, *above, *at_most, *below; } ends_ = {__VA_ARGS__}; \
        wd_find_(&wd_type_##T, #field, ends_.at_least, ends_.above, ends_.at_most, ends_.below); \
    })
// The entities with this `wd_name`.
wd_ids wd_named(const char *name);
// The roots of a prefab's living instances.
wd_ids wd_instances_of(wd_prefab prefab);

// Copies the items from `start` to before `end` of a list or bytes field, and returns its whole length.
#define wd_read_range(target, T, field, start, end, items) \
    wd_read_range_(target, &wd_type_##T, #field, start, end, (WD_TYPE_OF_(T, field) *){items})
// Replaces those items with any number of others.
#define wd_write_range(target, T, field, start, end, ...) \
    wd_write_range_(target, &wd_type_##T, #field, start, end, WD_FIELD_AT_(T, field, __VA_ARGS__))

// Stands for all values of a type, or one target's. An equal token means equal data, so cache under it.
// Never store one. It is 0 for a target that has no value.
#define wd_token(T) wd_token_(NULL, &wd_type_##T)
#define wd_token_of(target, T) wd_token_(&(wd_target){target}, &wd_type_##T)

// No handler ran; some did; one completed the event; one cancelled it. An outcome that only a newer host
// has is `WD_HANDLED`.
typedef enum { WD_UNHANDLED, WD_HANDLED, WD_COMPLETED, WD_CANCELLED } wd_outcome;

// What became of an event that was sent now.
typedef struct {
    // `WD_CANCELLED` also if the host refused the event.
    wd_outcome outcome;
    // The handlers that faulted or failed, as `module:name`.
    struct {
        const wd_string *items;
        size_t len;
    } failed;
} wd_reply;

// Queues an event. It is delivered at the end of this stage, and only if this run commits.
#define wd_send(target, E, ...) wd_send_(target, &wd_type_##E, (const E *){__VA_ARGS__})
// Runs an event's handlers inside this transaction, and changes it as they did.
#define wd_send_now(target, E, ...) wd_send_now_(target, &wd_type_##E, (E *){__VA_ARGS__})
// Queues an event once so many seconds of the game's time have passed, and returns its timer.
#define wd_send_after(seconds, target, E, ...) wd_timer_(seconds, false, target, &wd_type_##E, (const E *){__VA_ARGS__})
// The same again and again, at most once in a tick, until it is cancelled or its target is gone.
#define wd_send_every(seconds, target, E, ...) wd_timer_(seconds, true, target, &wd_type_##E, (const E *){__VA_ARGS__})
// Stops a timer of this module's. One that has ended is left alone.
void wd_cancel(wd_timer timer);
// The module that sent the event which is being handled. It is empty if the game did.
wd_string wd_sender(void);

// Switches a system or group on or off, from the next tick on.
bool wd_switch(const char *system, bool on);
// Asks the game to end after this tick.
void wd_shutdown(void);

#define WD_FIELD_AT_(T, field, ...) ((const WD_TYPE_OF_(T, field) *){__VA_ARGS__})
#define WD_PARTS_(...) (const wd_part[]){__VA_ARGS__}, WD_COUNT_(wd_part, __VA_ARGS__)

wd_ids wd_prefabs_with_(wd_type *type);
bool wd_get_(wd_target target, wd_type *type, void *value);
bool wd_get_many_(const wd_entity *entities, size_t count, wd_type *type, void *values, bool *present);
void *wd_edit_(wd_target target, wd_type *type);
void wd_end_edit_(void *variable);
bool wd_write_(uint8_t op, wd_target target, wd_type *type, const void *value);
bool wd_remove_(wd_entity entity, wd_type *type);
bool wd_set_field_(wd_target target, wd_type *type, const char *field, const void *value);
bool wd_is_enabled_(wd_target target, wd_type *type);
bool wd_set_enabled_(wd_entity entity, wd_type *type, bool enabled);
wd_entity wd_spawn_(const wd_prefab *prefab, uint64_t sector, uint32_t count, const wd_part *parts, size_t len);
wd_ids wd_find_(wd_type *type, const char *field, const void *at_least, const void *above, const void *at_most,
                const void *below);
wd_ids wd_find_equal_(wd_type *type, const char *field, const void *value);
size_t wd_read_range_(wd_target target, wd_type *type, const char *field, size_t start, size_t end, void *items);
bool wd_write_range_(wd_target target, wd_type *type, const char *field, size_t start, size_t end, const void *items);
wd_u128 wd_token_(const wd_target *target, wd_type *type);
void wd_send_(wd_target target, wd_type *type, const void *event);
wd_reply wd_send_now_(wd_target target, wd_type *type, void *event);
wd_timer wd_timer_(double seconds, bool repeats, wd_target target, wd_type *type, const void *event);
