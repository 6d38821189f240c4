// The parts of a page that only the present moment has.
import { badge, bar, element, prose, section } from "./dom.js";
import { gpuIdentity } from "./history.js";
import { keyed } from "./patch.js";
import { processTable } from "./sections.js";
import { amount, duration, gpuList, mebibytes, outOf, UNKNOWN } from "./words.js";

/** @param {[string, string | null][]} facts One that is null is left out. */
function factList(facts) {
  const items = facts.map(
    ([name, value]) => value !== null && keyed(name, element("div", element("dt", name), element("dd", value))),
  );
  return element("dl", ...items);
}

/** @param {string} name @param {string} figures @param {Reading} value @param {Reading} whole */
function meter(name, figures, value, whole) {
  const filled = value !== null && whole ? bar("busy", 0, Math.min(1, value / whole)) : null;
  return element("div.meter", element("span.muted", name), element("span", figures), element("span.track", filled));
}

/** @param {Gpu} gpu */
function gpuTile(gpu) {
  const tile = element(
    `article.card.gpu.${gpu.status}`,
    element("div.title", element("strong", `GPU ${gpu.index}`), gpu.status !== "ok" && badge(gpu.status)),
    element("div.why.tinted", gpu.why ?? UNKNOWN),
    meter("Busy", amount(gpu.util_pct, "%"), gpu.util_pct, 100),
    meter("VRAM", outOf(gpu.vram_used_mb, gpu.vram_total_mb, "MiB"), gpu.vram_used_mb, gpu.vram_total_mb),
    meter("Power", outOf(gpu.power_w, gpu.power_limit_w, "W"), gpu.power_w, gpu.power_limit_w),
    factList([
      ["Temp", amount(gpu.temp_c, "C")],
      ["Clock", amount(gpu.clocks_mhz.graphics, "MHz")],
      ["SM", amount(gpu.sm_active_pct, "%")],
    ]),
    gpu.detail !== null && element("p.muted", gpu.detail),
    element("p.muted.model", [gpu.name, gpu.pci].filter(Boolean).join(" · ")),
  );
  return keyed(gpuIdentity(gpu), tile);
}

/** @param {NodeReport} report */
export function gpuTilesSection({ gpus }) {
  return gpus.length > 0 ? section("GPUs", element("div.gpus", ...gpus.map(gpuTile))) : null;
}

/** @param {Job} job @param {NodeReport} report */
function jobRow(job, { hints, procs }) {
  const hint = hints.find((each) => each.job_id === job.id);
  const about = [job.kind, job.user, gpuList(job.gpus), job.age_s !== null && `for ${duration(job.age_s)}`];
  const summary = element(
    "summary",
    element("strong", job.name ?? job.id),
    element("span.muted", ` ${about.filter(Boolean).join(" · ")}`),
    hint ? element(`div.tinted.${hint.severity}`, hint.summary) : null,
  );
  const limit = job.mem_limit_bytes;
  const facts = factList([
    ["GPU memory", amount(job.vram_mb, "MiB")],
    ["CPU", amount(job.cpu_pct, "%")],
    ["CPU quota", job.cpu_quota_cores === null ? null : amount(job.cpu_quota_cores, "CPUs")],
    ["Throttled", job.cpu_quota_cores === null ? null : amount(job.cpu_throttled_pct, "%")],
    ["Memory", limit ? outOf(mebibytes(job.mem_used_bytes), mebibytes(limit), "MiB") : amount(job.rss_mb, "MiB")],
    ["Reads", amount(mebibytes(job.read_bytes_per_s), "MiB/s")],
    ["Workers", amount(job.workers, "")],
  ]);
  const own = procs.filter((proc) => proc.job_id === job.id);
  return keyed(job.id, element("details.card.job", summary, facts, own.length > 0 && processTable(own)));
}

/** @param {NodeReport} report */
export function jobsSection(report) {
  return report.jobs.length > 0 ? section("Jobs", ...report.jobs.map((job) => jobRow(job, report))) : null;
}

/** The processes that no job shows. @param {NodeReport} report */
export function strayProcesses({ jobs, procs }) {
  return procs.filter((proc) => !jobs.some((job) => job.id === proc.job_id));
}

/** A source that is absent has no hardware here, which matters only where nothing else was found. @param {NodeReport} report */
export function sourcesSection({ sources, gpus }) {
  const rows = sources
    .filter(({ state }) => state !== "ok" && (state !== "absent" || gpus.length === 0))
    .map(({ name, state, detail, remedy }) => {
      const title = element("div", element("strong", name), element("span.muted", ` ${state}`));
      return keyed(name, element("div", title, ...prose(detail ?? ""), remedy && element("p.muted", ...prose(remedy))));
    });
  return rows.length > 0 ? section("What cannot be read", element("div.card.rows", ...rows)) : null;
}
