// The `guest` interface of `wardian.wit`, as the canonical ABI lifts it. A result lasts until the next call.
#include <stdio.h>

#include "internal.h"

#define EXPORT(name) __attribute__((export_name("wardian:module/guest@0.1.0#" name)))

static uintptr_t result[5];

static void *finish(uintptr_t first, uintptr_t second, wd_bytes third) {
    if (wd_run.error.kind == WD_OK) wd_settle(0);
    fflush(stdout);
    wd_string message = wd_run.error.message;
    if (wd_run.error.kind != WD_OK) return memcpy(result, (uintptr_t[]){1, (uintptr_t)message.text, message.len}, 12);
    return memcpy(result, (uintptr_t[]){0, first, second, (uintptr_t)third.items, third.len}, sizeof result);
}

static void *value_of(const wd_type *type, const uint8_t *row) {
    void *value = wd_alloc(type->size_);
    wd_from_row(type, value, row);
    return value;
}

EXPORT("describe") void *wd_export_describe(void) {
    // What was printed before a fault is wanted most.
    setvbuf(stdout, NULL, _IOLBF, 0);
    return wd_describe();
}

EXPORT("run-system") void *wd_export_system(uint32_t index, uint64_t tick, float dt, double elapsed) {
    wd_begin_run(wd_functions[SYSTEMS][index], tick, dt, elapsed);
    wd_run.function->system_();
    return finish(0, 0, (wd_bytes){0});
}

EXPORT("run-handler")
void *wd_export_handler(uint32_t index, uint64_t tick, float dt, double elapsed, uint64_t target, uint8_t *row,
                        size_t len, uint8_t *components, [[maybe_unused]] size_t components_len) {
    wd_begin_run(wd_functions[HANDLERS][index], tick, dt, elapsed);
    const wd_type *type = wd_run.function->type_;
    void *event = value_of(type, row);
    wd_flow flow = wd_run.function->handler_(target ? target : WD_WORLD, event);
    wd_buffer out = {0};
    wd_put_row(type, event, &out);
    wd_bytes after = wd_keep(&out);
    bool is_changed = !wd_same(after, (wd_bytes){row, len});
    free(row);
    free(components);
    return finish(flow, is_changed, after);
}

EXPORT("run-listener")
void *wd_export_listener(uint32_t index, uint64_t tick, float dt, double elapsed, uint8_t *changes, size_t len) {
    wd_begin_run(wd_functions[LISTENERS][index], tick, dt, elapsed);
    for (const uint8_t *from = changes; from < changes + len;) {
        uint8_t flags = from[9];
        wd_change change = {.kind = 1 << from[8], .with_sector = flags & 4};
        memcpy(&change.entity, from, 8);
        from += 10;
        void *before = flags & 1 ? value_of(wd_run.function->type_, wd_take_chunk(&from).items) : NULL;
        void *after = flags & 2 ? value_of(wd_run.function->type_, wd_take_chunk(&from).items) : NULL;
        wd_run.function->listener_(change, before, after);
    }
    free(changes);
    return finish(0, 0, (wd_bytes){0});
}

EXPORT("migrate") void *wd_export_migrate(uint32_t index, uint8_t *rows, size_t len) {
    const wd_function *step = wd_functions[MIGRATIONS][index];
    wd_begin_run(step, 0, 0, 0);
    wd_buffer out = {0};
    void *after = wd_alloc(step->after_->size_);
    for (const uint8_t *from = rows; from < rows + len && wd_run.error.kind == WD_OK;) {
        wd_default_(step->after_, after);
        step->migration_(value_of(step->type_, wd_take_chunk(&from).items), after);
        size_t start = wd_open_chunk(&out);
        wd_put_row(step->after_, after, &out);
        wd_close_chunk(&out, start);
    }
    free(rows);
    wd_bytes migrated = wd_keep(&out);
    return finish((uintptr_t)migrated.items, migrated.len, (wd_bytes){0});
}
