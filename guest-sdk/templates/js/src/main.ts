import { component, event, field, handler, mut, query, system, t } from "wardian";

const Oil = component("Oil", { seconds: field(t.f32, { default: 60 }) }, { doc: "How much light a lamp has left." });

const Refill = event("Refill", { seconds: t.f32 }, { doc: "Adds oil to its target." });

system("burn", { queries: { lamps: query(mut(Oil)) } }, (cx, { lamps }) => {
  lamps.forEach((oil) => {
    oil.seconds = Math.max(oil.seconds - cx.dt, 0);
  });
});

handler("refill", Refill, { with: [Oil] }, (cx, { target, event }) => {
  cx.edit(target, Oil, (oil) => {
    oil.seconds += event.seconds;
  });
});
