// Reading and writing components, and finding entities by them.
#include "internal.h"

enum { IDS_PER_CROSSING = 4096 };

static uint32_t field_of(const wd_type *type, const char *field) {
    for (uint32_t i = 0; i < type->count_; i++)
        if (!strcmp(type->members_[i].id_, field)) return i;
    wd_panic("`%s.%s` is only part of a field; name the whole", type->id_, field);
}

static wd_buffer encoded(const wd_type *type, uint32_t field, const void *value) {
    wd_buffer out = {0};
    if (value) wd_encode(type->members_[field].resolved_, value, &out);
    return out;
}

// For a call that was made with `KEEPING`.
static wd_ids ids_in(const wd_answer *answer) {
    bool is_accepted;
    KEEPING(is_accepted = wd_accepted(answer, 1));
    return is_accepted ? (wd_ids){(const uint64_t *)answer->word[1], answer->word[2]} : (wd_ids){0};
}

wd_ids wd_prefabs_with_(wd_type *type) {
    wd_answer answer;
    KEEPING(wd_host_prefabs_with(type->index_, &answer));
    return ids_in(&answer);
}

bool wd_get_(wd_target target, wd_type *type, void *value) {
    wd_settle(wd_bit(type));
    wd_bytes row;
    bool is_there = wd_fetch(target, type->index_, &row);
    if (value) is_there ? wd_from_row(type, value, row.items) : wd_default_(type, value);
    free(row.items);
    return is_there;
}

bool wd_get_many_(const wd_entity *entities, size_t count, wd_type *type, void *values, bool *present) {
    wd_settle(wd_bit(type));
    for (size_t done = 0; done < count; done += IDS_PER_CROSSING) {
        size_t rows = count - done < IDS_PER_CROSSING ? count - done : IDS_PER_CROSSING;
        wd_answer answer;
        wd_host_get_many(entities + done, rows, type->index_, &answer);
        if (!wd_accepted(&answer, 1)) return false;
        uint8_t *many = (uint8_t *)answer.word[1];
        const uint8_t *loose = many + rows * (1 + type->layout_->fixed_size);
        if (present) memcpy(present + done, many, rows);
        for (size_t row = 0; row < rows; row++)
            wd_take_row(type, (uint8_t *)values + (done + row) * type->size_, many + rows, row, rows, &loose);
        free(many);
    }
    return true;
}

typedef struct {
    wd_held held;
    wd_target target;
    wd_type *type;
    // As the host last had it.
    wd_bytes row;
    bool is_there;
    alignas(wd_u128) uint8_t value[];
} copy;

static void flush(wd_held *held) {
    copy *self = (copy *)held;
    if (!self->is_there) return;
    wd_buffer out = {0};
    wd_put_row(self->type, self->value, &out);
    wd_bytes row = {out.items, out.len}, stored = {0};
    if (!wd_same(row, self->row) && wd_fetch(self->target, self->type->index_, &stored)) {
        bool is_outrun = held->is_shared && !wd_same(stored, self->row);
        if (is_outrun) wd_fail("`%s` was changed through two copies at once; compare the entities", self->type->id_);
        wd_run.is_doomed |= is_outrun || !wd_set_now(self->target, self->type->index_, row);
    }
    free(stored.items);
    free(self->row.items);
    self->row = row;
}

static void refresh(wd_held *held) {
    copy *self = (copy *)held;
    wd_bytes before = self->row;
    bool was_there = self->is_there;
    self->is_there = wd_fetch(self->target, self->type->index_, &self->row);
    if (self->is_there && !(was_there && wd_same(before, self->row)))
        wd_from_row(self->type, self->value, self->row.items);
    free(before.items);
}

void *wd_edit_(wd_target target, wd_type *type) {
    if (type->form_ == WD_FORM_RESOURCE_ && target != WD_WORLD)
        wd_panic("`%s` is a resource; edit it on `WD_WORLD`", type->id_);
    wd_settle(wd_bit(type));
    copy *self = wd_heap(sizeof *self + type->size_);
    *self = (copy){.held = {wd_bit(type), wd_bit(type), flush, refresh, NULL, false}, .target = target, .type = type};
    refresh(&self->held);
    if (self->is_there) {
        wd_hold(&self->held);
        return self->value;
    }
    free(self);
    if (wd_exists(target)) wd_refuse(WD_NO_COMPONENT, wd_format("entity %llu has no `%s`", target, type->id_));
    else wd_refuse(WD_NO_ENTITY, wd_format("there is no entity %llu", target));
    return NULL;
}

void wd_end_edit_(void *variable) {
    uint8_t *value;
    memcpy(&value, variable, sizeof value);
    if (!value) return;
    copy *self = (copy *)(value - offsetof(copy, value));
    wd_release(&self->held);
    free(self->row.items);
    free(self);
}

