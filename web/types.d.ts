// The parts of gpuwhy's JSON that the page reads.

type Reading = number | null;
type Severity = "info" | "warning" | "critical";
type Status = "ok" | "warning" | "critical" | "unknown";

interface Gpu {
  index: number;
  name: string | null;
  pci: string | null;
  driver_version: string | null;
  status: Status;
  why: string | null;
  util_pct: Reading;
  vram_used_mb: Reading;
  vram_total_mb: Reading;
  temp_c: Reading;
  power_w: Reading;
  power_limit_w: Reading;
  clocks_mhz: { graphics: Reading };
}

interface Process {
  pid: number;
  gpu_index: number;
  user: string | null;
  cmd: string | null;
  vram_mb: Reading;
  cpu_pct: Reading;
}

interface Hint {
  name: string;
  severity: Severity;
  confidence: number;
  summary: string;
  advice: string | null;
  evidence: { msg: string | null }[];
}

interface Marker {
  ts: string | null;
  msg: string | null;
  count: number;
}

interface Usage {
  busy_gpu_s: number;
  idle_gpu_s: number;
  unknown_gpu_s: number;
  energy_j: Reading;
}

interface Episode {
  name: string;
  severity: Severity;
  duration_s: Reading;
  ongoing: boolean;
  gpus: number[];
  summary: string;
}

interface Story extends Usage {
  start: string | null;
  end: string | null;
  covered_s: number;
  samples: number;
  timeline: Episode[];
  by_cause: (Usage & { name: string })[];
  by_job: (Usage & { id: string; name: string | null; user: string | null; gpus: number[] })[];
  notes: string[];
}

interface NodeReport {
  origin: "live" | "file" | "demo";
  host: string | null;
  verdict: { status: Status; headline: string; advice: string | null };
  sources: { name: string; detail: string | null }[];
  gpus: Gpu[];
  procs: Process[];
  markers: Marker[];
  hints: Hint[];
}

interface Line {
  label: string;
  gpu: number | null;
  values: Reading[];
  /** The least of the samples that each value is the mean of. */
  lows?: Reading[];
}

interface Chart {
  title: string;
  unit: string;
  lines: Line[];
}

interface Series {
  /** In seconds since 1970. */
  times: number[];
  /** When each episode of the timeline began, on the same axis. */
  episode_times: number[];
  charts: Chart[];
}

/** An episode on the charts' axis. */
interface Span extends Episode {
  from: number;
  to: number;
}
