// All that `Act` can ask for.
#include <stdio.h>
#include <string.h>

#include "types.h"

WD_QUERY(counters, WD_ENTITY, WD_WRITE(anchor_Counter));
WD_QUERY(ranked, WD_OPTIONAL_WRITE(Rank), WD_OPTIONAL_READ(Purse), WD_IS_ENABLED(Tag), WD_WITH(Body));

static void fill(wd_target target, wd_entity other) {
    Every every = {
        true, 255, -128, 65535, -32768, UINT32_MAX, INT32_MIN, UINT64_MAX, INT64_MIN, ~(wd_u128)0, -((wd_i128)1 << 100),
        -1.5, 1e300, WD_STR("é\0🌱"), {(uint8_t[]){0, 128, 255}, 3}, other, WD_NONE, wd_find_prefab("seven"), Mood_Calm,
        {Shape_Circle, .Circle = 2.5}, &(int64_t){-300}, {1, 2, 300}, {(Mood[]){Mood_Angry, Mood_Calm}, 2},
        {(wd_string[]){WD_STR("b"), WD_STR("a")}, (int32_t[]){-70000, 1}, 2}, {1, -2}, {1, {&(Tree){.leaf = -2}, 1}},
    };
    wd_set(target, Every, &every);
    wd_add(other, Every, NULL);
    wd_add(other, anchor_Kit, NULL);
}

static void spawn(Act *act, wd_prefab seven) {
    wd_entity first = wd_spawn(WD_PART(Rank, &(Rank){-4}), WD_PART(wd_name, &(wd_name){WD_STR("first")}));
    wd_spawn_in(3, WD_PART(Rank, &(Rank){6}), WD_PART(Tag, NULL));
    wd_entity part = wd_spawn_prefab(seven, WD_PART(Rank, &(Rank){9})), many = wd_spawn_prefabs(seven, 3, 3);
    Every every = WD_DEFAULT(Every);
    every.part = part;
    wd_add(first, Every, &every);
    wd_entity twin = wd_clone(first), ids[] = {many, many + 1, many + 2};
    wd_set_field(twin, Rank, value, &(int32_t){0});
    wd_despawn(many + 1);
    wd_move_to(many + 2, 0);
    wd_remove(first, wd_name);
    wd_set_enabled(first, Rank, false);

    anchor_Counter found[3];
    uint64_t sector;
    wd_get_many(ids, 3, anchor_Counter, found, NULL);
    wd_sector_of(many, &sector);
    wd_ids named = wd_named("first");
    PUSH(act->numbers, wd_find(Rank, value, &(int32_t){9}).len,
         wd_find_range(Rank, value, .at_least = &(int32_t){-4}, .below = &(int32_t){6}).len,
         wd_instances_of(seven).len,
         found[0].n + found[1].n + found[2].n, sector, named.len == 1 && named.items[0] == twin,
         wd_owner_of(part) == first, wd_exists(many + 1), wd_is_enabled(first, Rank), wd_has(first, Rank));
}

static size_t count_in(const uint64_t *sectors, size_t len) {
    size_t rows = 0;
    WD_WALK_IN(batch, counters, sectors, len) rows += batch.len;
    return rows;
}

static const wd_value *member(const wd_value *record, const char *name) {
    size_t at = 0;
    while (strcmp(record->record.keys[at].text, name)) at++;
    return &record->record.values[at];
}

static void reflect(wd_target target, Act *act) {
    wd_handles types = wd_components_of(target);
    for (const wd_handle *type = types.items; type < types.items + types.len; type++) {
        wd_schema schema = wd_schema_of(*type);
        PUSH(act->words, schema.name);
        if (!wd_attribute(schema.attributes, "counted")) continue;
        for (const wd_field *field = schema.fields.items; field < schema.fields.items + schema.fields.len; field++)
            PUSH(act->words, wd_format("%s: %s", field->name.text, field->type.text));
        PUSH(act->numbers, wd_have_equal(target, act->other, *type));
        PUSH(act->numbers, wd_has_enabled(target, *type), wd_has_enabled(act->other, *type));
        wd_copy(target, act->other, *type);
        PUSH(act->numbers, wd_have_equal(target, act->other, *type));
    }
    const wd_value *kit = wd_value_of(target, wd_find_type("anchor:Kit"));
    PUSH(act->words, member(kit, "colour")->choice.name);
    PUSH(act->numbers, member(kit, "long")->list.len, member(kit, "long")->list.items[0].natural == 3, wd_types().len);
}

static void note_refusal(Act *act) {
    wd_error_kind kind = wd_recover().kind;
    PUSH(act->words, wd_format(kind == WD_OK          ? "allowed"
                               : kind == WD_NO_ENTITY ? "no entity"
                               : kind == WD_DENIED    ? "denied"
                                                      : "other"));
}

#define IS(name) (!strcmp(event->what.text, name))

