// The page of `gpuwhy explain --html`.
import { Charts } from "./charts.js";
import { element, section } from "./dom.js";
import {
  eventsSection,
  gpusSection,
  hintsSection,
  notesSection,
  originLabel,
  processesSection,
  timelineSection,
  totalsSection,
  usageSections,
  verdictSection,
} from "./sections.js";
import { dateAndTime, duration, secondsOf, zoneName } from "./words.js";

/** @param {NodeReport} report @param {Story} story */
function pageHeader(report, story) {
  const [start, end] = [secondsOf(story.start), secondsOf(story.end)];
  const period = `${dateAndTime(start)}${end > start ? ` to ${dateAndTime(end)}` : ""}`;
  const when = story.start !== null && element("span.muted", `${period} ${zoneName(start)}`);
  const host = report.host !== null && element("span", report.host);
  return element("header", element("strong", "gpuwhy"), originLabel(report), host, when);
}

/** @param {HTMLElement} root @param {NodeReport & { story: Story }} report @param {Series} series */
export function showReport(root, report, series) {
  const { story } = report;
  const dated = story.start !== null;
  const spans = story.timeline.map((episode, at) => {
    const from = series.episode_times[at];
    return { ...episode, from, to: from + (episode.duration_s ?? 0) };
  });
  const hasLines = series.times.length > 1 && series.charts.some((chart) => chart.lines.length > 0);
  const charts = hasLines ? new Charts(series, spans, dated) : null;
  /** @param {number} seconds */
  const moment = (seconds) => (dated ? dateAndTime(seconds) : `+${duration(seconds - series.times[0])}`);
  /** @param {Span} span */
  const choose = ({ from, to }) => {
    charts?.zoom(from - (to - from) / 4, to + (to - from) / 4);
    charts?.root.scrollIntoView({ behavior: "smooth" });
  };
  const isPeriod = story.samples > 1;
  const parts = [
    pageHeader(report, story),
    verdictSection(report),
    totalsSection(story),
    timelineSection(spans, series.times, moment, choose),
    charts && section("Readings", charts.root),
    hintsSection(report),
    // Those that came ready in the page, such as a trace's tables.
    ...Array.from(root.querySelectorAll(":scope > section")),
    ...usageSections(story),
    gpusSection(report, isPeriod ? "GPUs: the main finding, and the last readings" : "GPUs"),
    processesSection(report.procs, isPeriod ? "Processes at the end" : "Processes"),
    eventsSection(report.markers),
    notesSection(story.notes),
  ];
  root.replaceChildren(...parts.filter((part) => part !== null));
}

export function showEmbeddedReport() {
  /** @param {string} id */
  const data = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "");
  showReport(document.getElementById("page") ?? document.body, data("report"), data("series"));
}
