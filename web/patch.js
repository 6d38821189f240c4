// Updating a page in place. Nodes that stay are kept, and with them the reader's selection, focus and scrolling.

/** Tells an element from its siblings, wherever it moves. @param {string} key @param {HTMLElement} made */
export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

/** @param {Node} node */
function identity(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? "") : ""}`;
}

/** Replaces only what differs, since a selection survives in the rest. @param {Text} node @param {string} text */
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/** @param {Node} node @param {Node} wanted */
function patchNode(node, wanted) {
  if (node instanceof Text && wanted instanceof Text) patchText(node, wanted.data);
  if (!(node instanceof Element && wanted instanceof Element)) return;
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // Whether details are open is the reader's choice.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patch(node, [...wanted.childNodes]);
}

/** Makes the children of `parent` look like `wanted`. @param {Element} parent @param {(Node | null)[]} wanted */
export function patch(parent, wanted) {
  const spare = [...parent.childNodes];
  const children = wanted
    .filter((child) => child !== null)
    .map((child) => {
      const at = spare.findIndex((old) => identity(old) === identity(child));
      if (at < 0) return child;
      const [old] = spare.splice(at, 1);
      patchNode(old, child);
      return old;
    });
  for (const old of spare) old.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
