#include <wardian.h>

WD_ARRAY(Vector, float, 3);
WD_COMPONENT(Position, (), (Vector, value));
WD_COMPONENT(Velocity, (), (Vector, value));

WD_QUERY(bodies, WD_WRITE(Position), WD_READ(Velocity));

static void advance_all(void) {
    float dt = wd_dt();
    WD_WALK(batch, bodies) {
        for (int axis = 0; axis < 3; axis++) {
            float *position = WD_COLUMN_MUT(batch, Position, value[axis]);
            const float *velocity = WD_COLUMN(batch, Velocity, value[axis]);
            for (size_t i = 0; i < batch.len; i++) position[i] += velocity[i] * dt;
        }
    }
}
WD_SYSTEM(advance_all, .queries = {&bodies});
