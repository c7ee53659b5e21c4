// Keeps the host in step with what a run holds: its gathered commands, and its working copies.
#include "internal.h"

// The bytes after which the next command starts another crossing.
enum { CROSSING = 1 << 20, MOST_IDS = 4096 };

wd_run_state wd_run;
// The gathered commands, and the place at which each crossing but the first starts.
static wd_buffer commands, splits;
static size_t crossing_start, chunk_start;

void wd_begin_run(const wd_function *function, uint64_t tick, float dt, double elapsed) {
    wd_free_run();
    wd_run = (wd_run_state){
        .function = function, .tick = tick, .dt = dt, .elapsed = elapsed, .error.kind = WD_OK, .ids_wanted = 1};
    commands.len = splits.len = crossing_start = 0;
}

uint64_t wd_tick(void) { return wd_run.tick; }

float wd_dt(void) { return wd_run.dt; }

double wd_elapsed(void) { return wd_run.elapsed; }

wd_rng wd_new_rng(void) { return (wd_rng){wd_host_random(), 0}; }

void wd_refuse(wd_error_kind kind, wd_string message) {
    if (wd_run.error.kind == WD_OK) wd_run.error = (wd_error){kind, message};
}

wd_error wd_recover(void) {
    wd_error error = wd_run.error;
    if (!wd_run.is_doomed) wd_run.error = (wd_error){WD_OK, WD_STR("")};
    return error;
}

// Takes a refusal's message from the heap, or with `KEEPING` leaves it where it is.
bool wd_accepted(const wd_answer *answer, size_t word) {
    if (!answer->tag) return true;
    const uint32_t *error = answer->word + word;
    wd_buffer message = {(uint8_t *)error[1], error[2], error[2]};
    wd_bytes kept = wd_keeps_answers ? (wd_bytes){message.items, message.len} : wd_keep(&message);
    wd_refuse(error[0] <= WD_DENIED ? (wd_error_kind)error[0] : WD_OTHER, (wd_string){(char *)kept.items, kept.len});
    return false;
}

bool wd_fetch(wd_target target, uint32_t schema, wd_bytes *row) {
    wd_answer answer;
    wd_host_get(wd_bits(target), schema, &answer);
    bool is_there = wd_accepted(&answer, 1) && (uint8_t)answer.word[1];
    *row = is_there ? (wd_bytes){(uint8_t *)answer.word[2], answer.word[3]} : (wd_bytes){0};
    return is_there;
}

static size_t put_head(wd_buffer *out, uint8_t op, uint64_t bits, uint32_t schema) {
    struct __attribute__((packed)) {
        uint8_t op;
        uint64_t bits;
        uint32_t schema;
    } head = {op, bits, schema};
    wd_append(out, &head, sizeof head);
    return wd_open_chunk(out);
}

wd_buffer *wd_open_command(uint8_t op, uint64_t bits, uint32_t schema, bool follows_spawn) {
    if (!follows_spawn && commands.len > crossing_start + CROSSING) {
        crossing_start = commands.len;
        wd_append(&splits, &crossing_start, sizeof crossing_start);
    }
    if (!follows_spawn && (op <= REMOVE || op == SET_FIELD)) wd_run.touched |= (wd_mask)1 << schema % 64;
    chunk_start = put_head(&commands, op, bits, schema);
    return &commands;
}

void wd_close_command(void) { wd_close_chunk(&commands, chunk_start); }

static bool cross(const uint8_t *bytes, size_t len) {
    wd_answer answer;
    wd_host_apply(bytes, len, &answer);
    return wd_accepted(&answer, 1);
}

bool wd_set_now(wd_target target, uint32_t schema, wd_bytes row) {
    wd_buffer out = {0};
    size_t start = put_head(&out, SET, wd_bits(target), schema);
    wd_append(&out, row.items, row.len);
    wd_close_chunk(&out, start);
    bool is_set = cross(out.items, out.len);
    free(out.items);
    return is_set;
}

static bool apply(void) {
    if (!commands.len) return true;
    wd_give_up(wd_run.touched);
    wd_append(&splits, &commands.len, sizeof commands.len);
    bool is_applied = true;
    const size_t *ends = (const size_t *)splits.items;
    for (size_t start = 0; is_applied && start < commands.len; start = *ends++)
        is_applied = cross(commands.items + start, *ends - start);
    wd_take_up(wd_run.touched);
    commands.len = splits.len = crossing_start = wd_run.touched = 0;
    return is_applied;
}

uint64_t wd_reserve(uint32_t count) {
    if (wd_run.ids_left < count) {
        wd_answer answer;
        uint32_t wanted = count > wd_run.ids_wanted ? count : wd_run.ids_wanted;
        wd_host_reserve_ids(wanted, &answer);
        if (!wd_accepted(&answer, 2)) wd_panic("no id is left: %s", wd_run.error.message.text);
        wd_run.next_id = answer.wide[1];
        wd_run.ids_left = wanted;
        if (wd_run.ids_wanted < MOST_IDS) wd_run.ids_wanted *= 2;
    }
    wd_run.ids_left -= count;
    return (wd_run.next_id += count) - count;
}

void wd_before_change(void) {
    if (!wd_run.walks) wd_settle(0);
}

bool wd_after_change(void) { return wd_run.walks || apply(); }

// The outermost goes first, since a walk writes all of its rows, and would undo a copy within it.
static size_t flush_all(wd_held *held, wd_mask reads, wd_mask writes) {
    if (!held) return 0;
    size_t flushed = flush_all(held->outer, reads, writes);
    if (!(held->reads & reads) && !(held->writes & writes)) return flushed;
    held->flush(held);
    return flushed + 1;
}

void wd_settle(wd_mask reads) {
    if (flush_all(wd_run.held, 0, reads) > 1) {
        for (wd_held *held = wd_run.held; held; held = held->outer)
            if (held->is_shared && held->writes & reads) wd_take_up(held->writes);
    }
    if (!apply()) wd_run.is_doomed = true;
}

void wd_give_up(wd_mask types) { flush_all(wd_run.held, types, 0); }

void wd_take_up(wd_mask types) {
    for (wd_held *held = wd_run.held; held; held = held->outer)
        if (held->reads & types) held->refresh(held);
}

void wd_hold(wd_held *held) {
    wd_settle(held->reads);
    wd_give_up(held->writes);
    for (wd_held *outer = wd_run.held; outer; outer = outer->outer) held->is_shared |= !!(outer->writes & held->writes);
    held->outer = wd_run.held;
    wd_run.held = held;
}

void wd_release(wd_held *held) {
    wd_run.held = held->outer;
    wd_give_up(held->writes);
    held->flush(held);
    wd_take_up(held->writes);
}
