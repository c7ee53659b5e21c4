import { component, mut, query, system, t } from "wardian";

const Position = component("Position", { value: t.array(t.f32, 3) });
const Velocity = component("Velocity", { value: t.array(t.f32, 3) });

system("advance_all", { queries: { bodies: query(mut(Position), Velocity) } }, ({ dt }, { bodies }) => {
  bodies.batches((count, position, velocity) => {
    for (let axis = 0; axis < 3; axis++) {
      const [positions, velocities] = [position.value[axis], velocity.value[axis]];
      for (let row = 0; row < count; row++) positions[row] += velocities[row] * dt;
    }
  });
});
