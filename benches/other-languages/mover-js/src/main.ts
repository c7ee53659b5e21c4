import { component, mut, query, system, t } from "wardian";

const Position = component("Position", { value: t.array(t.f32, 3) });
const Velocity = component("Velocity", { value: t.array(t.f32, 3) });

system("advance_all", { queries: { bodies: query(mut(Position), Velocity) } }, ({ dt }, { bodies }) => {
  bodies.forEach(({ value: position }, { value: velocity }) => {
    position[0] += velocity[0] * dt;
    position[1] += velocity[1] * dt;
    position[2] += velocity[2] * dt;
  });
});
