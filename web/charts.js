// Charts over one time axis. They zoom together, and the hints are shaded on them.
import { button, element } from "./dom.js";
import { amount, dateAndTime, duration, gpuList } from "./words.js";

const COLOURS = 8;
const HEIGHT = 150;
const FEWEST_POINTS = 4;
const MOST_IN_TOOLTIP = 16;
const POWERS_OF_TWO = Array.from({ length: 28 }, (_, power) => 2 ** power);

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {Line} line @param {number} position */
function colourName(line, position) {
  return `line-${(line.gpu ?? position) % COLOURS}`;
}

/** @param {Line} line @param {number} position */
function swatch(line, position) {
  const made = element("span.swatch");
  made.style.background = `var(--${colourName(line, position)})`;
  return made;
}

/** @param {uPlot} plot @param {Span[]} spans */
function shadeSpans(plot, spans) {
  const { ctx, bbox } = plot;
  const thin = 3 * devicePixelRatio;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height);
  ctx.clip();
  for (const severity of ["info", "warning", "critical"]) {
    const [shade, strip] = [new Path2D(), new Path2D()];
    for (const span of spans.filter((each) => each.severity === severity)) {
      const left = plot.valToPos(span.from, "x", true);
      const width = Math.max(thin, plot.valToPos(span.to, "x", true) - left);
      shade.rect(left, bbox.top, width, bbox.height);
      strip.rect(left, bbox.top - 2 * thin, width, thin);
    }
    ctx.fillStyle = themeColour(severity);
    ctx.globalAlpha = severity === "info" ? 0 : 0.1;
    ctx.fill(shade);
    ctx.globalAlpha = 1;
    ctx.fill(strip);
  }
  ctx.restore();
}

/** Charts can be updated with lines of the same shape. @param {Lines} series */
export function shapeOf({ charts }) {
  return JSON.stringify(charts.map((chart) => chart.lines.map((line) => line.label)));
}

/** In the order of drawing: the last is on top. @param {Chart} chart */
function layers({ lines }) {
  const lows = lines.flatMap((line) => (line.lows ? [{ ...line, values: line.lows, faint: true }] : []));
  return [...lows, ...(lines[0].gpu === null ? lines : [...lines].reverse())];
}

export class Charts {
  /** @param {Lines} series @param {Span[]} spans @param {boolean} dated Else the axis counts from the first sample. */
  constructor(series, spans, dated) {
    this.times = series.times;
    this.shape = shapeOf(series);
    this.spans = spans;
    this.dated = dated;
    this.first = series.times[0];
    this.last = series.times[series.times.length - 1];
    this.range = { min: this.first, max: this.last };
    /** @type {{ plot: uPlot, chart: Chart, resizing: ResizeObserver }[]} */
    this.plots = [];
    /** @type {number | null} */
    this.onlyGpu = null;

    const charts = series.charts.filter((chart) => chart.lines.length > 0);
    this.shown = element("span.muted.shown");
    this.legend = element("div.legend");
    this.root = element("div.card.charts", this.toolbar(charts), ...charts.map((chart) => this.figure(chart)));
    this.zoom(this.first, this.last);
    this.theme = matchMedia("(prefers-color-scheme: dark)");
    this.theme.onchange = () => {
      for (const { plot } of this.plots) plot.redraw(false);
    };
  }

  /** What was shown stays so: all, the latest stretch, or one in the past. @param {Pick<Charts, "range" | "first" | "last">} view */
  resume({ range: { min, max }, first, last }) {
    const slack = (max - min) / 1000;
    if (max < last - slack) this.zoom(min, max);
    else this.zoom(min < first + slack ? this.first : this.last - (max - min), this.last);
  }

  /** @param {Lines} series @param {Span[]} spans */
  update(series, spans) {
    const view = { range: this.range, first: this.first, last: this.last };
    const charts = series.charts.filter((chart) => chart.lines.length > 0);
    this.times = series.times;
    this.spans = spans;
    this.first = series.times[0];
    this.last = series.times[series.times.length - 1];
    for (const [at, { plot, chart }] of this.plots.entries()) {
      chart.lines = charts[at].lines;
      plot.setData([this.times, ...layers(chart).map((line) => line.values)], false);
    }
    this.resume(view);
  }

  /** Ends these charts. The reader's choices go on in the next. @param {Charts | null} next */
  handOver(next) {
    next?.resume(this);
    if (next?.plots.some(({ chart }) => chart.lines.some((line) => line.gpu === this.onlyGpu))) {
      next.isolate(this.onlyGpu);
    }
    this.theme.onchange = null;
    for (const { plot, resizing } of this.plots) {
      resizing.disconnect();
      plot.destroy();
    }
  }

  /** @param {number} seconds */
  moment(seconds) {
    return this.dated ? dateAndTime(seconds) : `+${duration(seconds - this.first)}`;
  }

  /** @param {number} from @param {number} to */
  zoom(from, to) {
    const whole = this.last - this.first;
    const width = Math.min(whole, Math.max(to - from, (FEWEST_POINTS * whole) / this.times.length));
    const min = Math.max(this.first, Math.min((from + to - width) / 2, this.last - width));
    this.range = { min, max: min + width };
    this.shown.textContent = `${duration(width)} from ${this.moment(min)}`;
    for (const { plot } of this.plots) plot.setScale("x", this.range);
  }

  /** Moves each edge by a share of what is shown. @param {number} left @param {number} right */
  nudge(left, right) {
    const { min, max } = this.range;
    this.zoom(min + left * (max - min), max + right * (max - min));
  }

