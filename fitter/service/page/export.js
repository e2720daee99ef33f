// Downloading a set for another simulator, or its report.

import { Activity, download } from "./api.js";
import * as dom from "./dom.js";
import { pairs } from "./options.js";

const { field, fill, h } = dom;

// The label and the input's properties, for each option that a format may take.
const OPTIONS = {
  radius: ["Unloaded radius", { placeholder: "e.g. 316 mm" }],
  loads: ["Loads to hold for", { placeholder: "e.g. 1 kN, 8 kN" }],
  slips: ["Slips to hold for", { placeholder: "-1, 1" }],
  pressure: ["Pressure (MF 6.1 sets)", { placeholder: "the set's own" }],
  properties: ["Properties", { placeholder: "e.g. WIDTH=225 mm" }],
  side: ["Side", { placeholder: "e.g. right" }],
  parameterisation: ["Parameterisation", { placeholder: "e.g. constant" }],
  k_nom: ["Slip of nominal traction", { placeholder: "the peak's" }],
  load: ["Load to match", { placeholder: "the nominal one" }],
  road_friction: ["Terrain friction", { placeholder: "0.8" }],
  points: ["Number of slips", { placeholder: "201" }],
  camber: ["Camber", { placeholder: "0 deg" }],
  base: ["Put it into this .tir file", { type: "file" }],
  refit: ["Keep the coefficients, with no refit", { type: "checkbox" }],
  source_only: ["Source only", { type: "checkbox" }],
  with_data: ["With the measurements", { type: "checkbox" }],
};

export function exportSection(choices, set) {
  const [activity, extras, outcome] = [new Activity(), h("div.fields"), h("div")];
  const save = (start) =>
    activity.run(async () => {
      fill(outcome);
      const job = await start();
      await download(job);
      const { file_name: name, accuracy, notes } = job.result;
      fill(
        outcome,
        h("p", { role: "status" }, "Downloaded ", h("strong", name), "."),
        dom.list("reasons", accuracy),
        dom.list("notes", notes),
      );
    });
  const exportSet = ({ format, ...options }) =>
    save(async () => {
      for (const span of ["loads", "slips"]) options[span] &&= options[span].split(/[,:]| to /);
      options.properties &&= pairs(options.properties);
      options.refit &&= false;
      options.base &&= (await activity.upload(options.base, choices.limits.upload_bytes)).id;
      return activity.job("export", { set: set.reference, format, options });
    });
  const report = () => save(() => activity.job("report", { set: set.reference }));

  const formats = Object.entries(choices.formats).map(([name, { description }]) => [
    name,
    description,
  ]);
  const format = dom.choice("Format", "format", formats);
  const showOptions = () => {
    const taken = choices.formats[format.control.value].options;
    const own = Object.entries(OPTIONS).filter(([name]) => taken.includes(name));
    fill(
      extras,
      own.map(([name, [label, properties]]) => field(label, name, properties)),
    );
    details.hidden = !own.length;
  };
  const details = dom.more("Options of this format", extras);
  format.onchange = showOptions;
  showOptions();
  const fields = h("div.fields", format, dom.submit("Download"), dom.button("HTML report", report));
  return dom.section("Export", dom.form(exportSet, fields, activity.element, details), outcome);
}
