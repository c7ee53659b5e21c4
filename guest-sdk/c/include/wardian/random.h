// Random numbers that repeat with the world's seed, and are the same in every SDK. They are not for secrets.
#pragma once

#include "types.h"

// A stream of them.
typedef struct {
    uint64_t key_, drawn_;
} wd_rng;

// From this function's own stream. Drawing from the result does not call the host.
wd_rng wd_new_rng(void);

static inline uint64_t wd_split_mix_(uint64_t key, uint64_t position) {
    uint64_t bits = key + (position + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// A stream that depends on this one's seed and the entity, and not on what has been drawn.
static inline wd_rng wd_rng_for_entity(const wd_rng *rng, wd_entity entity) {
    return (wd_rng){wd_split_mix_(~rng->key_, entity), 0};
}

// Any 64 bits.
static inline uint64_t wd_rng_bits(wd_rng *rng) { return wd_split_mix_(rng->key_, ++rng->drawn_); }

// A whole number from 0 to before `end`.
static inline uint32_t wd_rng_below(wd_rng *rng, uint32_t end) {
    return (uint32_t)((wd_rng_bits(rng) >> 32) * end >> 32);
}

// A number that is evenly spread from `low` to before `high`.
static inline float wd_rng_range(wd_rng *rng, float low, float high) {
    return low + (float)(wd_rng_bits(rng) >> 40) / (1 << 24) * (high - low);
}

// True with a probability between 0 and 1.
static inline bool wd_rng_chance(wd_rng *rng, float probability) { return wd_rng_range(rng, 0, 1) < probability; }
