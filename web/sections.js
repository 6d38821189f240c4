// The parts of a page about one node. Each is null when it has nothing to show.
import { badge, bar, button, element, prose, section, table } from "./dom.js";
import { keyed } from "./patch.js";
import { amount, dateAndTime, duration, energy, gpuList, gpuTime, outOf, secondsOf, UNKNOWN } from "./words.js";

const MOST_ROWS = 12;

/** @type {Record<string, string>} */
const CAUSE_WORDS = { "no-fault": "no fault found", "no-job": "not in use" };

/** @param {NodeReport} report */
export function originLabel({ origin }) {
  return origin === "demo" ? element("strong.tinted.info", "DEMO: a simulated node") : null;
}

/** @param {NodeReport} report */
export function verdictSection({ verdict }) {
  const advice = verdict.advice !== null && element("p", ...prose(verdict.advice));
  return element(`div.card.verdict.${verdict.status}`, badge(verdict.status), element("h1", verdict.headline), advice);
}

/** @param {Usage} usage */
function wholeOf(usage) {
  return usage.busy_gpu_s + usage.idle_gpu_s + usage.unknown_gpu_s;
}

/** @param {Story} story */
export function totalsSection(story) {
  const known = story.busy_gpu_s + story.idle_gpu_s;
  const totals = [
    ["Watched", duration(story.covered_s)],
    ["GPUs busy", known > 0 ? amount((100 * story.busy_gpu_s) / known, "%") : UNKNOWN],
    ["Idle", known > 0 ? gpuTime(story.idle_gpu_s, wholeOf(story)) : UNKNOWN],
    ["Energy", energy(story.energy_j)],
  ];
  const tiles = totals.map(([name, value]) =>
    element("div.card", element("div.muted", name), element("strong", value)),
  );
  return wholeOf(story) > 0 ? element("div.totals", ...tiles) : null;
}

/** The first rows, and the rest behind a click. @param {HTMLElement[]} rows */
function folded(rows) {
  const rest = rows.slice(MOST_ROWS);
  const more = rest.length > 0 && element("details", element("summary", `${rest.length} more`), ...rest);
  return element("div.card.rows", ...rows.slice(0, MOST_ROWS), more);
}

/**
 * @param {(Episode & Span)[]} spans @param {number[]} times
 * @param {(seconds: number) => string} moment @param {(span: Span) => void} choose
 */
export function timelineSection(spans, times, moment, choose) {
  const first = Math.min(times[0], ...spans.map((span) => span.from));
  const whole = Math.max(times[times.length - 1], ...spans.map((span) => span.to)) - first;
  const rows = spans.map((span) => {
    const length =
      span.to > span.from ? `, for ${duration(span.to - span.from)}${span.ongoing ? " to the end" : ""}` : "";
    return button(
      "button.row",
      () => choose(span),
      element("span.label", badge(span.severity), " ", span.summary),
      element("span.track", bar(span.severity, (span.from - first) / whole, (span.to - first) / whole)),
      element("span.muted", moment(span.from), length),
    );
  });
  return rows.length > 0 && whole > 0 ? section("Timeline", folded(rows)) : null;
}

/** @param {Hint} hint */
function hintCard(hint) {
  const since = hint.since !== null && `since ${dateAndTime(secondsOf(hint.since))}`;
  const facts = [hint.name, gpuList(hint.gpus), since, `confidence ${amount(100 * hint.confidence, "%")}`];
  const about = element("span.muted", ` ${facts.filter(Boolean).join(" · ")}`);
  const card = element(
    "article.card",
    element("div", badge(hint.severity), about),
    element("h3", hint.summary),
    element("ul", ...hint.evidence.map(({ msg }) => msg !== null && element("li", msg))),
    hint.advice !== null && element("p", element("strong", "Try: "), ...prose(hint.advice)),
  );
  return keyed(`${hint.name} ${hint.job_id ?? hint.gpus}`, card);
}

