// The parts of gpuwhy's JSON that the page reads.

type Reading = number | null;
type Severity = "info" | "warning" | "critical";
type Status = "ok" | "warning" | "critical" | "unknown";

interface Gpu {
  index: number;
  uuid: string | null;
  detail: string | null;
  name: string | null;
  pci: string | null;
  driver_version: string | null;
  status: Status;
  why: string | null;
  util_pct: Reading;
  sm_active_pct: Reading;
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
  job_id: string | null;
  user: string | null;
  cmd: string | null;
  vram_mb: Reading;
  cpu_pct: Reading;
}

interface Job {
  id: string;
  name: string | null;
  user: string | null;
  kind: string;
  gpus: number[];
  age_s: Reading;
  vram_mb: Reading;
  rss_mb: Reading;
  workers: Reading;
  cpu_pct: Reading;
  cpu_quota_cores: Reading;
  cpu_throttled_pct: Reading;
  mem_used_bytes: Reading;
  mem_limit_bytes: Reading;
  read_bytes_per_s: Reading;
}

interface Hint {
  name: string;
  severity: Severity;
  confidence: number;
  summary: string;
  advice: string | null;
  gpus: number[];
  job_id: string | null;
  since: string | null;
  last_seen: string | null;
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
  ts: string;
  origin: "live" | "sysroot" | "file" | "demo";
  host: string | null;
  verdict: { status: Status; headline: string; advice: string | null };
  sources: { name: string; state: string; detail: string | null; remedy: string | null }[];
  gpus: Gpu[];
  procs: Process[];
  jobs: Job[];
  markers: Marker[];
  hints: Hint[];
}

interface Line {
  label: string;
  gpu: number | null;
  values: Reading[];
  /** The least of the samples that each value is the mean of. */
  lows?: Reading[];
  faint?: boolean;
}

interface Chart {
  title: string;
  unit: string;
  lines: Line[];
}

interface Lines {
  /** In seconds since 1970. */
  times: number[];
  charts: Chart[];
}

interface Series extends Lines {
  /** When each episode of the timeline began, on the same axis. */
  episode_times: number[];
}

/** A hint's stay on the charts' axis. */
interface Span {
  name: string;
  severity: Severity;
  gpus: number[];
  from: number;
  to: number;
}

type Readings = Record<string, Reading>;

interface Track {
  series: Record<string, Reading[]>;
}

interface AgentHistory {
  ts: number[];
  gpus: (Track & Pick<Gpu, "index" | "uuid" | "pci">)[];
  node: Track;
}

type LinkState = "connecting" | "live" | "starting" | "stalled" | "silent" | "unreachable" | "refused" | "locked";
