// Systems, handlers, listeners and migrations. Each macro follows a function, and is named after it.
#pragma once

#include "query.h"

// What a handler decides.
typedef enum {
    WD_CONTINUE,
    // Skips the remaining handlers, but for those that are required.
    WD_COMPLETE,
    // Skips them, and undoes what every handler did.
    WD_CANCEL,
} wd_flow;

// Each is a bit of a listener's `only`.
typedef enum {
    WD_CHANGE_ADDED = 1,
    WD_CHANGE_CHANGED = 2,
    WD_CHANGE_REMOVED = 4,
    WD_CHANGE_ENABLED = 8,
    WD_CHANGE_DISABLED = 16,
} wd_change_kind;

// What a commit did to one entity's component.
typedef struct {
    wd_entity entity;
    wd_change_kind kind;
    // Whether the entity came or went with its whole sector.
    bool with_sector;
} wd_change;

// The options of the macros below.
typedef struct {
    // What the host calls it, if not what C does.
    const char *name;
    // Those that it walks, as in `{&lamps, &moths}`.
    const wd_query *queries[32];
    // Other functions, between commas, as `module:name` or by a bare name in this module.
    const char *before, *after;
    // Where it runs in a replicated world: "authority" (the default), "replicas" or "both".
    const char *runs_on;

    // For a system: "init", "collect", "early", "update" (the default), "late" or a group.
    const char *stage;
    // Another system, whose place it takes.
    const char *replaces;
    // Runs it only in the ticks that this divides.
    uint32_t every;
    // It starts switched off; is skipped while its first query has no row; has independent rows.
    bool off, if_any, per_row;

    // For a handler: what the target must have and lack, as in `WD_TERMS(WD_WITH(Oil))`.
    wd_query filter;
    // Higher runs earlier.
    int32_t priority;
    // Its failure cancels the event.
    bool required;

    // For a listener: the kinds of change that it wants. 0 is all.
    uint32_t only;

    const char *id_;
    wd_type *type_, *after_;
    void (*system_)(void);
    wd_flow (*handler_)(wd_target, void *);
    void (*listener_)(wd_change, const void *, const void *);
    void (*migration_)(const void *, void *);
} wd_function;

// Has the schedule run `void f(void)`.
#define WD_SYSTEM(f, ...) WD_FUNCTION_(f, .system_ = f, __VA_ARGS__)

// A group, whose systems are ordered, paced and switched as one.
#define WD_GROUP(group, ...) WD_FUNCTION_(group, __VA_ARGS__)

// Has `wd_flow f(wd_target target, E *event)` handle events. With the grant `intercept`, it may change them.
#define WD_HANDLER(f, E, ...) \
    static wd_flow wd_call_##f(wd_target target_, void *event_) { return f(target_, (E *)event_); } \
    WD_FUNCTION_(f, .handler_ = wd_call_##f, .type_ = &wd_type_##E, __VA_ARGS__)

// Tells `void f(wd_change change, const T *before, const T *after)` what commits have done. Either value
// may be null. One commit's changes are one run.
#define WD_LISTENER(f, T, ...) \
    static void wd_call_##f(wd_change change_, const void *before_, const void *after_) { \
        f(change_, (const T *)before_, (const T *)after_); \
    } \
    WD_FUNCTION_(f, .listener_ = wd_call_##f, .type_ = &wd_type_##T, __VA_ARGS__)

// Adds `void f(const Old *old, New *new)` to a type's history. `Old` has `former`, and `new` starts with its
// defaults. It can call only `wd_alloc`, `wd_format`, `wd_fail` and `wd_panic`.
#define WD_MIGRATION(f, Old, New) \
    static void wd_call_##f(const void *old_, void *new_) { f((const Old *)old_, (New *)new_); } \
    WD_FUNCTION_(f, .migration_ = wd_call_##f, .type_ = &wd_type_##Old, .after_ = &wd_type_##New)

void wd_add_function_(wd_function *function);

#define WD_FUNCTION_(f, ...) \
    static wd_function wd_function_##f; \
    __attribute__((constructor)) static void wd_add_function_##f(void) { wd_add_function_(&wd_function_##f); } \
    static wd_function wd_function_##f = {.id_ = #f, __VA_ARGS__}
