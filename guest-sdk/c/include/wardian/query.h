// Queries, and walks over their columns.
#pragma once

#include "types.h"

// One condition of a query, as the macros below make it.
typedef struct {
    uint32_t op_;
    wd_type *type_;
} wd_term;

// The entities' ids. A walk needs them if it changes what it reads in any way but through its columns.
#define WD_ENTITY {6, NULL}
// A component that the entity has, and whose columns the walk reads, or also writes.
#define WD_READ(T) {0, &wd_type_##T}
#define WD_WRITE(T) {1, &wd_type_##T}
// The entity need not have it. Then its columns have the defaults, and writes to them are dropped.
#define WD_OPTIONAL_READ(T) {4, &wd_type_##T}
#define WD_OPTIONAL_WRITE(T) {5, &wd_type_##T}
// The entity has it, or lacks it. These give no columns.
#define WD_WITH(T) {2, &wd_type_##T}
#define WD_WITHOUT(T) {3, &wd_type_##T}
// Since the system last committed: gained; lost, perhaps by a despawn; added or altered.
#define WD_ADDED(T) {7, &wd_type_##T}
#define WD_REMOVED(T) {8, &wd_type_##T}
#define WD_CHANGED(T) {9, &wd_type_##T}
// Matches those that have it or have lost it, and gives `wd_states`.
#define WD_STATE_OF(T) {10, &wd_type_##T}
// Disabled, whether present or not.
#define WD_DISABLED(T) {11, &wd_type_##T}
// The other terms count it even where it is disabled. The first also gives `wd_enabled`.
#define WD_IS_ENABLED(T) {12, &wd_type_##T}
#define WD_EVEN_DISABLED(T) {13, &wd_type_##T}

// From `WD_QUERY` or `WD_TERMS`.
typedef struct {
    const wd_term *terms_;
    size_t count_;
    const char *id_;
} wd_query;

// A handler's filter, of `WD_WITH`, `WD_WITHOUT` and `WD_EVEN_DISABLED`.
#define WD_TERMS(...) {.terms_ = (const wd_term[]){__VA_ARGS__}, .count_ = WD_COUNT_(wd_term, __VA_ARGS__)}
#define WD_COUNT_(T, ...) (sizeof((T[]){__VA_ARGS__}) / sizeof(T))

// Declares a query, as in `WD_QUERY(lamps, WD_WRITE(Oil), WD_WITHOUT(Wet))`. A function that walks it
// lists it in its `queries`.
#define WD_QUERY(query, ...) \
    static const wd_query query = {(const wd_term[]){__VA_ARGS__}, WD_COUNT_(wd_term, __VA_ARGS__), #query}

// Up to some thousands of rows.
typedef struct {
    size_t len;
    // With `WD_ENTITY`.
    const wd_entity *entities;
    struct wd_walk *walk_;
} wd_batch;

// Runs a block for each batch, which it calls `batch`. `break` and `return` keep what has been written.
//
// Within it, changes through `world.h` are gathered until the walk ends or something is read.
#define WD_WALK(batch, query) WD_WALK_(batch, wd_walk_(&(query), false, NULL, 0))
// The same, over at most 4,096 sectors.
#define WD_WALK_IN(batch, query, sectors, count) WD_WALK_(batch, wd_walk_(&(query), true, sectors, count))

// The column of a number, as in `WD_COLUMN(batch, Body, at.x)`. It lasts as long as its batch.
#define WD_COLUMN(batch, T, field) ((const WD_TYPE_OF_(T, field) *)WD_COLUMN_(batch, T, field, false))
// The same, of a component that the query writes.
#define WD_COLUMN_MUT(batch, T, field) ((WD_TYPE_OF_(T, field) *)WD_COLUMN_(batch, T, field, true))

// Copies one row's component, also its strings and lists, and says whether the entity has it.
#define wd_row(batch, row, T, value) wd_row_(&(batch), row, &wd_type_##T, (T *){value})
// Replaces one row's component.
#define wd_set_row(batch, row, T, ...) wd_set_row_(&(batch), row, &wd_type_##T, (const T *){__VA_ARGS__})

// What has become of a component since the system last committed. Take any other value for `WD_ROW_CHANGED`.
typedef enum : uint8_t { WD_ROW_EXISTED, WD_ROW_CHANGED, WD_ROW_ADDED, WD_ROW_REMOVED } wd_row_state;

// The columns of `WD_OPTIONAL_READ` or `WD_OPTIONAL_WRITE`, `WD_STATE_OF` and `WD_IS_ENABLED`.
#define wd_present(batch, T) ((const bool *)wd_flags_(&(batch), &wd_type_##T, 4))
#define wd_states(batch, T) ((const wd_row_state *)wd_flags_(&(batch), &wd_type_##T, 10))
#define wd_enabled(batch, T) ((const bool *)wd_flags_(&(batch), &wd_type_##T, 12))

// The number of rows.
#define wd_count(query) wd_count_(&(query))

#define WD_WALK_(batch, start) for (wd_batch batch __attribute__((cleanup(wd_end_walk_))) = start; wd_next_(&batch);)
#define WD_TYPE_OF_(T, field) typeof(((T *)0)->field)
#define WD_COLUMN_(batch, T, field, writes) \
    wd_column_(&(batch), &wd_type_##T, #field, offsetof(T, field), sizeof(WD_TYPE_OF_(T, field)), writes)

wd_batch wd_walk_(const wd_query *query, bool has_sectors, const uint64_t *sectors, size_t count);
bool wd_next_(wd_batch *batch);
void wd_end_walk_(wd_batch *batch);
size_t wd_count_(const wd_query *query);
void *wd_column_(const wd_batch *batch, wd_type *type, const char *field, size_t offset, size_t size, bool writes);
const void *wd_flags_(const wd_batch *batch, wd_type *type, uint32_t op);
bool wd_row_(const wd_batch *batch, size_t row, wd_type *type, void *value);
void wd_set_row_(const wd_batch *batch, size_t row, wd_type *type, const void *value);
