// The views of one check and of one failing case. Text reaches the page through `element` alone, as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const records = data.records.map((row) => {
  const record = Object.fromEntries(data.fields.map((field, column) => [field, row[column]]));
  record.id = [record.backend, record.op, record.dtype, record.check].join("/");
  return record;
});

// The comparison stops refining a share that is this far from failing.
const BUDGET_BOUND = 0.25;
// One exception can fail every check of a backend.
const MAX_LINKS = 40;
const OMITTED = "omitted to keep this page small; see results.json";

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

// A NaN or an exception has no size, so the share that the other cases used would read as a pass.
const budgetUsed = ({ budget_used: used, failing }) => (failing && used <= 1 ? null : used);

function budgetText(used) {
  if (used === 0) return "none";
  if (used > 1) return `${brief(used)} times the budget`;
  return `${used <= BUDGET_BOUND ? "at most " : ""}${Math.ceil(100 * used)}% of the budget`;
}

function worstElements({ tensor, worst }) {
  if (!worst.length) return null;
  const columns = [
    ["index", (each) => `[${each.index.join(", ")}]`],
    ["inputs", (each) => each.inputs],
    ["got", (each) => each.got],
    ["expected", (each) => each.expected],
    ["× budget", (each) => each.budget_used && brief(each.budget_used)],
  ].filter(([, text]) => worst.some(text));
  const rows = worst.map((each) => columns.map(([, text]) => text(each)));
  return figure(`Worst elements of ${tensor}`, table(columns.map(([heading]) => heading), rows));
}

function errorMap({ tensor, shape: sizes, wrong, error_map: lines }) {
  if (!lines?.length) return null;
  const cells = lines.flatMap((line, y) =>
    [...line].map((digit, x) => digit > 0 && shape("rect", { x, y, width: 1, height: 1, opacity: 0.4 + digit / 15 })),
  );
  const extent = `${number(wrong)} wrong in ${tensor} (${sizes.join(", ")})`;
  const attributes = {
    class: "map",
    viewBox: `0 0 ${lines[0].length} ${lines.length}`,
    preserveAspectRatio: "none",
    height: Math.min(28 * lines.length, 112),
    role: "img",
    "aria-label": extent,
  };
  const rows = sizes.slice(0, -1).reduce((product, size) => product * size, 1);
  const axis = ["0", `last axis across, ${counted(rows, "row")} down`, number((sizes.at(-1) ?? 1) - 1)];
  return figure(
    `Where the errors lie: ${extent}`,
    shape("svg", attributes, cells),
    element("p", { class: "axis" }, axis.map(muted)),
  );
}

function errorsByValue({ by_value: ranges }) {
  if (!ranges?.length) return null;
  const rows = ranges.map(([low, high, wrong, total]) => [
    low === high ? brief(low) : `${brief(low)} to ${brief(high)}`,
    [meter(wrong && Math.max(wrong / total, 0.03), "failed"), `${number(wrong)} of ${number(total)}`],
  ]);
  return figure("Errors by the first input's value", table(["value", "wrong"], rows));
}

function errorsByLength({ notes }) {
  if (!notes?.lengths) return null;
  const mark = ([length, passed]) => {
    const kind = passed ? "passed" : "failed";
    return element("span", { class: `mark ${kind}`, title: kind }, number(length));
  };
  const axes = Object.entries(notes.lengths).map(([axis, tried]) =>
    element("p", { class: "links" }, muted(axis), tried.toSorted((a, b) => a[0] - b[0]).map(mark)),
  );
  const boundaries = (notes.boundaries ?? []).map((text) => element("p", { class: "muted" }, text));
  return figure("This check's cases by length", axes, boundaries);
}

function reproCommand(command) {
  const code = element("code", {}, command);
  const button = element("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code);
    // Over plain HTTP there is no clipboard, and the selection has to do.
    button.textContent = "Selected";
    await navigator.clipboard?.writeText(command);
    if (navigator.clipboard) button.textContent = "Copied";
  });
  return element("div", { class: "repro" }, code, button);
}

function caseView(failure, moreFigures = null) {
  if (!failure) return element("div", { class: "case" }, muted(`The details are ${OMITTED}.`));
  const lines = [failure.message, failure.inputs && `inputs: ${failure.inputs}`];
  const figures = failure.evidence ? [worstElements, errorMap, errorsByValue].map((draw) => draw(failure.evidence)) : [];
  return element(
    "div",
    { class: "case" },
    failure.known && element("p", {}, element("span", { class: "mark known" }, "known"), " ", failure.known),
    element("pre", {}, lines.filter(Boolean).join("\n")),
    element("div", { class: "figures" }, figures, moreFigures),
    failure.repro && reproCommand(failure.repro),
  );
}

