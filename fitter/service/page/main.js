// Shows the view that the address names, and takes files that are dropped anywhere.

import { get, rememberToken } from "./api.js";
import { compareView } from "./compare.js";
import { addFiles, dataView } from "./data.js";
import { field, form, h, problem, submit, unlinkMissingFields } from "./dom.js";
import { jobsView } from "./jobs.js";
import { libraryView } from "./library.js";
import { discardPlots } from "./plot.js";
import { setView } from "./set.js";

const VIEWS = {
  data: dataView,
  library: libraryView,
  sets: setView,
  compare: compareView,
  jobs: jobsView,
};
const main = document.querySelector("main");
let choices;

async function show() {
  if (location.hash.startsWith("#token=")) {
    rememberToken(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/data");
  }
  const address = location.hash;
  const [path, query] = address.slice(2).split("?");
  const [given, argument] = path.split("/");
  const name = Object.hasOwn(VIEWS, given) ? given : "data";
  let view;
  try {
    choices ??= await get("choices");
    document.querySelector("#store").textContent = choices.store;
    view = await VIEWS[name](choices, new URLSearchParams(query), argument);
  } catch (error) {
    view = error.status === 401 ? tokenView() : [h("h1", "This cannot be shown"), problem(error)];
  }
  if (address !== location.hash) return; // The user has moved on.
  discardPlots(main);
  main.replaceChildren(...view.filter(Boolean));
  if (name === "sets") unlinkMissingFields(main);
  document.title = `${main.querySelector("h1").textContent} · fitter`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function tokenView() {
  const enter = ({ token }) => {
    rememberToken(token ?? "");
    show();
  };
  return [
    h("h1", "This server needs its token"),
    h("p", "Whoever started the server has it: the token is at the end of the address it printed."),
    form(enter, h("div.fields", field("Token", "token", { type: "password" }), submit("Open"))),
  ];
}

const holdsFiles = (event) => event.dataTransfer?.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!holdsFiles(event) || event.target.type === "file") return;
  event.preventDefault();
  if (!choices) return;
  location.hash = "#/data";
  addFiles(choices, event.dataTransfer.files);
});
addEventListener("hashchange", show);
show();