  /** Shows one GPU alone, or all again. @param {number | null} gpu */
  isolate(gpu) {
    this.onlyGpu = gpu === this.onlyGpu ? null : gpu;
    for (const chip of this.legend.children) {
      chip.setAttribute("aria-pressed", String(chip.textContent === `GPU ${this.onlyGpu}`));
    }
    for (const { plot, chart } of this.plots) {
      for (const [at, line] of layers(chart).entries()) plot.setSeries(at + 1, { show: this.shows(line.gpu) });
    }
  }

  /** @param {number | null} gpu */
  shows(gpu) {
    return gpu === null || this.onlyGpu === null || gpu === this.onlyGpu;
  }

  /** @param {Chart[]} charts */
  toolbar(charts) {
    /** @type {[string, string, () => void][]} */
    const actions = [
      ["←", "Earlier", () => this.nudge(-0.5, -0.5)],
      ["+", "Zoom in", () => this.nudge(0.25, -0.25)],
      ["−", "Zoom out", () => this.nudge(-0.5, 0.5)],
      ["→", "Later", () => this.nudge(0.5, 0.5)],
      ["All", "Show the whole period", () => this.zoom(this.first, this.last)],
    ];
    const buttons = actions.map(([text, title, action]) =>
      Object.assign(button("button.chip", action, text), { title, ariaLabel: title }),
    );
    const gpus = new Map(charts.flatMap((chart) => chart.lines).map((line) => [line.gpu, line]));
    gpus.delete(null);
    for (const [gpu, line] of gpus) {
      this.legend.append(button("button.chip", () => this.isolate(gpu), swatch(line, 0), line.label));
    }
    return element("div.toolbar", this.legend, element("div.zoom", this.shown, ...buttons));
  }

  /** @param {uPlot} plot @param {Chart} chart @param {HTMLElement} tooltip */
  describe(plot, chart, tooltip) {
    const { idx, left = 0 } = plot.cursor;
    tooltip.hidden = typeof idx !== "number";
    if (typeof idx !== "number") return;
    const time = this.times[idx];
    const values = chart.lines
      .filter((line) => this.shows(line.gpu))
      .slice(0, MOST_IN_TOOLTIP)
      .map((line, at) => element("div", swatch(line, at), `${line.label}: ${amount(line.values[idx], chart.unit)}`));
    const hints = this.spans
      .filter((span) => span.from <= time && time <= span.to)
      .map((span) => element(`div.tinted.${span.severity}`, `${span.name} ${gpuList(span.gpus)}`));
    tooltip.replaceChildren(element("strong", this.moment(time)), ...values, ...hints);
    tooltip.classList.toggle("on-left", left > plot.over.clientWidth / 2);
  }

  /** @param {Chart} chart @returns {uPlot.Axis[]} */
  axes(chart) {
    const look = {
      stroke: () => themeColour("muted"),
      grid: { stroke: () => themeColour("rule"), width: 1 },
      ticks: { show: false },
      font: "11px system-ui, sans-serif",
    };
    /** @param {uPlot} _plot @param {number[]} ticks */
    const times = (_plot, ticks) => {
      const step = ticks[1] - ticks[0];
      const [from, to] =
        step >= 86400 ? [5, 10] : this.range.max - this.range.min > 86400 ? [5, 16] : [11, step < 60 ? 19 : 16];
      return ticks.map((tick) => (this.dated ? dateAndTime(tick).slice(from, to) : this.moment(tick)));
    };
    return [
      { ...look, size: 24, space: 85, values: times },
      {
        ...look,
        ...(chart.unit === "MiB" && { incrs: POWERS_OF_TWO }),
        size: 68,
        space: 24,
        values: (_plot, ticks) => ticks.map((tick) => amount(tick, chart.unit)),
      },
    ];
  }

  /** @param {Chart} chart @param {HTMLElement} holder */
  draw(chart, holder) {
    const tooltip = Object.assign(element("div.tooltip"), { hidden: true });
    const lines = layers(chart);
    /** @type {uPlot.Options} */
    const options = {
      width: 300,
      height: HEIGHT,
      padding: [12, 12, 0, 0],
      legend: { show: false },
      cursor: { y: false, sync: { key: "charts" }, drag: { setScale: false }, bind: { dblclick: () => null } },
      scales: { y: { range: (_plot, _least, most) => [0, chart.unit === "%" ? 100 : 1.1 * most || 1] } },
      axes: this.axes(chart),
      series: [
        {},
        ...lines.map((line, at) => ({
          stroke: () => themeColour(colourName(line, at)),
          width: line.faint ? 1 : 1.5,
          alpha: line.faint ? 0.15 : 1,
          points: { size: 4 },
        })),
      ],
      hooks: {
        drawAxes: [(plot) => shadeSpans(plot, this.spans)],
        setCursor: [(plot) => this.describe(plot, chart, tooltip)],
        setSelect: [(plot) => this.zoomToSelection(plot)],
      },
    };
    const plot = new uPlot(options, [this.times, ...lines.map((line) => line.values)], holder);
    plot.over.append(tooltip);
    plot.over.addEventListener("dblclick", () => this.zoom(this.first, this.last));
    const resizing = new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT }));
    resizing.observe(holder);
    this.plots.push({ plot, chart, resizing });
  }

  /** @param {uPlot} plot */
  zoomToSelection(plot) {
    const { left, width } = plot.select;
    if (width > 2) this.zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    for (const each of this.plots) each.plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }

  /** @param {Chart} chart */
  figure(chart) {
    const holder = element("div.plot");
    const keys = chart.lines.flatMap((line, at) =>
      line.gpu === null ? [element("span.key", swatch(line, at), line.label)] : [],
    );
    const averaged = chart.lines.some((line) => line.lows) && "faint lines are the least in each stretch";
    this.draw(chart, holder);
    return element("figure", element("figcaption", chart.title, element("span.muted", averaged, ...keys)), holder);
  }
}
