// The fit options, which a first fit and a refit share.

import { choice, field } from "./dom.js";

export const modelOptions = ({ models }) => [
  ["auto", "auto: longitudinal, chosen by the data"],
  ...Object.entries(models).map(([name, model]) => [name, `${name}: ${model.description}`]),
];

/** Writes a recorded value or range as a user would type it. */
const typed = (value) => [...new Set([value ?? ""].flat())].map((end) => end ?? "").join(":");

export function fitFields(choices, options) {
  const text = (label, name, placeholder) =>
    field(label, name, { placeholder, value: typed(options[name]) });
  const tick = (label, name) =>
    field(label, name, { type: "checkbox", checked: options[name] ?? false });
  return [
    text("Nominal load", "fz_nom", "the median"),
    text("Peak friction", "peak_friction", "e.g. 1.0:1.2"),
    text("Slip at the peak", "peak_slip", "e.g. 0.08:0.15"),
    text("Slip stiffness per load", "slip_stiffness", "e.g. 20"),
    text("Locked friction", "locked_friction", "e.g. 0.75"),
    field("Start from set", "start", {
      placeholder: options.start ? "as before" : "id, name or preset",
    }),
    choice("Loss", "loss", choices.losses, options.loss),
    tick("Keep warm-up sweeps", "keep_warm_up"),
    tick("No lag correction", "no_lag"),
  ];
}

/** Reads "A=1, B=2". */
export function pairs(text) {
  const split = (part) => [0, 1].map((side) => (part.split("=")[side] ?? "").trim());
  return Object.fromEntries(text.split(",").map(split));
}
