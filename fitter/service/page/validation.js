// Driving and stopping on a set.

import { Activity } from "./api.js";
import * as dom from "./dom.js";
import { discardPlots, drawSheet } from "./plot.js";

const { field, fill, h, number } = dom;

export function validationSection(choices, set, onvalidated) {
  if (!set.nominal_traction) return null; // A lateral tyre cannot drive.
  const activity = new Activity();
  const outcome = h("div", set.validation && result(set.validation));
  const validate = async ({ vehicle_upload, measured, ...request }) => {
    const job = await activity.run(async () => {
      for (const [name, file] of Object.entries({ vehicle_upload, measured })) {
        if (file) request[name] = (await activity.upload(file, choices.limits.upload_bytes)).id;
      }
      return activity.job("validate", { set: set.reference, ...request });
    });
    if (!job) return;
    onvalidated(job.result);
    const { plots } = job.result;
    const picture = h("div.run");
    const runs = dom.tabs(Object.keys(plots), (name) => drawSheet(picture, plots[name]));
    discardPlots(outcome);
    fill(outcome, result(job.result), dom.more("The runs over time", runs, picture));
  };
  const vehicles = [["", "sedan, scaled to the tyre's load"], ...choices.vehicles];
  const fields = h(
    "div.fields",
    dom.choice("Vehicle", "vehicle", vehicles),
    field("Stop from", "speed", { placeholder: "100 km/h" }),
    dom.submit("Validate"),
  );
  const own = h(
    "div.fields",
    field("Vehicle file (TOML)", "vehicle_upload", { type: "file" }),
    field("Measured run: time, speed and any pedals", "measured", { type: "file" }),
  );
  return dom.section(
    "Validation",
    h("p.muted", "A launch, an ABS stop and a locked stop, on the set and on its raw data."),
    dom.form(
      validate,
      fields,
      activity.element,
      dom.more("Your own vehicle, or a measured run", own),
    ),
    outcome,
  );
}

function result({ verdict, vehicle, reasons, notes, trials, measured }) {
  const share = (value) => `${Math.round(100 * value)} % of the time`;
  return [
    h("h3", `On ${vehicle} `, dom.badge(verdict)),
    dom.list("reasons", reasons),
    dom.table(
      [
        "Run",
        "Figure",
        "Set",
        "95 % interval",
        "On the data",
        "Difference",
        "Outside its slips",
        "Outside its loads",
      ],
      trials.map((trial) => [
        dom.capital(trial.name),
        `${trial.quantity} [${trial.unit}]`,
        h("strong", number(trial.value)),
        dom.interval(trial.low, trial.high) || "–",
        number(trial.table_value),
        dom.percent(trial.difference),
        share(trial.outside_slips_share),
        share(trial.outside_loads_share),
      ]),
      "llrrrrrr",
    ),
    measured &&
      dom.table(
        ["Measured run", "Measured", "Simulated"],
        [
          ["Distance [m]", number(measured.distance), number(measured.simulated_distance)],
          ["Top speed [m/s]", number(measured.top_speed), number(measured.simulated_top_speed)],
          ["RMS speed error [m/s]", "", number(measured.speed_rmse, 2)],
        ],
        "lrr",
      ),
    dom.list("notes", notes),
  ];
}
