// Everyone's recent jobs, kept up to date while they are on the screen.

import { download, get, send } from "./api.js";
import * as dom from "./dom.js";

const { button, fill, h } = dom;
const LOOKS = { done: "good", failed: "poor", running: "caution", storing: "caution" };
const BECOME_SETS = ["fit", "refit", "import"];
const BECOME_FILES = ["export", "report"];

export async function jobsView() {
  const [content, trouble] = [h("div"), h("div")];
  const report = (error) => fill(trouble, dom.problem(error));
  let shown;
  const refresh = async () => {
    const jobs = (await get("jobs")).filter((job) => job.kind !== "columns" || !job.ended);
    if (shown === (shown = JSON.stringify(jobs))) return;
    const focused = content.contains(document.activeElement) && document.activeElement.name;
    const headings = ["Job", "Of", "State", "Detail", "Sent", "Took", h("span.unseen", "Action")];
    const rows = jobs.map((job) => row(job, refresh, report));
    fill(
      content,
      jobs.length ? dom.table(headings, rows, "lllllr") : h("p.empty", "There are no jobs yet."),
    );
    if (focused) content.querySelector(`[name="${focused}"]`)?.focus();
  };
  await refresh();
  const timer = setInterval(() => {
    if (content.isConnected) refresh().then(() => fill(trouble), report);
    else clearInterval(timer);
  }, 1000);
  return [h("h1", "Jobs"), h("section.card", trouble, content)];
}

function row(job, refresh, report) {
  const action = (text, work) => button(text, () => work().catch(report), { name: job.id });
  const whole = () => get(`jobs/${job.id}`);
  const open = async () => (location.hash = `#/sets/${(await whole()).result.id}`);
  const done = job.state === "done";
  return [
    dom.capital(job.kind),
    job.subject,
    h(`span.badge.${LOOKS[job.state] ?? "none"}`, job.state),
    job.error ?? job.progress,
    h("span.nowrap", dom.moment(job.created)),
    job.started &&
      job.ended &&
      `${((new Date(job.ended) - new Date(job.started)) / 1000).toFixed(2)} s`,
    [
      !job.ended && action("Cancel", () => send("POST", `jobs/${job.id}/cancel`).then(refresh)),
      done && BECOME_SETS.includes(job.kind) && action("Open", open),
      done && BECOME_FILES.includes(job.kind) && action("Download", () => whole().then(download)),
    ],
  ];
}
