// Talks to the server, and shows work while it is under way.

import { button, fill, h, problem } from "./dom.js";

const UNREACHABLE = "The server cannot be reached. Check that fitter serve is still running.";

export function rememberToken(token) {
  localStorage.setItem("token", token.replace(/[^!-~]/g, ""));
}

function credentials() {
  const token = localStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

function refusal(status, body) {
  const message = body?.detail ?? `The server failed (status ${status}). Its log has the details.`;
  return Object.assign(new Error(message), { status });
}

async function request(method, path, body) {
  const headers = { ...credentials(), "Content-Type": "application/json" };
  const reply = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(
    () => Promise.reject(new Error(UNREACHABLE)),
  );
  if (!reply.ok) throw refusal(reply.status, await reply.json().catch(() => null));
  return reply;
}

export async function send(method, path, body) {
  const reply = await request(method, path, body);
  return reply.status === 204 ? null : reply.json();
}

export const get = (path, query) =>
  send("GET", query ? `${path}?${new URLSearchParams(query)}` : path);

export async function download(job) {
  const file = await (await request("GET", `jobs/${job.id}/file`)).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: job.result.file_name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

class Cancelled extends Error {}

/** A line that shows progress with a Cancel button, and afterwards any error. */
export class Activity {
  #text = h("span", { role: "status" });
  #bar = h("progress", { ariaLabel: "Progress" });
  #cancel = () => {};
  element = h("div.activity");
  error = null;

  /** Returns what `work` returns, or undefined if it fails or is cancelled. */
  async run(work) {
    this.error = null;
    this.#show("Working", null);
    fill(
      this.element,
      this.#bar,
      this.#text,
      button("Cancel", () => this.cancel()),
    );
    try {
      const result = await work(this);
      fill(this.element);
      return result;
    } catch (error) {
      this.error = error instanceof Cancelled ? null : error;
      fill(this.element, this.error ? problem(error) : h("span.muted", "Cancelled."));
    } finally {
      this.#cancel = () => {};
    }
  }

  cancel() {
    this.#cancel();
  }

  /** Starts a job, and returns it once it is done. */
  async job(kind, body) {
    let wanted = true;
    this.#cancel = () => (wanted = false);
    let job = await send("POST", kind, body);
    this.#cancel = () => send("POST", `jobs/${job.id}/cancel`).catch(() => {});
    if (!wanted) await this.#cancel();
    while (!job.ended) {
      this.#show(job.progress ?? (job.state === "queued" ? "Waiting for a worker" : "Working"));
      job = await get(`jobs/${job.id}`, { wait: 0.4 });
    }
    if (job.state === "done") return job;
    throw job.state === "cancelled" ? new Cancelled() : new Error(job.error);
  }

  /** Sends a file, and returns its upload. Only XMLHttpRequest reports progress. */
  upload(file, limit) {
    if (file.size > limit) throw new Error(`It is over this server's limit of ${limit / 1e6} MB.`);
    return new Promise((resolve, reject) => {
      const transfer = new XMLHttpRequest();
      transfer.open("POST", `api/uploads?${new URLSearchParams({ name: file.name })}`);
      const headers = { ...credentials(), "Content-Type": "application/octet-stream" };
      for (const header of Object.entries(headers)) transfer.setRequestHeader(...header);
      transfer.responseType = "json";
      transfer.upload.onprogress = (event) => this.#show("Sending", event.loaded / event.total);
      transfer.onload = () =>
        transfer.status === 201
          ? resolve(transfer.response)
          : reject(refusal(transfer.status, transfer.response));
      transfer.onerror = () =>
        reject(
          new Error(
            `It could not be sent. If it is a folder, drop the files in it. Else check that fitter serve is still running.`,
          ),
        );
      transfer.onabort = () => reject(new Cancelled());
      this.#cancel = () => transfer.abort();
      transfer.send(file);
    });
  }

  #show(text, share) {
    if (this.#text.textContent !== text) this.#text.textContent = text;
    if (share) this.#bar.value = share;
    else this.#bar.removeAttribute("value");
  }
}