static wd_flow act(wd_target target, Act *event) {
    wd_entity other = event->other;
    wd_prefab seven = wd_find_prefab("seven");
    anchor_Bump bump = WD_DEFAULT(anchor_Bump);
    if (IS("fill")) {
        fill(target, other);
    } else if (IS("copy")) {
        Every every;
        anchor_Kit kit;
        wd_get(target, Every, &every);
        wd_get(target, anchor_Kit, &kit);
        PUSH(event->numbers, every.small, every.signed_long, every.maybe ? *every.maybe : 0, kit.gruf6udfe);
        PUSH(event->words, every.text);
        wd_set(other, Every, &every);
        wd_set(other, anchor_Kit, &kit);
    } else if (IS("optional")) {
        WD_WALK(batch, ranked) {
            int32_t *rank = WD_COLUMN_MUT(batch, Rank, value);
            for (size_t i = 0; i < batch.len; i++)
                PUSH(event->numbers, wd_present(batch, Rank)[i] ? rank[i]++ : -1, WD_COLUMN(batch, Purse, cents)[i],
                    wd_enabled(batch, Tag)[i]);
        }
    } else if (IS("bump")) {
        WD_EDIT(target, anchor_Counter, counter) {
            counter->n += 1;
            wd_send_now(target, anchor_Bump, &bump);
            PUSH(event->numbers, bump.total, counter->n);
            counter->n += 1000;
        }
        PUSH(event->words, bump.sender);
    } else if (IS("bump rows") || IS("bump columns")) {
        WD_WALK(batch, counters) {
            uint32_t *n = WD_COLUMN_MUT(batch, anchor_Counter, n);
            for (size_t i = 0; i < batch.len; i++) {
                n[i] += 1;
                wd_send_now(other, anchor_Bump, NULL);
                PUSH(event->numbers, n[i]);
                n[i] += 1000;
            }
        }
    } else if (IS("steal")) {
        WD_WALK(batch, counters) {
            for (size_t i = 0; i < batch.len; i++) WD_EDIT(other, anchor_Counter, victim) {
                victim->n -= 1;
                PUSH(event->numbers, wd_count(counters));
                WD_COLUMN_MUT(batch, anchor_Counter, n)[i] += 10;
            }
        }
    } else if (IS("gather")) {
        WD_WALK(batch, counters) {
            const uint32_t *n = WD_COLUMN(batch, anchor_Counter, n);
            for (size_t i = 0; i < batch.len; i++)
                n[i] ? wd_add(batch.entities[i], Rank, &(Rank){n[i]}) : wd_despawn(batch.entities[i]);
        }
        PUSH(event->numbers, wd_count(counters), count_in((uint64_t[]){3}, 1), count_in(NULL, 0));
    } else if (IS("ask")) {
        wd_reply reply = wd_send_now(seven, anchor_Bump, &bump);
        PUSH(event->numbers, bump.total, reply.outcome, wd_prefabs_with(anchor_Counter).len);
    } else if (IS("spawn")) {
        spawn(event, seven);
    } else if (IS("bounds")) {
        PUSH(event->numbers, wd_find_range(Rank, value, .above = &(int32_t){0}, .at_most = &(int32_t){9}).len,
             wd_find_range(Rank, value, .at_least = &(int32_t){0}, .below = &(int32_t){9}).len,
             wd_find_range(Rank, value, .above = &(int32_t){6}).len,
             wd_find_range(Rank, value, .at_most = &(int32_t){-4}).len);
    } else if (IS("merge")) {
        wd_entity abroad = wd_spawn_prefab_in(4, seven);
        wd_merge_sectors(4, 3);
        uint64_t sector;
        wd_sector_of(abroad, &sector);
        PUSH(event->numbers, count_in((uint64_t[]){4}, 1), count_in((uint64_t[]){3}, 1),
             count_in((uint64_t[]){0, 3}, 2), sector);
    } else if (IS("shutdown")) {
        wd_shutdown();
    } else if (IS("timers")) {
        wd_send_after(0.5, WD_WORLD, Beat, &(Beat){100});
        WD_EDIT(WD_WORLD, Tally, tally) tally->timer = wd_send_every(0.25, WD_WORLD, Beat, &(Beat){1});
    } else if (IS("cancel")) {
        Tally tally;
        wd_get(WD_WORLD, Tally, &tally);
        wd_cancel(tally.timer);
    } else if (IS("switch")) {
        wd_switch("slow", true);
    } else if (IS("ranges")) {
        wd_u128 token = wd_token_of(target, anchor_Trace);
        anchor_Trace some;
        PUSH(event->numbers, wd_read_range(target, anchor_Trace, steps, 1, 9, &some.steps));
        PUSH(event->numbers, token == wd_token_of(target, anchor_Trace));
        event->words = (Words){some.steps.items, some.steps.len};
        wd_write_range(target, anchor_Trace, steps, 0, 2, &(anchor_list_string){&WD_STR("new"), 1});
        PUSH(event->numbers, token == wd_token_of(target, anchor_Trace));
    } else if (IS("reflect")) {
        reflect(target, event);
    } else if (IS("random")) {
        wd_rng rng = wd_new_rng(), own = wd_rng_for_entity(&rng, other);
        PUSH(event->numbers, wd_rng_bits(&rng) >> 1);
        PUSH(event->numbers, wd_rng_below(&rng, 1000));
        PUSH(event->numbers, wd_rng_range(&rng, 0.1, 7.3) * (1 << 28), wd_rng_below(&own, 1000));
    } else if (IS("refused")) {
        wd_add(other, Tag, NULL);
        note_refusal(event);
        wd_has(target, anchor_Secret);
        note_refusal(event);
        wd_find_prefab("nothing");
        note_refusal(event);
        wd_add(target, Tag, NULL);
    } else if (IS("fail") || IS("crash") || IS("vetoed")) {
        wd_add(target, Tag, NULL);
        printf("about to %s\n", event->what.text);
        if (IS("crash")) wd_panic("the probe has crashed");
        if (IS("fail")) wd_add(target, Tag, NULL);
    } else {
        wd_fail("there is no act `%s`", event->what.text);
    }
    return WD_CONTINUE;
}
WD_HANDLER(act, Act, .queries = {&counters, &ranked});
