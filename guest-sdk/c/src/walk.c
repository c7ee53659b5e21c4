// Walks over a query's batches.
#include "internal.h"

enum { READ, WRITE, MAYBE_READ = 4, MAYBE_WRITE, ENTITY, STATE = 10, ENABLED = 12 };

// One term's part of a batch.
typedef struct {
    wd_term term;
    // The flags if it is optional, then the columns, then the loose fields.
    wd_bytes chunk;
    uint8_t *packed;
    // Where the code finds each column: in the chunk or, if that is not aligned for it, in a copy.
    uint8_t **columns;
    // Each row's loose fields, as chunks.
    wd_bytes *loose;
    uint8_t *reloaded;
} table;

typedef struct wd_walk {
    wd_held held;
    const wd_query *query;
    uint32_t index;
    const uint64_t *sectors;
    size_t sector_count, rows;
    uint64_t position;
    bool has_sectors, is_last;
    wd_entity *entities;
    // All that the batch has on the heap.
    wd_buffer owned;
    table tables[];
} walk;

#define EACH_TABLE(it, self) for (table *it = (self)->tables; it < (self)->tables + (self)->query->count_; it++)

static bool has_values(wd_term term) { return term.op_ <= WRITE || term.op_ == MAYBE_READ || term.op_ == MAYBE_WRITE; }

static bool writes(wd_term term) { return term.op_ == WRITE || term.op_ == MAYBE_WRITE; }

static void *own(walk *self, void *memory) {
    wd_append(&self->owned, &memory, sizeof memory);
    return memory;
}

static void drop_batch(walk *self) {
    for (size_t i = 0; i < self->owned.len / sizeof(void *); i++) free(((void **)self->owned.items)[i]);
    self->owned.len = self->rows = 0;
    EACH_TABLE(it, self) {
        free(it->reloaded);
        *it = (table){.term = it->term};
    }
}

static void *aligned(walk *self, uint8_t *column, size_t width) {
    if ((uintptr_t)column % width == 0) return column;
    return memcpy(own(self, wd_heap(self->rows * width)), column, self->rows * width);
}

// Copies between the chunk and the columns that are not in it.
static void exchange(const table *it, size_t rows, bool to_chunk) {
    const wd_layout *layout = it->term.type_->layout_;
    uint8_t *packed = it->packed;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        size_t size = rows * layout->leaves[i].width;
        if (it->columns[i] != packed)
            to_chunk ? memcpy(packed, it->columns[i], size) : memcpy(it->columns[i], packed, size);
        packed += size;
    }
}

static void find_loose(table *it, size_t rows, const uint8_t *from) {
    for (size_t row = 0; it->loose && row < rows; row++) {
        const uint8_t *start = from;
        for (size_t i = 0; i < it->term.type_->layout_->loose_count; i++) wd_take_chunk(&from);
        it->loose[row] = (wd_bytes){(uint8_t *)start, (size_t)(from - start)};
    }
}

static void open_table(walk *self, table *it) {
    const wd_layout *layout = it->term.type_->layout_;
    uint8_t *column = it->packed = it->chunk.items + (it->term.op_ > WRITE ? self->rows : 0);
    it->columns = own(self, wd_heap(layout->leaf_count * sizeof *it->columns));
    for (size_t i = 0; i < layout->leaf_count; i++) {
        it->columns[i] = aligned(self, column, layout->leaves[i].width);
        column += self->rows * layout->leaves[i].width;
    }
    it->loose = layout->loose_count ? own(self, wd_heap(self->rows * sizeof *it->loose)) : NULL;
    find_loose(it, self->rows, column);
}

static void flush(wd_held *held) {
    walk *self = (walk *)held;
    EACH_TABLE(it, self) {
        if (!self->rows || !held->writes || !writes(it->term)) continue;
        exchange(it, self->rows, true);
        wd_buffer whole = {0};
        if (it->loose) {
            size_t fixed = (size_t)(it->packed - it->chunk.items) + self->rows * it->term.type_->layout_->fixed_size;
            wd_append(&whole, it->chunk.items, fixed);
            for (size_t row = 0; row < self->rows; row++) wd_append(&whole, it->loose[row].items, it->loose[row].len);
        }
        wd_bytes data = it->loose ? (wd_bytes){whole.items, whole.len} : it->chunk;
        wd_answer answer;
        wd_host_write_batch(self->index, (uint32_t)(it - self->tables), data.items, data.len, &answer);
        wd_run.is_doomed |= !wd_accepted(&answer, 1);
        free(whole.items);
    }
}

static void refresh(wd_held *held) {
    walk *self = (walk *)held;
    EACH_TABLE(it, self) {
        if (!self->rows || !has_values(it->term)) continue;
        if (!self->entities)
            wd_panic(
                "the rows of `%s` may have changed during its walk; add `WD_ENTITY` to it, so that they can be read "
                "again",
                self->query->id_);
        wd_answer answer;
        wd_host_get_many(self->entities, self->rows, it->term.type_->index_, &answer);
        if (!wd_accepted(&answer, 1)) continue;
        uint8_t *many = (uint8_t *)answer.word[1];
        size_t flags = (size_t)(it->packed - it->chunk.items), size = self->rows * it->term.type_->layout_->fixed_size;
        memcpy(it->chunk.items, many + self->rows - flags, flags + size);
        exchange(it, self->rows, false);
        find_loose(it, self->rows, many + self->rows + size);
        // The loose fields point into it, until the next one takes its place.
        free(it->reloaded);
        it->reloaded = many;
    }
}

