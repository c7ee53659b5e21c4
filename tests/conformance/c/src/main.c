// The probe in C. Each language has the same module, and `../scenarios` says what it must do.
#include <string.h>

#include "types.h"

WD_QUERY(bodies, WD_WRITE(Body), WD_WITHOUT(Tag));

static void fly(void) {
    WD_WALK(batch, bodies) {
        bool *is_seen = WD_COLUMN_MUT(batch, Body, is_seen);
        float *x = WD_COLUMN_MUT(batch, Body, at.x), *y = WD_COLUMN_MUT(batch, Body, at.y);
        const double *dx = WD_COLUMN(batch, Body, speed[0]), *dy = WD_COLUMN(batch, Body, speed[1]);
        for (size_t i = 0; i < batch.len; i++) {
            is_seen[i] = true;
            x[i] += dx[i] * wd_dt();
            y[i] += dy[i] * wd_dt();
        }
    }
}
WD_SYSTEM(fly, .queries = {&bodies}, .per_row = true);

WD_QUERY(all, WD_WRITE(Every), WD_OPTIONAL_WRITE(anchor_Kit));

static void churn(void) {
    WD_WALK(batch, all) {
        for (size_t i = 0; i < batch.len; i++) {
            Every every;
            wd_row(batch, i, Every, &every);
            char *text = memcpy(wd_alloc(every.text.len + 1), every.text.text, every.text.len);
            text[every.text.len] = '!';
            every.text = (wd_string){text, every.text.len + 1};
            every.signed_huge--;
            wd_set_row(batch, i, Every, &every);
            if (wd_present(batch, anchor_Kit)[i]) WD_COLUMN_MUT(batch, anchor_Kit, corners[1].y)[i]++;
        }
    }
}
WD_SYSTEM(churn, .queries = {&all}, .stage = "early", .if_any = true);

WD_QUERY(ranks, WD_STATE_OF(Rank));

static void watch(void) {
    States states = {0};
    WD_WALK(batch, ranks)
        for (size_t i = 0; i < batch.len; i++) PUSH(states, wd_states(batch, Rank)[i]);
    wd_set_field(WD_WORLD, Tally, states, &states);
}
WD_SYSTEM(watch, .queries = {&ranks}, .stage = "late");

WD_QUERY(added, WD_ADDED(Rank));
WD_QUERY(changed, WD_CHANGED(Rank));
WD_QUERY(removed, WD_REMOVED(Rank));
WD_QUERY(disabled, WD_DISABLED(Rank));
WD_QUERY(present, WD_WITH(Rank), WD_EVEN_DISABLED(Rank));

static void track(void) {
    uint8_t counts[] = {wd_count(added), wd_count(changed), wd_count(removed), wd_count(disabled), wd_count(present)};
    wd_set_field(WD_WORLD, Tally, counts, &(States){counts, sizeof counts});
}
WD_SYSTEM(track, .queries = {&added, &changed, &removed, &disabled, &present}, .stage = "late");

WD_GROUP(slow, .every = 2, .off = true);

static void stand_in(void) { wd_fail("a system that is replaced has run"); }
WD_SYSTEM(stand_in, .stage = "slow");

static void pulse(void) { wd_send(WD_WORLD, Beat, &(Beat){wd_tick() + 4 * wd_elapsed() + 400 * wd_dt()}); }
WD_SYSTEM(pulse, .replaces = "stand_in");

static void hear(wd_change change, const Rank *before, const Rank *after) {
    WD_EDIT(WD_WORLD, Tally, tally)
        PUSH(tally->heard, __builtin_ctz(change.kind), before ? before->value : -1, after ? after->value : -1);
}
WD_LISTENER(hear, Rank, .only = WD_CHANGE_ADDED | WD_CHANGE_CHANGED | WD_CHANGE_REMOVED);

static wd_flow beat(wd_target world, Beat *event) {
    WD_EDIT(world, Tally, tally) tally->beats += event->count;
    return WD_CONTINUE;
}
WD_HANDLER(beat, Beat);

static wd_flow echo(wd_target target, anchor_Echo *) {
    WD_EDIT(target, anchor_Counter, counter) counter->n += 100;
    return WD_CONTINUE;
}
WD_HANDLER(echo, anchor_Echo, .filter = WD_TERMS(WD_WITH(anchor_Counter), WD_WITHOUT(Tag)));

static wd_flow relay(wd_target target, anchor_Baton *baton) {
    if (!baton->route.len || strcmp(baton->route.items[0].text, "c")) return WD_CONTINUE;
    wd_log(WD_INFO, "baton in c");
    anchor_Baton rest = {{baton->route.items + 1, baton->route.len - 1}, baton->drops};
    WD_EDIT(target, anchor_Trace, trace) {
        PUSH(trace->steps, WD_STR("c"));
        if (rest.route.len)
            return wd_send_now(target, anchor_Baton, &rest).outcome == WD_CANCELLED ? WD_CANCEL : WD_COMPLETE;
    }
    return baton->drops ? WD_CANCEL : WD_COMPLETE;
}
WD_HANDLER(relay, anchor_Baton, .filter = WD_TERMS(WD_WITH(anchor_Trace)));

static wd_flow judge(wd_target, Act *act) { return strcmp(act->what.text, "vetoed") ? WD_CONTINUE : WD_CANCEL; }
WD_HANDLER(judge, Act, .after = "act");

static wd_flow guard(wd_target, Act *act) {
    if (!strcmp(act->what.text, "doubted")) wd_fail("the guard has doubts");
    return WD_CONTINUE;
}
WD_HANDLER(guard, Act, .priority = 1, .required = true);

static void to_cents(const OldPurse *old, Purse *new) { new->cents = old->coins * 100; }
WD_MIGRATION(to_cents, OldPurse, Purse);
