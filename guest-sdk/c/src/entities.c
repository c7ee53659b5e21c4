// Making and moving entities, sending them events, and the rest of `world.h`.
#include "internal.h"

static bool change(uint8_t op, uint64_t bits, const void *data, size_t len) {
    wd_before_change();
    wd_append(wd_open_command(op, bits, 0, false), data, len);
    wd_close_command();
    return wd_after_change();
}

wd_prefab wd_find_prefab(const char *name) {
    wd_answer answer;
    wd_host_find_prefab(name, strlen(name), &answer);
    if (answer.tag) return answer.wide[1];
    wd_refuse(WD_NO_PREFAB, wd_format("no prefab is called `%s`, or several dependencies have one", name));
    return WD_NONE;
}

bool wd_exists(wd_target target) {
    wd_settle(0);
    return wd_host_exists(wd_bits(target));
}

wd_entity wd_spawn_(const wd_prefab *prefab, uint64_t sector, uint32_t count, const wd_part *parts, size_t len) {
    wd_before_change();
    uint64_t first = wd_reserve(count), data[] = {prefab ? wd_bits(*prefab) : 0, sector, count};
    wd_append(wd_open_command(SPAWN, first, 0, false), data, sizeof data);
    wd_close_command();
    for (const wd_part *part = parts; part < parts + len; part++) {
        wd_put_row(part->type_, part->value_, wd_open_command(prefab ? SET : ADD, first, part->type_->index_, true));
        wd_close_command();
    }
    return wd_after_change() ? first : WD_NONE;
}

wd_entity wd_clone(wd_entity entity) {
    wd_settle(ALL_TYPES);
    wd_answer answer;
    wd_host_clone_entity(wd_bits(entity), &answer);
    return wd_accepted(&answer, 2) ? answer.wide[1] : WD_NONE;
}

bool wd_despawn(wd_entity entity) { return change(DESPAWN, wd_bits(entity), NULL, 0); }

wd_target wd_owner_of(wd_entity entity) {
    wd_settle(ALL_TYPES);
    wd_answer answer;
    wd_host_owner_of(wd_bits(entity), &answer);
    return !answer.tag ? WD_NONE : answer.wide[1] ? answer.wide[1] : WD_WORLD;
}

bool wd_sector_of(wd_entity entity, uint64_t *sector) {
    wd_settle(0);
    wd_answer answer;
    wd_host_sector_of(wd_bits(entity), &answer);
    *sector = answer.tag ? answer.wide[1] : 0;
    return answer.tag;
}

bool wd_move_to(wd_entity entity, uint64_t sector) { return change(MOVE, wd_bits(entity), &sector, sizeof sector); }

bool wd_merge_sectors(uint64_t sector, uint64_t into) { return change(MERGE, sector, &into, sizeof into); }

static void put_event(const wd_type *type, const void *event, wd_buffer *out) {
    if (type->form_ != WD_FORM_EVENT_) wd_panic("`%s` cannot be sent, since it is no `WD_EVENT`", type->id_);
    wd_put_row(type, event, out);
}

void wd_send_(wd_target target, wd_type *type, const void *event) {
    put_event(type, event, wd_open_command(SEND, wd_bits(target), type->index_, false));
    wd_close_command();
}

wd_reply wd_send_now_(wd_target target, wd_type *type, void *event) {
    wd_buffer row = {0};
    put_event(type, event, &row);
    wd_settle(0);
    wd_give_up(ALL_TYPES);
    wd_answer answer;
    bool is_accepted;
    KEEPING((wd_host_send_now(wd_bits(target), type->index_, row.items, row.len, &answer),
             is_accepted = wd_accepted(&answer, 1)));
    wd_take_up(ALL_TYPES);
    free(row.items);
    if (!is_accepted) return (wd_reply){.outcome = WD_CANCELLED};
    if (event) wd_from_row(type, event, (const uint8_t *)answer.word[2]);
    wd_outcome outcome = answer.word[1] <= WD_CANCELLED ? (wd_outcome)answer.word[1] : WD_HANDLED;
    return (wd_reply){outcome, {(const wd_string *)answer.word[4], answer.word[5]}};
}

wd_timer wd_timer_(double seconds, bool repeats, wd_target target, wd_type *type, const void *event) {
    wd_timer timer = wd_reserve(1);
    wd_buffer *out = wd_open_command(TIMER, wd_bits(target), type->index_, false);
    wd_append(out, &timer, sizeof timer);
    wd_append(out, (double[]){seconds, repeats ? seconds : -1}, 2 * sizeof(double));
    put_event(type, event, out);
    wd_close_command();
    return timer;
}

void wd_cancel(wd_timer timer) {
    wd_open_command(CANCEL, timer, 0, false);
    wd_close_command();
}

wd_string wd_sender(void) {
    wd_answer answer;
    KEEPING(wd_host_sender(&answer));
    return answer.tag ? (wd_string){(const char *)answer.word[1], answer.word[2]} : WD_STR("");
}

bool wd_switch(const char *system, bool on) {
    wd_string data = wd_format("%c%s", (char)on, system);
    return change(SWITCH, 0, data.text, data.len);
}

void wd_shutdown(void) {
    wd_open_command(SHUTDOWN, 0, 0, false);
    wd_close_command();
}
