// The `host` interface of `wardian.wit`, as the canonical ABI lowers it.
#pragma once

#include <wardian.h>

// Where the host puts an answer. A result's or option's tag is the first byte, and its payload starts
// at the first word or, if it holds a u64, at the first double word.
typedef union {
    uint8_t tag;
    uint32_t word[8];
    uint64_t wide[4];
} wd_answer;

#define IMPORT(name) __attribute__((import_module("wardian:module/host@0.1.0"), import_name(name)))

IMPORT("get") void wd_host_get(uint64_t target, uint32_t schema, wd_answer *);
IMPORT("get-many") void wd_host_get_many(const uint64_t *entities, size_t len, uint32_t schema, wd_answer *);
IMPORT("is-enabled") void wd_host_is_enabled(uint64_t target, uint32_t schema, wd_answer *);
IMPORT("owner-of") void wd_host_owner_of(uint64_t entity, wd_answer *);
IMPORT("sector-of") void wd_host_sector_of(uint64_t entity, wd_answer *);
IMPORT("find")
void wd_host_find(uint32_t schema, uint32_t field, bool has_low, const uint8_t *low, size_t low_len, bool with_low,
    bool has_high, const uint8_t *high, size_t high_len, bool with_high, wd_answer *);
IMPORT("read-range")
void wd_host_read_range(uint64_t target, uint32_t schema, uint32_t field, uint32_t start, uint32_t end, wd_answer *);
IMPORT("write-range")
void wd_host_write_range(uint64_t target, uint32_t schema, uint32_t field, uint32_t start, uint32_t end,
    const uint8_t *items, size_t len, wd_answer *);
IMPORT("type-token") void wd_host_type_token(uint32_t schema, wd_answer *);
IMPORT("value-token") void wd_host_value_token(uint64_t target, uint32_t schema, wd_answer *);
IMPORT("exists") bool wd_host_exists(uint64_t target);
IMPORT("apply") void wd_host_apply(const uint8_t *commands, size_t len, wd_answer *);
IMPORT("reserve-ids") void wd_host_reserve_ids(uint32_t count, wd_answer *);
IMPORT("clone-entity") void wd_host_clone_entity(uint64_t entity, wd_answer *);
IMPORT("send-now")
void wd_host_send_now(uint64_t target, uint32_t schema, const uint8_t *row, size_t len, wd_answer *);
IMPORT("next-batch")
void wd_host_next_batch(uint32_t query, uint64_t position, bool has_sectors, const uint64_t *sectors, size_t len,
                        wd_bytes *);
IMPORT("write-batch")
void wd_host_write_batch(uint32_t query, uint32_t term, const uint8_t *data, size_t len, wd_answer *);
IMPORT("find-prefab") void wd_host_find_prefab(const char *name, size_t len, wd_answer *);
IMPORT("prefabs-with") void wd_host_prefabs_with(uint32_t schema, wd_answer *);
IMPORT("types") void wd_host_types(wd_handles *);
IMPORT("find-type") void wd_host_find_type(const char *name, size_t len, wd_answer *);
IMPORT("components-of") void wd_host_components_of(uint64_t target, wd_handles *);
IMPORT("schema-of") void wd_host_schema_of(uint32_t schema, wd_schema *);
IMPORT("get-value") void wd_host_get_value(uint64_t target, uint32_t schema, wd_answer *);
IMPORT("sender") void wd_host_sender(wd_answer *);
IMPORT("random") uint64_t wd_host_random(void);
IMPORT("log") void wd_host_log(uint32_t level, const char *message, size_t len);
IMPORT("panicking") void wd_host_panicking(const char *message, size_t len);
