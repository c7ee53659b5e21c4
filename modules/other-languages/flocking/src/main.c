// Each bird steers toward the middle of those that it sees, flies as they do, and keeps its distance.
#include <math.h>
#include <stdlib.h>
#include <wardian.h>

#include "deps/motion.h"
#include "deps/weather.h"

// In metres.
#define SIGHT 4.0f
#define ELBOW_ROOM 0.8f

WD_COMPONENT(Flocker, (.doc = "Flies with others.", .attributes = "public=write", .defaults = &(Flocker){.speed = 5}),
    (float, speed, .doc = "In metres per second."),
    (uint32_t, company, .doc = "How many others it sees."));

typedef struct {
    float x, y, dx, dy;
} bird;

static int by_x(const void *a, const void *b) {
    const bird *first = a, *second = b;
    return (first->x > second->x) - (first->x < second->x);
}

// The first of the sorted birds that is not too far west to be seen from `x`.
static size_t first_in_sight(const bird *birds, size_t count, float x) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (birds[middle].x < x - SIGHT) low = middle + 1;
        else count = middle;
    }
    return low;
}

// Adds to the pull on one bird, and returns how many others it sees.
static uint32_t look_around(bird self, const bird *birds, size_t count, float *pull_x, float *pull_y) {
    bird sum = {0};
    uint32_t seen = 0;
    for (size_t i = first_in_sight(birds, count, self.x); i < count && birds[i].x <= self.x + SIGHT; i++) {
        float x = birds[i].x - self.x, y = birds[i].y - self.y, squared = x * x + y * y;
        if (squared == 0 || squared > SIGHT * SIGHT) continue;
        sum = (bird){sum.x + x, sum.y + y, sum.dx + birds[i].dx - self.dx, sum.dy + birds[i].dy - self.dy};
        seen++;
        if (squared < ELBOW_ROOM * ELBOW_ROOM) {
            *pull_x -= 4 * x / squared;
            *pull_y -= 4 * y / squared;
        }
    }
    if (seen) {
        *pull_x += (sum.x + 2 * sum.dx) / seen;
        *pull_y += (sum.y + 2 * sum.dy) / seen;
    }
    return seen;
}

WD_QUERY(sighted, WD_READ(motion_Position), WD_READ(motion_Velocity), WD_WITH(Flocker));
WD_QUERY(steered, WD_READ(motion_Position), WD_WRITE(motion_Velocity), WD_WRITE(Flocker));

static void flock(void) {
    size_t count = 0;
    bird *birds = wd_alloc(wd_count(sighted) * sizeof *birds);
    WD_WALK(batch, sighted) {
        const float *x = WD_COLUMN(batch, motion_Position, x), *y = WD_COLUMN(batch, motion_Position, y);
        const float *dx = WD_COLUMN(batch, motion_Velocity, x), *dy = WD_COLUMN(batch, motion_Velocity, y);
        for (size_t i = 0; i < batch.len; i++) birds[count++] = (bird){x[i], y[i], dx[i], dy[i]};
    }
    qsort(birds, count, sizeof *birds, by_x);

    weather_Sky sky;
    wd_get(WD_WORLD, weather_Sky, &sky);
    WD_WALK(batch, steered) {
        const float *x = WD_COLUMN(batch, motion_Position, x), *y = WD_COLUMN(batch, motion_Position, y);
        float *dx = WD_COLUMN_MUT(batch, motion_Velocity, x), *dy = WD_COLUMN_MUT(batch, motion_Velocity, y);
        const float *speed = WD_COLUMN(batch, Flocker, speed);
        uint32_t *company = WD_COLUMN_MUT(batch, Flocker, company);
        for (size_t i = 0; i < batch.len; i++) {
            float pull_x = sky.wind.x, pull_y = sky.wind.y;
            company[i] = look_around((bird){x[i], y[i], dx[i], dy[i]}, birds, count, &pull_x, &pull_y);
            float new_x = dx[i] + pull_x * wd_dt(), new_y = dy[i] + pull_y * wd_dt();
            float scale = speed[i] / fmaxf(sqrtf(new_x * new_x + new_y * new_y), 1e-6f);
            dx[i] = new_x * scale;
            dy[i] = new_y * scale;
        }
    }
}
WD_SYSTEM(flock, .stage = "early", .queries = {&sighted, &steered}, .if_any = true);
