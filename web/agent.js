// The page that `gpuwhy agent` serves.
import { Charts, shapeOf } from "./charts.js";
import { element, section } from "./dom.js";
import { Link } from "./link.js";
import { keyed, patch } from "./patch.js";
import { gpuTilesSection, jobsSection, sourcesSection, strayProcesses } from "./present.js";
import { eventsSection, hintsSection, originLabel, processesSection, verdictSection } from "./sections.js";
import { duration, secondsOf } from "./words.js";

const CLOCK_MS = 1000;

/** @type {Record<LinkState, string>} */
const LINK_WORDS = {
  connecting: "Connecting to the agent",
  live: "Live",
  starting: "The agent has no readings yet",
  stalled: "The agent's sampling has stalled",
  silent: "Waiting for the agent",
  unreachable: "The agent does not answer",
  refused: "The agent refuses to answer",
  locked: "The agent asks for its token",
};

/** @param {Link} link */
function linkWords({ state, report, age, refusal }) {
  const words = `${LINK_WORDS[state]}${state === "refused" ? ` (${refusal})` : ""}`;
  if (!report) return words;
  return state === "live" ? `${words} · ${duration(age)} old` : `STALE · ${duration(age)} old · ${words}`;
}

/** @param {Link} link */
function headerParts(link) {
  const { report } = link;
  const tone = link.state === "live" ? "ok" : report ? "warning" : "unknown";
  return [
    element("strong", "gpuwhy"),
    report && originLabel(report),
    report?.host ? keyed("host", element("span", report.host)) : null,
    keyed("link", element(`span.link.${tone}`, linkWords(link))),
  ];
}

/** A tab among others shows the verdict. @param {Link} link */
function tabTitle({ state, report }) {
  // A hidden page does not follow the agent, so it must not claim to know.
  const status = document.hidden ? null : state === "live" ? report?.verdict.status : report && "stale";
  return [status, report?.host, "gpuwhy"].filter(Boolean).join(" · ");
}

/** @param {Link} link */
function tokenForm(link) {
  const field = { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off", ariaLabel: "Token" };
  const input = Object.assign(document.createElement("input"), field);
  const refused = element("p.tinted.critical", "The agent refused that token.");
  const root = element(
    "form.card",
    element("h3", "This agent needs a token"),
    element("p.muted", "It is in the agent's --token-file. This tab remembers it until it is closed."),
    element("p.entry", input, element("button.chip", "Connect")),
    refused,
  );
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    link.unlock(input.value.trim());
    input.value = "";
  });
  const show = () => {
    const appears = root.hidden && link.state === "locked";
    root.hidden = link.state !== "locked";
    refused.hidden = link.token === "";
    if (appears) input.focus();
  };
  return { root, show };
}

/** @param {NodeReport} report @returns {Span[]} */
function hintSpans({ hints, ts }) {
  return hints.map((hint) => ({ ...hint, from: secondsOf(hint.since), to: secondsOf(hint.last_seen ?? ts) }));
}

class AgentPage {
  link = new Link((newData) => this.show(newData));
  form = tokenForm(this.link);
  header = element("header.sticks");
  above = element("div");
  readings = element("div");
  below = element("div");
  content = element("div.content", this.above, this.readings, this.below);
  /** @type {Charts | null} */
  charts = null;

  /** @param {boolean} newData */
  show(newData) {
    const { report, state } = this.link;
    document.title = tabTitle(this.link);
    patch(this.header, headerParts(this.link));
    this.form.show();
    this.content.classList.toggle("stale", state !== "live");
    if (!report || !newData) return;
    patch(this.above, [verdictSection(report), gpuTilesSection(report), hintsSection(report)]);
    this.showCharts(report);
    patch(this.below, [
      jobsSection(report),
      processesSection(strayProcesses(report), report.jobs.length > 0 ? "Other processes" : "Processes"),
      eventsSection([...report.markers].reverse()),
      sourcesSection(report),
    ]);
  }

  /** @param {NodeReport} report */
  showCharts(report) {
    const lines = this.link.history.lines(report.gpus);
    const old = this.charts;
    if (lines.times.length < 2) return;
    if (old && shapeOf(lines) === old.shape) return old.update(lines, hintSpans(report));
    this.charts = lines.charts.some((chart) => chart.lines.length) ? new Charts(lines, hintSpans(report), true) : null;
    this.readings.replaceChildren(this.charts ? section("Readings", this.charts.root) : "");
    old?.handOver(this.charts);
  }
}

export function showAgent() {
  const page = new AgentPage();
  document.getElementById("page")?.replaceChildren(page.header, page.form.root, page.content);
  page.form.root.hidden = true;
  page.link.poll();
  setInterval(() => page.show(false), CLOCK_MS);
}
