// Small parts of the page. Text reaches it through `element` and `shape` alone, as text nodes.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}
const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const linkTo = (id) => "#" + id.split("/").map(encodeURIComponent).join("/");
const muted = (text) => element("span", { class: "muted" }, text);
const figure = (caption, ...children) => element("figure", {}, element("figcaption", {}, caption), ...children);

function brief(value) {
  const size = Math.abs(value);
  if (size !== 0 && (size >= 1e6 || size < 1e-3)) return value.toExponential(2);
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function meter(share, kind) {
  const filled = element("span", { style: `width: ${100 * Math.min(share, 1)}%` });
  return element("span", { class: `meter ${kind}`, "aria-hidden": "true" }, filled);
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element("table", { class: "values" }, row("th", headings), rows.map((cells) => row("td", cells)));
}
