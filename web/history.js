// The last hour of an agent's history, gathered piece by piece and laid out for the charts.

const KEPT_S = 3600;
const SHORTEST_GAP_S = 5;

const GPU_CHARTS = [
  { metric: "util_pct", title: "Busy", unit: "%" },
  { metric: "sm_active_pct", title: "Multiprocessors in use", unit: "%" },
  { metric: "vram_used_mb", title: "Memory", unit: "MiB" },
  { metric: "temp_c", title: "Temperature", unit: "C" },
  { metric: "power_w", title: "Power", unit: "W" },
  { metric: "clocks_mhz.graphics", title: "Clock", unit: "MHz" },
];
const HOST_LINES = { cpu_user: "CPU in programs", cpu_sys: "CPU in the kernel", cpu_iowait: "I/O wait" };

/** Whether frames are missing before this one, going by how far apart its neighbours are. @param {number[]} times @param {number} at */
function followsGap(times, at) {
  /** @param {number} end */
  const step = (end) => times[end] - times[end - 1];
  const around = [at - 2, at - 1, at + 1, at + 2].map(step).filter(Number.isFinite);
  const usual = around.sort((a, b) => a - b)[Math.floor(around.length / 2)] ?? 0;
  return step(at) > Math.max(SHORTEST_GAP_S, 2.5 * usual);
}

export class Frames {
  /** @type {{ ts: number, node: Readings, gpus: Map<string, Readings> }[]} */
  frames = [];

  /** Asks for what is new. */
  query() {
    const metrics = [...GPU_CHARTS.map((chart) => chart.metric), ...Object.keys(HOST_LINES)];
    const newest = this.frames.at(-1);
    return `v1/history?${newest ? `since=${newest.ts}&` : ""}metrics=${metrics.join(",")}`;
  }

  /** Forgets what seems to come later, as it does once the node's clock is set back. @param {number} ts */
  endAt(ts) {
    this.frames = this.frames.filter((frame) => frame.ts <= ts + SHORTEST_GAP_S);
  }

  /** @param {AgentHistory} history */
  add(history) {
    for (const [at, ts] of history.ts.entries()) {
      if (ts <= (this.frames.at(-1)?.ts ?? 0)) continue;
      /** @param {Track} track */
      const readings = ({ series }) => Object.fromEntries(Object.entries(series).map(([name, all]) => [name, all[at]]));
      const gpus = new Map(history.gpus.map((gpu) => [gpuIdentity(gpu), readings(gpu)]));
      this.frames.push({ ts, node: readings(history.node), gpus });
    }
    const oldest = (this.frames.at(-1)?.ts ?? 0) - KEPT_S;
    this.frames = this.frames.filter((frame) => frame.ts >= oldest);
  }

  /** A gap in time is one more point, with no values. @param {Gpu[]} gpus @returns {Lines} */
  lines(gpus) {
    const times = this.frames.map((frame) => frame.ts);
    const points = this.frames.flatMap((frame, at) =>
      followsGap(times, at) ? [{ ts: (times[at - 1] + frame.ts) / 2, node: {}, gpus: new Map() }, frame] : [frame],
    );
    /** @param {string} label @param {number | null} gpu @param {string} metric @param {(Readings | undefined)[]} track */
    const line = (label, gpu, metric, track) => {
      const values = track.map((readings) => readings?.[metric] ?? null);
      return values.some((value) => value !== null) ? [{ label, gpu, values }] : [];
    };
    const tracks = gpus.map(gpuIdentity).map((key) => points.map((point) => point.gpus.get(key)));
    const charts = GPU_CHARTS.map(({ metric, title, unit }) => {
      return { title, unit, lines: gpus.flatMap(({ index }, at) => line(`GPU ${index}`, index, metric, tracks[at])) };
    });
    const node = points.map((point) => point.node);
    const host = Object.entries(HOST_LINES).flatMap(([metric, label]) => line(label, null, metric, node));
    return { times: points.map((point) => point.ts), charts: [...charts, { title: "Host", unit: "%", lines: host }] };
  }
}

/** @param {{ index: number, uuid: string | null, pci: string | null }} gpu */
export function gpuIdentity({ index, uuid, pci }) {
  return uuid ?? pci ?? String(index);
}
