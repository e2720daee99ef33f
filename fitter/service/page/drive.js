// Putting sets on a vehicle.

import { h } from "./dom.js";
import { drawCard, drawResult, jobForm, tabbedSection } from "./result.js";

const SEDAN = { name: "vehicle", unset: "sedan" };
const SCALED_SEDAN = { name: "vehicle", unset: "sedan, scaled to the load" };
const SUITED = { name: "vehicle", unset: "one that suits the loads" };
const CONDITIONS = ["load", "camber", "pressure"];
const STOP_FROM = { name: "speed", placeholder: "100" };

const introduced = (text, form) => h("div", h("p.muted", text), form);

/** With a `condition`, that is what it runs at, and it has no fields for another. */
const handlingForm = (sets, condition) =>
  introduced(
    "Understeer, the limit, the g-g diagram, and the times on a skidpad and over 75 m." +
      (condition?.camber ? " A wheel's camber has the opposite sign to its tyre's above." : ""),
    jobForm({
      kind: "handling",
      action: sets.length > 1 ? "Compare handling" : "Study handling",
      first: [condition ? SCALED_SEDAN : SUITED, { name: "speed", placeholder: "80" }],
      without: condition && CONDITIONS,
      request: { sets, ...condition },
      // As in the stops, a vehicle that is chosen has its own weight.
      shape: (options) =>
        condition && (options.vehicle || options.vehicle_upload)
          ? { ...options, load: null }
          : options,
    }),
  );

/** For one set. `onvalidated` gets each new validation. */
export function vehicleSection(set, onvalidated) {
  const request = { set: set.reference };
  const validate = jobForm({
    kind: "validate",
    action: "Validate",
    first: [SUITED, STOP_FROM],
    request,
    before: set.validation && drawCard(set.validation.card),
    ondone(result, show) {
      onvalidated(result);
      show(drawResult(result));
    },
  });
  const first = [
    SEDAN,
    { name: "run", unset: "brake" },
    { name: "speed", placeholder: "the run's" },
  ];
  return tabbedSection("In a vehicle", {
    validation: introduced("Standard runs, on the set and on its own data.", validate),
    handling: handlingForm([set.reference]),
    simulation: introduced(
      "One run, with its figures and its course over time.",
      jobForm({ kind: "simulate", action: "Simulate", first, request }),
    ),
    "ABS tuning": introduced(
      "The brake settings that stop shortest without locking a wheel.",
      jobForm({ kind: "tune-abs", action: "Tune", first, request }),
    ),
  });
}

/** For several sets, at the condition of their comparison. Those `braking` have an Fx. */
export function driveSection(sets, braking, { load, camber, pressure }) {
  const stops = jobForm({
    kind: "compare-stops",
    route: "compare",
    action: "Compare stops",
    first: [SCALED_SEDAN, STOP_FROM],
    without: CONDITIONS,
    request: { sets: braking, speed: "100 km/h", load, camber, pressure },
  });
  return tabbedSection("In a vehicle", {
    stops: braking.length > 1 && stops,
    // A tyre's camber is positive where its wheel's is negative, with the top leaning inwards.
    handling: handlingForm(sets, { load, pressure, camber: camber && -camber }),
  });
}
