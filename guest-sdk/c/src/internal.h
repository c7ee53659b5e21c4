// What the SDK's files share.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "imports.h"

// memory.c

// Bytes that grow, on the heap.
typedef struct {
    uint8_t *items;
    size_t len, capacity;
} wd_buffer;

// While this is set, what the host hands over lasts for the run. Otherwise its receiver frees it.
extern bool wd_keeps_answers;
#define KEEPING(call) (wd_keeps_answers = true, call, wd_keeps_answers = false)

void *wd_heap(size_t size);
void wd_free_run(void);
void wd_append(wd_buffer *out, const void *bytes, size_t len);
// A chunk is what is appended between these two.
size_t wd_open_chunk(wd_buffer *out);
void wd_close_chunk(wd_buffer *out, size_t start);
wd_bytes wd_take_chunk(const uint8_t **from);
// Moves a buffer's bytes to memory that lasts for the run.
wd_bytes wd_keep(wd_buffer *buffer);

static inline bool wd_same(wd_bytes a, wd_bytes b) {
    return a.len == b.len && (!a.len || !memcmp(a.items, b.items, a.len));
}

// codec.c

typedef struct {
    size_t offset, width;
} wd_leaf;

// Where a declared type's fields lie in a row.
typedef struct wd_layout {
    wd_leaf *leaves;
    const wd_member **loose;
    size_t leaf_count, loose_count, fixed_size;
} wd_layout;

wd_layout *wd_measure(const wd_type *type);
void wd_encode(const wd_type *type, const void *value, wd_buffer *out);
void wd_decode(const wd_type *type, void *value, const uint8_t **from);
void wd_put_row(const wd_type *type, const void *value, wd_buffer *out);
// Reads one of `count` rows that are laid out as columns. `loose` is at its first chunk, and moves past them.
void wd_take_row(const wd_type *type, void *value, const uint8_t *columns, size_t row, size_t count,
                 const uint8_t **loose);
void wd_take_loose(const wd_type *type, void *value, const uint8_t **from);
void wd_from_row(const wd_type *type, void *value, const uint8_t *row);

// declare.c

enum { SYSTEMS, HANDLERS, LISTENERS, MIGRATIONS, ROLES };

// The functions of each role, by index.
extern wd_function **wd_functions[ROLES];

void *wd_describe(void);

// run.c

enum { SET, ADD, REMOVE, SPAWN, DESPAWN, SEND, ENABLE, MOVE, MERGE, SET_FIELD, TIMER, CANCEL, SWITCH, SHUTDOWN };

// Some declared types, as a bit for each. Past 64 some share one, so that a walk may be read again needlessly.
typedef uint64_t wd_mask;
#define ALL_TYPES UINT64_MAX

static inline wd_mask wd_bit(const wd_type *type) { return (wd_mask)1 << type->index_ % 64; }

// Values that the module's code has in its hands.
typedef struct wd_held {
    wd_mask reads, writes;
    void (*flush)(struct wd_held *);
    void (*refresh)(struct wd_held *);
    struct wd_held *outer;
    // Whether an outer one writes the same type, perhaps of the same entity.
    bool is_shared;
} wd_held;

typedef struct {
    const wd_function *function;
    uint64_t tick;
    float dt;
    double elapsed;
    wd_held *held;
    size_t walks;
    wd_error error;
    // Whether the error's caller has moved on, so that it cannot be recovered from.
    bool is_doomed;
    wd_mask touched;
    uint64_t next_id;
    uint32_t ids_left, ids_wanted;
} wd_run_state;

extern wd_run_state wd_run;

void wd_begin_run(const wd_function *function, uint64_t tick, float dt, double elapsed);
void wd_refuse(wd_error_kind kind, wd_string message);
// Notes a refusal, which starts at this word of the answer.
bool wd_accepted(const wd_answer *answer, size_t word);
// On the wire 0 is the world, so an empty field must not be sent as it is.
static inline uint64_t wd_bits(wd_target target) { return target == WD_WORLD ? 0 : target ? target : INT64_MAX; }
// Gives a row that the caller frees, and says whether there is one.
bool wd_fetch(wd_target target, uint32_t schema, wd_bytes *row);

// Starts a command, whose data the caller appends before `wd_close_command`.
wd_buffer *wd_open_command(uint8_t op, uint64_t bits, uint32_t schema, bool follows_spawn);
void wd_close_command(void);
uint64_t wd_reserve(uint32_t count);
// Outside a walk, a change between these is made at once.
void wd_before_change(void);
bool wd_after_change(void);
// Brings the host up to date, as far as reading these types could tell.
void wd_settle(wd_mask reads);
// A write of these types goes between these, so that nothing held goes stale.
void wd_give_up(wd_mask types);
void wd_take_up(wd_mask types);
void wd_hold(wd_held *held);
void wd_release(wd_held *held);
// Sets one row at once, past the gathered commands.
bool wd_set_now(wd_target target, uint32_t schema, wd_bytes row);