function recordLink(record, text) {
  const attributes = { class: `mark ${record.kind}`, href: linkTo(record.id), title: data.labels.kinds[record.kind] };
  return element("a", attributes, text);
}

function causeView(cause) {
  const example = records[cause.record];
  const view = caseView(example.cases.find((each) => each.id === cause.case), errorsByLength(example));
  const links = cause.records.slice(0, MAX_LINKS).map((index) => records[index]).map((record) =>
    recordLink(record, `${record.op} ${record.dtype} ${data.labels.checks[record.check]}`),
  );
  const more = cause.records.length > MAX_LINKS && muted(`and ${number(cause.records.length - MAX_LINKS)} more`);
  view.append(element("p", { class: "links" }, muted("Seen in"), links, more));
  return view;
}

function facts(record) {
  const used = budgetUsed(record);
  const some = (count, text) => count > 0 && `${number(count)}${text}`;
  const conventions = Object.entries(record.notes?.conventions ?? {});
  const sizes = Object.entries(record.largest_sizes).map(([name, size]) => `${name} ${number(size)}`);
  const covered = record.combinations_covered;
  const rows = [
    ["Device", data.devices[record.device]],
    ["Note", record.notes ? record.notes.message : OMITTED],
    ["Requires", record.requires],
    ["Cases", some(record.cases_run, " run" + (record.failing ? `, ${number(record.failing)} failing` : ""))],
    ["Budget used", used !== null && [meter(used, used > 1 ? "failed" : "passed"), budgetText(used)]],
    ["Largest", [some(record.most_elements, " elements in one array"), sizes.join(", ")].filter(Boolean).join("\n")],
    ["Search", covered !== null && `${Math.floor(100 * covered)}% of its combinations of conditions tried`],
    ["Outside", some(record.cases_outside, ", which could not be moved inside what the kernel requires")],
    ["Left out", some(record.cases_left_out, ", past the backend's stated limits")],
    ["Declined", some(record.cases_unsupported, ", which the kernel does not support")],
    ["Dropped", some(record.cases_dropped, ", outside the op's domain or turned off by the spec")],
    ["Elements", some(record.elements_checked, " checked")],
    ["Projected", some(record.elements_projected, " of them, checked along random directions")],
    ["Undecided", some(record.elements_undecided, " elements, neither passed nor failed")],
    ["Conventions", conventions.map(([name, cases]) => `${name} (${counted(cases, "case")})`).join("\n")],
  ].filter(([, value]) => value);
  const pairs = rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return rows.length > 0 && element("dl", { class: "facts panel" }, pairs);
}

function neighbours(record) {
  const all = records.filter((each) => each.backend === record.backend && each.op === record.op);
  const rows = Object.entries(data.labels.checks).flatMap(([check, label]) => {
    const links = all.filter((each) => each.check === check).map((each) => {
      const link = recordLink(each, each.dtype || "any");
      if (each === record) link.setAttribute("aria-current", "true");
      return link;
    });
    return links.length ? [element("dt", {}, label), element("dd", { class: "links" }, links)] : [];
  });
  return element("dl", { class: "facts" }, rows);
}

function caseList(record, chosen) {
  const open = record.cases.find((each) => each.name === chosen) ?? record.cases[0];
  const items = record.cases.map((failure) => {
    const reason = data.labels.reasons[failure.reason] ?? failure.reason;
    const summary = element(
      "summary",
      {},
      element("strong", {}, failure.name ?? "the whole check"),
      failure.known && element("span", { class: "mark known" }, "known"),
      element("span", { class: "extent" }, reason),
    );
    return element("details", { class: "cause", ...(failure === open && { open: "" }) }, summary, caseView(failure));
  });
  const omitted = record.failing - record.cases.length;
  return element("div", {}, items, omitted > 0 && muted(`${counted(omitted, "failing case")} ${OMITTED}.`));
}

function recordView(record, chosenCase) {
  const header = element(
    "header",
    {},
    element("h2", { id: "detail-title" }, record.id),
    element("span", { class: `mark ${record.kind}` }, data.labels.kinds[record.kind]),
    element("button", { type: "button", "data-close": "" }, "Close"),
  );
  const parts = [neighbours(record), facts(record), errorsByLength(record), caseList(record, chosenCase)];
  return element("div", { class: "sheet" }, header, parts);
}
