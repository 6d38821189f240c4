// Figures as words. What is unknown is a dash, never 0.

export const UNKNOWN = "–";

/** @param {Reading} value @param {string} unit */
export function amount(value, unit) {
  if (value === null) return UNKNOWN;
  if (unit === "MiB" && value >= 1024) return `${(value / 1024).toFixed(1)} GiB`;
  const figure = Math.abs(value) < 10 ? Number(value.toFixed(1)) : Math.round(value);
  return unit === "%" ? `${figure}%` : `${figure} ${unit === "C" ? "°C" : unit}`.trim();
}

/** "190 / 700 W". @param {Reading} value @param {Reading} whole @param {string} unit */
export function outOf(value, whole, unit) {
  const [part, all] = [amount(value, unit), amount(whole, unit)];
  if (whole === null) return part;
  return `${part.replace(all.slice(all.indexOf(" ")), "")} / ${all}`;
}

/** @param {Reading} bytes */
export function mebibytes(bytes) {
  return bytes === null ? null : bytes / 2 ** 20;
}

/** "45 s", "12 min", "3 h 20 min". @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  const hours = Math.round(seconds / 3600);
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (hours < 48) return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
  return `${Math.floor(hours / 24)} d${hours % 24 ? ` ${hours % 24} h` : ""}`;
}

/** GPU time, in the unit that suits the whole of which it is a part. @param {number} seconds @param {number} whole */
export function gpuTime(seconds, whole) {
  return whole < 3600 ? `${Math.round(seconds)} GPU-s` : `${(seconds / 3600).toFixed(1)} GPU-h`;
}

/** @param {Reading} joules */
export function energy(joules) {
  if (joules === null) return UNKNOWN;
  return joules >= 3.6e6 ? amount(joules / 3.6e6, "kWh") : amount(joules / 3600, "Wh");
}

/** In the reader's zone. @param {number} seconds */
export function dateAndTime(seconds) {
  const date = new Date(seconds * 1000);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60000);
  return Number.isNaN(local.getTime()) ? UNKNOWN : local.toISOString().slice(0, 19).replace("T", " ");
}

/** @param {number} seconds */
export function zoneName(seconds) {
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts(seconds * 1000);
  return parts.find((part) => part.type === "timeZoneName")?.value ?? "";
}

/** @param {string | null} rfc3339 */
export function secondsOf(rfc3339) {
  return Date.parse(rfc3339 ?? "") / 1000;
}

/** "GPU 0–3, 6". @param {number[]} indexes */
export function gpuList(indexes) {
  const runs = indexes.flatMap((index, at) => {
    if (indexes[at - 1] !== index - 1) return [`, ${index}`];
    return indexes[at + 1] === index + 1 ? [] : [`–${index}`];
  });
  return indexes.length ? `GPU ${runs.join("").slice(2)}` : "";
}
