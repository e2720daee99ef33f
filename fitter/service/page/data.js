// The first view: files in, a stored set out.

import { Activity } from "./api.js";
import { choice, field, fill, form, h, more, submit } from "./dom.js";
import { DataFile } from "./file.js";
import { fitFields, modelOptions, pairs } from "./options.js";
import { discardPlots, loadPlotly } from "./plot.js";

const cards = h("div");
const prompt = h("strong");
const fitButton = submit("Fit");
const activity = new Activity();
let files = [];
let fitted = false; // Then the next file is another tyre, and must not join these unnoticed.
let modelPicked = false;
let fitForm;

export function dataView(choices) {
  if (!fitForm) {
    fitForm = buildForm(choices);
    const saved = JSON.parse(sessionStorage.getItem("files")) ?? { files: [] };
    for (const { name, request } of saved.files) add(choices, name).open(request);
    fitted = saved.fitted;
  }
  const picker = h("input", { type: "file", multiple: true, className: "unseen" });
  picker.onchange = () => {
    addFiles(choices, picker.files);
    picker.value = "";
  };
  refresh();
  fill(
    cards,
    files.map((file) => file.element),
  );
  for (const file of files) file.redraw();
  const formats = "CSV and other text, Excel, MATLAB, Parquet or TYDEX. A .tir file is imported.";
  return [
    h("h1", "Fit data"),
    h("label.drop", picker, prompt, h("span.muted", formats)),
    cards,
    fitForm,
  ];
}

export function addFiles(choices, dropped) {
  if (!fitForm) dataView(choices);
  loadPlotly().catch(() => {}); // While the file is being read. A plot reports any failure.
  if (fitted && dropped.length) {
    files.forEach(remove);
    fitForm.reset();
    fitted = modelPicked = false;
  }
  for (const file of [...dropped]) {
    const card = add(choices, file.name);
    if (/\.(tir|json)$/i.test(file.name)) {
      card.import(file).then((set) => {
        if (!set) return;
        remove(card);
        location.hash = `#/sets/${set.id}`;
      });
    } else card.send(file);
  }
  refresh();
}

function add(choices, name) {
  const card = new DataFile(choices, name, { onchange: refresh, onremove: remove });
  files.push(card);
  cards.append(card.element);
  return card;
}

function remove(card) {
  // The keyboard would otherwise start again from the top of the page.
  if (card.element.contains(document.activeElement)) document.querySelector(".drop input").focus();
  files = files.filter((file) => file !== card);
  discardPlots(card.element);
  card.element.remove();
  refresh();
}

function refresh() {
  if (activity.error) fill(activity.element); // It was about the files as they were.
  const next = fitted ? "Drop the files of another tyre" : "Drop more files of this tyre";
  prompt.textContent = `${files.length ? next : "Drop measurements here"}, or choose them`;
  fitButton.textContent = files.length > 1 ? `Fit ${files.length} files as one tyre` : "Fit";
  const { model } = fitForm.elements;
  const corners = files.some((file) => file.found?.sweeps.some((sweep) => sweep.swept === "alpha"));
  if (!modelPicked) model.value = corners ? "mf61" : "auto"; // Only a whole tyre takes cornering.
  fitForm.hidden = !files.length;
  fitForm.elements.name.placeholder = files[0]?.name.replace(/\.[^.]*$/, "") ?? "";
  const kept = files.filter((file) => file.upload).map(({ name, request }) => ({ name, request }));
  sessionStorage.setItem("files", JSON.stringify({ files: kept, fitted }));
}

function buildForm(choices) {
  const fit = async ({ name, tags, fix, ...options }) => {
    const job = await activity.run(async () => {
      await Promise.all(files.map((file) => file.settled));
      options.model = element.elements.model.value; // Reading may have changed it.
      const unread = files.find((file) => !file.found);
      if (unread)
        throw new Error(`${unread.name} has not been read. Correct it above, or remove it.`);
      if (fix) options.fix = pairs(fix);
      const request = {
        files: files.map((file) => file.request),
        name,
        tags: tags && [tags],
        options,
      };
      return activity.job("fit", request);
    });
    if (!job) return;
    fitted = true;
    refresh();
    if (fitForm.isConnected) location.hash = `#/sets/${job.result.id}`;
  };
  const element = form(
    fit,
    h(
      "div.fields",
      field("Name", "name"),
      choice("Model", "model", modelOptions(choices), "auto"),
      field("Tags", "tags", { placeholder: "comma, separated" }),
      fitButton,
    ),
    activity.element,
    more(
      "What you already know, and how to fit",
      h(
        "div.fields",
        field("Fixed coefficients", "fix", { placeholder: "e.g. C=1.6, E=0" }),
        fitFields(choices, {}),
      ),
    ),
  );
  element.className = "card fit";
  element.elements.model.onchange = () => (modelPicked = true);
  return element;
}
