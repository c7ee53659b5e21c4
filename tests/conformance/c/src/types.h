// Both of the probe's files include this, as a module of several files would.
#pragma once

#include <wardian.h>

#include "deps/anchor.h"

WD_RECORD(Vec2, (), (float, x), (float, y));
WD_ENUM(Mood, (), Calm, Angry);
WD_VARIANT(Shape, (), (wd_nothing, Dot), (float, Circle));
typedef struct Tree Tree;
WD_LIST(Trees, Tree);
WD_RECORD(Tree, (), (int16_t, leaf), (Trees, children));
WD_OPTION(MaybeLong, int64_t);
WD_ARRAY(Triple, uint16_t, 3);
WD_ARRAY(Speed, double, 2);
WD_LIST(Moods, Mood);
WD_MAP(Scores, wd_string, int32_t);
WD_LIST(States, uint8_t);
WD_LIST(Heard, int32_t);
WD_LIST(Numbers, int64_t);
WD_LIST(Words, wd_string);

WD_COMPONENT(Every, (.defaults = &(Every){.byte = 7, .wide = 0.25, .text = WD_STR("hello"), .mood = Mood_Angry}),
    (bool, flag), (uint8_t, byte), (int8_t, small), (uint16_t, short_), (int16_t, signed_short), (uint32_t, word),
    (int32_t, signed_word), (uint64_t, long_), (int64_t, signed_long), (wd_u128, huge), (wd_i128, signed_huge),
    (float, single), (double, wide), (wd_string, text), (wd_bytes, raw), (wd_entity, friend), (wd_owned, part),
    (wd_prefab, kind), (Mood, mood), (Shape, shape), (MaybeLong, maybe), (Triple, triple), (Moods, moods),
    (Scores, scores), (Vec2, at), (Tree, tree));
WD_COMPONENT(Body, (), (bool, is_seen), (Vec2, at), (Speed, speed));
WD_COMPONENT(Tag, ());
WD_COMPONENT(Rank, (), (int32_t, value, .attributes = "index"));
WD_COMPONENT(Purse, (.attributes = "version=2", .defaults = &(Purse){5}), (uint32_t, cents));
WD_COMPONENT(OldPurse, (.former = "Purse"), (float, coins));
WD_RESOURCE(Tally, (), (uint32_t, beats), (wd_timer, timer), (States, states), (Heard, heard), (States, counts));
WD_EVENT(Beat, (), (uint32_t, count));
WD_EVENT(Act, (.doc = "Has the probe do one thing to its target, and say what it found."),
    (wd_string, what), (wd_entity, other), (Numbers, numbers), (Words, words));

#define PUSH(list, ...) \
    do { \
        typeof(*(list).items) more[] = {__VA_ARGS__}; \
        size_t size = (list).len * sizeof *more; \
        char *items = wd_alloc(size + sizeof more); \
        if (size) memcpy(items, (list).items, size); \
        memcpy(items + size, more, sizeof more); \
        (list).items = (void *)items; \
        (list).len += sizeof more / sizeof *more; \
    } while (0)