static wd_batch start(const wd_query *query, bool may_write, bool has_sectors, const uint64_t *sectors, size_t count) {
    const wd_function *function = wd_run.function;
    uint32_t index = 0, most = sizeof function->queries / sizeof *function->queries;
    while (index < most && function->queries[index] != query) index++;
    if (index == most)
        wd_panic("`%s` walks `%s`; add `.queries = {&%s}` to its options", function->id_, query->id_, query->id_);

    walk *self = wd_heap(sizeof *self + query->count_ * sizeof(table));
    *self = (walk){.held = {.flush = flush, .refresh = refresh},
                   .query = query,
                   .index = index,
                   .has_sectors = has_sectors,
                   .sectors = sectors,
                   .sector_count = count};
    wd_mask named = 0;
    EACH_TABLE(it, self) {
        it->term = query->terms_[it - self->tables];
        if (it->term.type_) named |= wd_bit(it->term.type_);
        if (has_values(it->term)) self->held.reads |= wd_bit(it->term.type_);
        if (may_write && writes(it->term)) self->held.writes |= wd_bit(it->term.type_);
    }
    wd_settle(named);
    wd_hold(&self->held);
    if (self->held.is_shared)
        wd_panic("`%s` writes what an outer walk or `WD_EDIT` does; make it read, and use `WD_EDIT`", query->id_);
    wd_run.walks++;
    return (wd_batch){.walk_ = self};
}

wd_batch wd_walk_(const wd_query *query, bool has_sectors, const uint64_t *sectors, size_t count) {
    return start(query, true, has_sectors, sectors, count);
}

bool wd_next_(wd_batch *batch) {
    walk *self = batch->walk_;
    while (!self->is_last) {
        flush(&self->held);
        drop_batch(self);
        wd_bytes data;
        wd_host_next_batch(self->index, self->position, self->has_sectors, self->sectors, self->sector_count, &data);
        own(self, data.items);
        memcpy(&self->position, data.items, 8);
        memcpy(&self->rows, data.items + 8, 4);
        self->is_last = !self->position;
        if (!self->rows) continue;
        const uint8_t *from = data.items + 12;
        EACH_TABLE(it, self) {
            uint32_t op = it->term.op_;
            if (has_values(it->term) || op == ENTITY || op == STATE || op == ENABLED) it->chunk = wd_take_chunk(&from);
            if (op == ENTITY) self->entities = aligned(self, it->chunk.items, sizeof(wd_entity));
            if (has_values(it->term)) open_table(self, it);
        }
        batch->len = self->rows;
        batch->entities = self->entities;
        return true;
    }
    return false;
}

void wd_end_walk_(wd_batch *batch) {
    wd_run.walks--;
    wd_release(&batch->walk_->held);
    drop_batch(batch->walk_);
    free(batch->walk_->owned.items);
    free(batch->walk_);
}

size_t wd_count_(const wd_query *query) {
    size_t rows = 0;
    WD_WALK_(batch, start(query, false, false, NULL, 0)) rows += batch.len;
    return rows;
}

static table *table_of(const wd_batch *batch, const wd_type *type, bool is_written) {
    EACH_TABLE(it, batch->walk_)
        if (it->term.type_ == type && (is_written ? writes(it->term) : has_values(it->term))) return it;
    wd_panic("add `WD_%s(%s)` to the query `%s`", is_written ? "WRITE" : "READ", type->id_, batch->walk_->query->id_);
}

void *wd_column_(const wd_batch *batch, wd_type *type, const char *field, size_t offset, size_t size, bool is_written) {
    const table *it = table_of(batch, type, is_written);
    for (size_t i = 0; i < type->layout_->leaf_count; i++)
        if (type->layout_->leaves[i].offset == offset && type->layout_->leaves[i].width == size) return it->columns[i];
    wd_panic("`%s.%s` is no column; name one number of a fixed field, as in `at.x` or `at[0]`, or use `wd_row`",
             type->id_, field);
}

const void *wd_flags_(const wd_batch *batch, wd_type *type, uint32_t op) {
    EACH_TABLE(it, batch->walk_)
        if (it->term.type_ == type && (it->term.op_ | 1) == (op | 1) && it->chunk.items) return it->chunk.items;
    const char *term = op == STATE ? "STATE_OF" : op == ENABLED ? "IS_ENABLED" : "OPTIONAL_READ";
    wd_panic("add `WD_%s(%s)` to the query `%s`", term, type->id_, batch->walk_->query->id_);
}

static void check_row(const wd_batch *batch, size_t row) {
    if (row >= batch->len) wd_panic("there is no row %zu in a batch of %zu", row, batch->len);
}

bool wd_row_(const wd_batch *batch, size_t row, wd_type *type, void *value) {
    check_row(batch, row);
    const table *it = table_of(batch, type, false);
    const wd_layout *layout = type->layout_;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        wd_leaf leaf = layout->leaves[i];
        memcpy((uint8_t *)value + leaf.offset, it->columns[i] + row * leaf.width, leaf.width);
    }
    if (it->loose) wd_take_loose(type, value, &(const uint8_t *){it->loose[row].items});
    return it->term.op_ <= WRITE || it->chunk.items[row];
}

void wd_set_row_(const wd_batch *batch, size_t row, wd_type *type, const void *value) {
    check_row(batch, row);
    table *it = table_of(batch, type, true);
    const wd_layout *layout = type->layout_;
    wd_buffer out = {0};
    wd_put_row(type, value, &out);
    const uint8_t *from = out.items;
    for (size_t i = 0; i < layout->leaf_count; i++) {
        size_t width = layout->leaves[i].width;
        memcpy(it->columns[i] + row * width, from, width);
        from += width;
    }
    if (it->loose)
        it->loose[row] =
            (wd_bytes){(uint8_t *)own(batch->walk_, out.items) + layout->fixed_size, out.len - layout->fixed_size};
    else free(out.items);
}
