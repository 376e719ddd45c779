// The server's running jobs, in the header of every page, and how those ended that the user has walked away from.

import { Api, isRunning, jobEvents } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { note } from "../lib/states.js";
import { button } from "./fields.js";

const BUSY_MS = 1000; // also how long a job runs before it shows, so that quick ones do not flicker
const IDLE_MS = 5000; // other tabs and other people start jobs too

const api = new Api(new AbortController().signal);
const running = new Map(); // by id: the row, which is kept so that its button keeps the focus
const endings = new Set(); // rows
const [opener, panel] = ["jobs-opener", "jobs"].map((id) => document.getElementById(id));
let timer;

export async function watchJobs() {
  clearTimeout(timer);
  const { jobs } = document.hidden ? { jobs: [] } : await api.get("/jobs").catch(() => ({ jobs: [] }));
  const unfinished = new Map(jobs.filter(isRunning).map((job) => [job.id, job]));
  for (const [id, row] of running) {
    if (unfinished.has(id)) continue;
    row.node.remove();
    running.delete(id);
    jobEvents.dispatchEvent(new Event("gone"));
  }
  for (const [id, job] of unfinished) {
    if (!running.has(id)) running.set(id, runningRow(job));
    running.get(id).update(job);
  }
  summarise();
  watchIn(unfinished.size ? BUSY_MS : IDLE_MS);
}

function watchIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(watchJobs, milliseconds);
}

const titleOf = (job) => job.title || job.kind;

function runningRow(job) {
  const title = titleOf(job);
  const [step, bar] = [h("small", { class: "clip" }), h("progress", { "aria-label": title })];
  const stop = () => api.cancel(job).then(update, () => {}); // the next look at the jobs shows what became of it
  const cancel = button("Cancel", stop, { "aria-label": `Cancel: ${title}` });
  const node = h("li", {}, h("div", {}, h("b", { class: "clip" }, title), step, bar), cancel);
  function update({ state, stopping, cancellable, progress }) {
    const last = progress.at(-1);
    fill(step, stopping ? "Stopping. It will save nothing." : state === "queued" ? "Waiting" : last?.description);
    bar.hidden = !last?.total;
    if (last?.total) bar.value = last.done / last.total;
    cancel.disabled = !cancellable;
  }
  panel.append(node);
  return { node, title, update };
}

async function reportEnding({ job: left, cancelled, address }) {
  const job = await api.finished(left).catch((error) => ({ state: "failed", error: { error: error.message } }));
  watchJobs();
  jobEvents.dispatchEvent(new Event("gone"));
  if (job.state === "cancelled") return;
  const outcome = job.error?.error ?? (cancelled ? "It was saved before it could be cancelled." : "Finished.");
  const warnings = (job.messages ?? []).filter(({ level }) => level === "warning").map(({ text }) => note(text));
  function dismiss() {
    endings.delete(row);
    row.remove();
    summarise();
  }
  const row = h(
    "li",
    {},
    h("div", { role: "status" }, h("b", { class: "clip" }, titleOf(left)), h("small", {}, outcome), warnings),
    job.state === "done" && address && h("a", { class: "button", href: address(job.result), onclick: dismiss }, "Open"),
    button("×", dismiss, { class: "close", "aria-label": `Dismiss: ${titleOf(left)}` }),
  );
  endings.add(row);
  panel.prepend(row);
  summarise();
  panel.togglePopover(true);
}

function summarise() {
  const [first] = running.values();
  const text = running.size > 1 ? count(running.size, "job") : (first?.title ?? `${count(endings.size, "job")} ended`);
  fill(opener, first && h("i", { class: "spinner" }), h("span", { class: "clip" }, text));
  opener.hidden = !running.size && !endings.size;
  if (opener.hidden) panel.togglePopover(false);
}

jobEvents.addEventListener("started", () => running.size || watchIn(BUSY_MS));
jobEvents.addEventListener("ended", ({ detail: job }) => running.has(job.id) && watchJobs());
jobEvents.addEventListener("left", ({ detail }) => reportEnding(detail));