static wd_buffer *open_change(uint8_t op, wd_target target, const wd_type *type) {
    wd_before_change();
    return wd_open_command(op, wd_bits(target), type->index_, false);
}

static bool close_change(void) {
    wd_close_command();
    return wd_after_change();
}

bool wd_write_(uint8_t op, wd_target target, wd_type *type, const void *value) {
    wd_put_row(type, value, open_change(op, target, type));
    return close_change();
}

bool wd_remove_(wd_entity entity, wd_type *type) {
    open_change(REMOVE, entity, type);
    return close_change();
}

bool wd_set_field_(wd_target target, wd_type *type, const char *field, const void *value) {
    uint32_t number = field_of(type, field);
    wd_buffer *out = open_change(SET_FIELD, target, type);
    wd_append(out, &number, sizeof number);
    wd_encode(type->members_[number].resolved_, value, out);
    return close_change();
}

bool wd_is_enabled_(wd_target target, wd_type *type) {
    wd_settle(0);
    wd_answer answer;
    wd_host_is_enabled(wd_bits(target), type->index_, &answer);
    return wd_accepted(&answer, 1) && (uint8_t)answer.word[1];
}

bool wd_set_enabled_(wd_entity entity, wd_type *type, bool enabled) {
    wd_append(open_change(ENABLE, entity, type), &enabled, 1);
    return close_change();
}

wd_ids wd_find_(wd_type *type, const char *field, const void *at_least, const void *above, const void *at_most,
                const void *below) {
    if ((at_least && above) || (at_most && below))
        wd_panic("a range takes one of `at_least` and `above`, and one of `at_most` and `below`");
    wd_settle(wd_bit(type));
    uint32_t number = field_of(type, field);
    const void *low = above ? above : at_least, *high = below ? below : at_most;
    wd_buffer from = encoded(type, number, low), to = encoded(type, number, high);
    wd_answer answer;
    KEEPING(
        wd_host_find(type->index_, number, low, from.items, from.len, !above, high, to.items, to.len, !below, &answer));
    free(from.items);
    free(to.items);
    return ids_in(&answer);
}

wd_ids wd_find_equal_(wd_type *type, const char *field, const void *value) {
    return wd_find_(type, field, value, NULL, value, NULL);
}

wd_ids wd_named(const char *name) { return wd_find(wd_name, value, &(wd_string){name, strlen(name)}); }

wd_ids wd_instances_of(wd_prefab prefab) {
    wd_ids members = wd_find(wd_persistence_info, prefab, &prefab);
    wd_persistence_info *origins = wd_heap(members.len * sizeof *origins);
    wd_get_many(members.items, members.len, wd_persistence_info, origins, NULL);
    size_t roots = 0;
    for (size_t i = 0; i < members.len; i++)
        if (origins[i].root) ((uint64_t *)members.items)[roots++] = members.items[i];
    free(origins);
    return (wd_ids){members.items, roots};
}

size_t wd_read_range_(wd_target target, wd_type *type, const char *field, size_t start, size_t end, void *items) {
    wd_settle(wd_bit(type));
    uint32_t number = field_of(type, field);
    const wd_type *list = type->members_[number].resolved_;
    wd_answer answer;
    wd_host_read_range(wd_bits(target), type->index_, number, start, end, &answer);
    if (!wd_accepted(&answer, 1)) {
        wd_default_(list, items);
        return 0;
    }
    wd_decode(list, items, &(const uint8_t *){(const uint8_t *)answer.word[2]});
    free((void *)answer.word[2]);
    return answer.word[1];
}

bool wd_write_range_(wd_target target, wd_type *type, const char *field, size_t start, size_t end, const void *items) {
    uint32_t number = field_of(type, field);
    wd_buffer out = encoded(type, number, items);
    wd_settle(wd_bit(type));
    wd_answer answer;
    wd_give_up(wd_bit(type));
    wd_host_write_range(wd_bits(target), type->index_, number, start, end, out.items, out.len, &answer);
    wd_take_up(wd_bit(type));
    free(out.items);
    return wd_accepted(&answer, 1);
}

wd_u128 wd_token_(const wd_target *target, wd_type *type) {
    wd_settle(wd_bit(type));
    wd_answer answer;
    target ? wd_host_value_token(wd_bits(*target), type->index_, &answer) : wd_host_type_token(type->index_, &answer);
    if (!wd_accepted(&answer, 2) || (target && !(uint8_t)answer.wide[1])) return 0;
    const uint64_t *halves = answer.wide + (target ? 2 : 1);
    return (wd_u128)halves[0] << 64 | halves[1];
}
