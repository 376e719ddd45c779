// Requests and jobs. An Api belongs to one part of a page, and its requests end when that part goes.

import { toQuery } from "./route.js";

const BUSY_TRIES = 12;
const RETRY_MS = 1000;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The reason to abort with when the user has dismissed the work, and not just walked away from it. */
export const DISCARDED = new DOMException("Discarded", "AbortError");

/**
 * Tells of this tab's jobs: "started", "ended", and "left" for one that saves and has lost its page. "gone" says that
 * a job which the header followed is over, whoever started it.
 */
export const jobEvents = new EventTarget();
const announce = (type, detail) => jobEvents.dispatchEvent(new CustomEvent(type, { detail }));

export const isRunning = (job) => job.state === "queued" || job.state === "running";

class ApiError extends Error {
  constructor({ error, kind }) {
    super(error);
    this.kind = kind;
  }
}

export class Api {
  /** All that the server has warned of, in answers and jobs. */
  warnings = new Set();

  constructor(signal, onprogress = () => {}) {
    Object.assign(this, { signal, onprogress });
  }

  within(signal, onprogress) {
    return new Api(AbortSignal.any([this.signal, signal]), onprogress);
  }

  get(path, query = {}) {
    return this.#send(path + toQuery(query));
  }

  post(path, body) {
    return this.#send(path, json(body));
  }

  /** The Response of a route that gives a file. With a `body` it is a POST. */
  file(path, body) {
    return this.#fetch(path, body && json(body));
  }

  async upload(path, query, file, field = "file") {
    // A browser refuses to read a file that has changed since it was chosen, which would look like an outage.
    const bytes = await file.arrayBuffer().catch(() => {
      throw new ApiError({ error: `“${file.name}” has changed since you chose it. Choose it again.`, kind: "Changed" });
    });
    const body = new FormData();
    body.append(field, new File([bytes], file.name));
    return this.#send(path + toQuery(query), { method: "POST", body });
  }

  /**
   * The result of a job. Closing its dialog cancels it. So does leaving the page, unless it `saves` something:
   * then the header follows it, and links to `address(result)` when it is done.
   */
  async job(path, body, { saves = false, address } = {}) {
    let job = await this.#start(path, body);
    announce("started", job);
    try {
      job = await this.finished(job);
    } catch (error) {
      const cancelled = this.signal.aborted && (!saves || this.signal.reason === DISCARDED);
      if (cancelled) this.cancel(job).catch(() => {});
      if (saves && this.signal.aborted) announce("left", { job, cancelled, address });
      throw error;
    }
    announce("ended", job);
    this.#hear(job.messages);
    if (job.state === "cancelled") throw new ApiError({ error: "Cancelled. Nothing was saved.", kind: "Cancelled" });
    if (job.state === "failed") throw new ApiError(job.error);
    return job.result;
  }

  /** A job goes on through an outage, so this waits for the server to come back and say how it ended. */
  async finished(job) {
    while (isRunning(job)) {
      try {
        job = await this.get(`/jobs/${job.id}`, { wait: 0.7 });
        this.onprogress(job);
      } catch (error) {
        if (this.signal.aborted || error.status <= 500) throw error;
        this.onprogress({ progress: [{ description: "The server does not answer. Waiting for it" }] });
        await pause(RETRY_MS);
      }
    }
    return job;
  }

  cancel(job) {
    return this.#send(`/jobs/${job.id}`, { method: "DELETE", signal: null });
  }

  #hear(messages) {
    for (const { level, text } of messages) if (level === "warning") this.warnings.add(text);
  }

  async #start(path, body) {
    for (let tries = 1; ; tries++) {
      this.signal.throwIfAborted();
      try {
        // Never aborted, because cancelling the job takes its id.
        return await this.#send(path, { ...json(body), signal: null });
      } catch (error) {
        if (error.status !== 429 || tries === BUSY_TRIES) throw error;
        this.onprogress({ state: "queued", progress: [] });
        await pause(500 * tries);
      }
    }
  }

  async #send(path, options) {
    return (await this.#fetch(path, options)).json();
  }

  async #fetch(path, options) {
    const response = await fetch(`/v1${path}`, { signal: this.signal, ...options }).catch(() => {
      throw new ApiError({ error: "The server does not answer. Check that it is still running." });
    });
    if (response.status === 401) location.assign(`/login${toQuery({ next: `/${location.hash}` })}`);
    this.#hear(JSON.parse(response.headers.get("embedstore-messages") ?? "[]"));
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
    throw Object.assign(new ApiError(problem), { status: response.status });
  }
}

function json(body) {
  const given = Object.entries(body).filter(([, value]) => value !== null && value !== "");
  return {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(Object.fromEntries(given)),
  };
}
