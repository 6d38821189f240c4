// Building elements. A string always becomes a text node, so nothing from a file is ever read as markup.
import { keyed } from "./patch.js";

/** @typedef {Node | string | null | false} Child */

/** @param {string} name A tag and its classes: "p.muted". @param {...Child} children */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

/** @param {string} name @param {() => void} action @param {...Child} children */
export function button(name, action, ...children) {
  const made = element(name, ...children);
  made.addEventListener("click", action);
  return made;
}

/** A sentence in which `this` is code. @param {string} text */
export function prose(text) {
  return text.split("`").map((part, at) => (at % 2 ? element("code", part) : part));
}

/** @param {string} title @param {...Child} children */
export function section(title, ...children) {
  return keyed(title, element("section", element("h2", title), ...children));
}

/** A heading that starts with ">" is over figures. @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  /** @param {string} tag @param {Child[]} cells */
  const row = (tag, cells) =>
    element("tr", ...cells.map((cell, at) => element(headings[at].startsWith(">") ? `${tag}.figure` : tag, cell)));
  const titles = headings.map((heading) => heading.replace(">", ""));
  const body = element("tbody", ...rows.map((cells) => row("td", cells)));
  return element("div.card.scrolls", element("table", element("thead", row("th", titles)), body));
}

/** @param {Status | Severity} level */
export function badge(level) {
  const marks = { ok: "✓", info: "●", warning: "▲", critical: "✕", unknown: "?" };
  return element(`span.badge.${level}`, `${marks[level]} ${level}`);
}

/** A stretch of a track, between two shares of its width. @param {string} kind @param {number} from @param {number} to */
export function bar(kind, from, to) {
  const made = element(`span.bar.${kind}`);
  made.style.left = `${100 * from}%`;
  made.style.width = `${100 * (to - from)}%`;
  return made;
}
