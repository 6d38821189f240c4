// Following an agent: asking while the page is seen, and knowing how old the answer is.
import { Frames } from "./history.js";
import { secondsOf } from "./words.js";

const POLL_MS = 1000;
const RETRY_MS = 2000;
const TIMEOUT_MS = 15000;
const SILENCE_MS = 5000;
const TOKEN_KEY = `gpuwhy-token ${location.pathname}`;

/** A browser may be set to refuse storage. The token then lasts until the page is left. @param {string} [token] */
function storedToken(token) {
  try {
    if (token !== undefined) sessionStorage.setItem(TOKEN_KEY, token);
    return sessionStorage.getItem(TOKEN_KEY) ?? "";
  } catch {
    return token ?? "";
  }
}

export class Link {
  /** @type {LinkState} */
  outcome = "connecting";
  /** What the agent said when it last refused. */
  refusal = "";
  /** @type {NodeReport | null} */
  report = null;
  history = new Frames();
  /** The time of the last report whose history has come. */
  historyTs = "";
  token = storedToken();
  /** When the report was sampled and when the agent last answered, by the reader's clock. */
  sampledAt = 0;
  heardAt = Date.now();
  asking = false;
  timer = 0;

  /** @param {(newData: boolean) => void} changed */
  constructor(changed) {
    this.changed = changed;
    document.addEventListener("visibilitychange", () => this.poll());
  }

  /** @returns {LinkState} */
  get state() {
    return this.outcome === "live" && Date.now() - this.heardAt > SILENCE_MS ? "silent" : this.outcome;
  }

  /** In seconds. */
  get age() {
    return Math.max(0, Date.now() - this.sampledAt) / 1000;
  }

  /** @param {string} token */
  unlock(token) {
    this.token = storedToken(token);
    this.outcome = "connecting";
    this.poll();
  }

  /** @param {string} path */
  get(path) {
    const headers = new Headers(this.token ? { Authorization: `Bearer ${this.token}` } : {});
    return fetch(path, { headers, cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  }

  /** @returns {Promise<LinkState>} */
  async askForReport() {
    const reply = await this.get("v1/snapshot");
    if (reply.status === 401) return "locked";
    if (!reply.ok) {
      const { error } = await reply.json().catch(() => ({}));
      this.refusal = error ?? `HTTP ${reply.status}`;
      return reply.status === 503 && error ? "starting" : "refused";
    }
    /** @type {NodeReport} */
    const report = await reply.json();
    if (!report.verdict) throw new Error("not a report");
    if (report.ts !== this.report?.ts) {
      // Both times are the node's, so the reader's clock may be wrong.
      const age = Date.parse(reply.headers.get("Date") ?? "") - Date.parse(report.ts);
      this.sampledAt = Date.now() - Math.max(0, age || 0);
    }
    this.report = report;
    // Only the agent knows its interval, and so whether an old report is late. A hung driver fails healthz too, but
    // then the report is current, and has a verdict.
    const mayBeLate = 1000 * this.age > SILENCE_MS && report.verdict.status === "unknown";
    const stalled = mayBeLate && (await this.get("healthz")).status === 503;
    return stalled ? "stalled" : "live";
  }

  /** @param {NodeReport} report */
  async askForHistory(report) {
    this.history.endAt(secondsOf(report.ts));
    const reply = await this.get(this.history.query());
    if (!reply.ok) return;
    this.history.add(await reply.json());
    this.historyTs = report.ts;
  }

  async poll() {
    clearTimeout(this.timer);
    if (document.hidden) return;
    this.changed(false);
    if (this.asking || this.outcome === "locked") return;
    this.asking = true;
    this.outcome = await this.askForReport().catch(() => "unreachable");
    this.heardAt = Date.now();
    try {
      this.changed(true);
      if (this.report && this.report.ts !== this.historyTs && this.outcome === "live") {
        await this.askForHistory(this.report).catch(() => {});
        this.changed(true);
      }
    } finally {
      this.asking = false;
      this.timer = setTimeout(() => this.poll(), this.outcome === "live" ? POLL_MS : RETRY_MS);
    }
  }
}
