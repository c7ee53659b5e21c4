#include <math.h>
#include <wardian.h>

WD_COMPONENT(Oil, (.doc = "How much light a lamp has left.", .defaults = &(Oil){.seconds = 60}),
    (float, seconds));

WD_EVENT(Refill, (.doc = "Adds oil to its target."),
    (float, seconds));

WD_QUERY(lamps, WD_WRITE(Oil));

static void burn(void) {
    float dt = wd_dt();
    WD_WALK(batch, lamps) {
        float *seconds = WD_COLUMN_MUT(batch, Oil, seconds);
        for (size_t i = 0; i < batch.len; i++) seconds[i] = fmaxf(seconds[i] - dt, 0);
    }
}
WD_SYSTEM(burn, .queries = {&lamps});

static wd_flow refill(wd_target lamp, Refill *event) {
    WD_EDIT(lamp, Oil, oil) oil->seconds += event->seconds;
    return WD_CONTINUE;
}
WD_HANDLER(refill, Refill, .filter = WD_TERMS(WD_WITH(Oil)));