/** @param {NodeReport} report */
export function hintsSection({ hints }) {
  return hints.length > 0 ? section("Findings, root cause first", ...hints.map(hintCard)) : null;
}

/** @param {string} label @param {Usage} usage @param {number} whole */
function usageRow(label, usage, whole) {
  const busy = usage.busy_gpu_s / whole;
  const figures = [
    usage.busy_gpu_s + usage.idle_gpu_s > 0 &&
      `${gpuTime(usage.busy_gpu_s, whole)} busy · ${gpuTime(usage.idle_gpu_s, whole)} idle`,
    usage.unknown_gpu_s > 0 && `${gpuTime(usage.unknown_gpu_s, whole)} unknown`,
    usage.energy_j !== null && energy(usage.energy_j),
  ];
  return element(
    "div.row",
    element("span.label", label),
    element("span.track", bar("busy", 0, busy), bar("idle", busy, busy + usage.idle_gpu_s / whole)),
    element("span.muted", figures.filter(Boolean).join(" · ")),
  );
}

/** @param {Story} story */
export function usageSections(story) {
  const whole = wholeOf(story);
  const causes = story.by_cause.map((cause) => usageRow(CAUSE_WORDS[cause.name] ?? cause.name, cause, whole));
  const jobs = story.by_job.map((job) =>
    usageRow([job.name ?? job.id, job.user, gpuList(job.gpus)].filter(Boolean).join(" · "), job, whole),
  );
  return [
    whole > 0 && causes.length > 0 ? section("GPU time by cause", folded(causes)) : null,
    whole > 0 && jobs.length > 0 ? section("GPU time by job", folded(jobs)) : null,
  ];
}

/** @param {NodeReport} report @param {string} title */
export function gpusSection({ gpus }, title) {
  const rows = gpus.map((gpu) => [
    String(gpu.index),
    element(`span.tinted.${gpu.status}`, gpu.why),
    amount(gpu.util_pct, "%"),
    outOf(gpu.vram_used_mb, gpu.vram_total_mb, "MiB"),
    amount(gpu.temp_c, "C"),
    outOf(gpu.power_w, gpu.power_limit_w, "W"),
    amount(gpu.clocks_mhz.graphics, "MHz"),
    element(
      "span",
      gpu.name ?? UNKNOWN,
      element("div.muted", [gpu.pci, gpu.driver_version].filter(Boolean).join(" · ")),
    ),
  ]);
  const headings = [">GPU", "Why", ">Busy", ">Memory", ">Temp", ">Power", ">Clock", "Card"];
  return rows.length > 0 ? section(title, table(headings, rows)) : null;
}

/** @param {Process[]} procs */
export function processTable(procs) {
  const rows = procs.map((proc) => [
    String(proc.pid),
    String(proc.gpu_index),
    amount(proc.vram_mb, "MiB"),
    amount(proc.cpu_pct, "%"),
    proc.user ?? UNKNOWN,
    element("code.wraps", proc.cmd),
  ]);
  return table([">PID", ">GPU", ">Memory", ">CPU", "User", "Command"], rows);
}

/** @param {Process[]} procs @param {string} title */
export function processesSection(procs, title) {
  return procs.length > 0 ? section(title, processTable(procs)) : null;
}

/** @param {Marker[]} markers */
export function eventsSection(markers) {
  const rows = markers.map(({ ts, count, msg }) => {
    const when = element("div.muted", dateAndTime(secondsOf(ts)), count > 1 && ` × ${count}`);
    return keyed(`${ts} ${msg}`, element("div", when, element("code", msg)));
  });
  return rows.length > 0 ? section("Kernel log", folded(rows)) : null;
}

/** @param {string[]} notes */
export function notesSection(notes) {
  const items = notes.map((note) => element("li", ...prose(note)));
  return items.length > 0 ? section("What could not be told", element("div.card", element("ul", ...items))) : null;
}
