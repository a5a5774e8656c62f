// The views of one check and of one failing case.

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
// The failing cases of a check that are listed at first.
const FIRST_CASES = 50;
const OMITTED = "omitted to keep this page small; see results.json";

// A NaN or an exception has no size, so the share that the other cases used would read as a pass.
const budgetUsed = ({ budget_used: used, failing }) => (failing && used <= 1 ? null : used);

function budgetText(used) {
  if (used === 0) return "none";
  if (used > 1) return `${brief(used)} times the budget`;
  return `${used <= BUDGET_BOUND ? "at most " : ""}${Math.ceil(100 * used)}% of the budget`;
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

function knownNote({ known, links = [] }) {
  const anchors = links.flatMap((href) => [" ", element("a", { href, rel: "noreferrer" }, href)]);
  return element("p", { class: "entry" }, element("span", { class: "mark known" }, "known"), " ", known, anchors);
}

function caseView(failure, record) {
  if (!failure) return element("div", { class: "case" }, muted(`The details are ${OMITTED}.`));
  const lines = [
    failure.message,
    failure.inputs && `inputs: ${failure.inputs}`,
    failure.needs && `provoked by ${failure.needs}`,
    ...(failure.lengths ?? []),
    failure.smallest,
  ];
  const sizes = failure.sized && record.notes?.sizes && sizeFigure(record.notes.sizes);
  return element(
    "div",
    { class: "case" },
    failure.known && knownNote(failure),
    failure.stale && element("p", {}, "This entry is stale: the failure that it expects does not happen."),
    element("pre", {}, lines.filter(Boolean).join("\n")),
    failure.statistical && muted("Each element is within its own budget. The errors fail when taken together."),
    element("div", { class: "figures" }, failure.evidence && evidenceFigures(failure.evidence), sizes),
    failure.repro && reproCommand(failure.repro),
  );
}

function recordLink(record, text) {
  const attributes = { class: `mark ${record.kind}`, href: linkTo(record.id), title: data.labels.kinds[record.kind] };
  return element("a", attributes, text);
}

function causeView(cause) {
  const example = records[cause.record];
  const view = caseView(example.cases.find((each) => each.id === cause.case), example);
  const links = cause.records.slice(0, MAX_LINKS).map((index) => records[index]).map((record) =>
    recordLink(record, `${record.op} ${record.dtype} ${data.labels.checks[record.check]}`),
  );
  const more = cause.records.length > MAX_LINKS && muted(`and ${number(cause.records.length - MAX_LINKS)} more`);
  view.append(element("p", { class: "links" }, muted("Seen in"), links, more));
  return view;
}

const caughtText = (record) => `would have caught an error of ${record.caught}`;
const withCases = (counts = {}) =>
  Object.entries(counts).map(([name, cases]) => `${name} (${counted(cases, "case")})`).join("\n");

const some = (count, text) => count > 0 && `${number(count)}${text}`;

function factList(rows) {
  const stated = rows.filter(([, value]) => value);
  const pairs = stated.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return pairs.length > 0 && element("dl", { class: "facts panel" }, pairs);
}

function verdictFacts(record) {
  const used = budgetUsed(record);
  const failing = record.failing - record.cases.filter((each) => each.stale).length;
  return factList([
    ["Device", data.devices[record.device]],
    ["Note", record.notes ? record.notes.message : OMITTED],
    ["Run", data.narrowings[record.backend]],
    ["Requires", record.requires],
    ["Precision", record.precision],
    ["Cases", some(record.cases_run, " run" + (failing ? `, ${number(failing)} failing` : ""))],
    ["Budget used", used !== null && [meter(used, used > 1 ? "failed" : "passed"), budgetText(used)]],
    ["Sensitivity", record.caught && caughtText(record)],
  ]);
}

// Folded where there are failing cases, so that the first of them is in view.
function reachFacts(record) {
  const sizes = Object.entries(record.largest_sizes).map(([name, size]) => `${name}=${number(size)}`);
  const covered = record.combinations_covered;
  const list = factList([
    ["Largest", [some(record.most_elements, " elements in one array"), sizes.join("; ")].filter(Boolean).join("\n")],
    ["Search", covered !== null && `${Math.floor(100 * covered)}% of its combinations of conditions tried`],
    ["Outside", some(record.cases_outside, ", which could not be moved inside what the kernel requires")],
    ["Left out", some(record.cases_left_out, ", past the backend's stated limits")],
    ["Deselected", some(record.cases_deselected, ", of the classes that the run left out")],
    ["Spared", some(record.cases_spared, ", which were likely to crash or hang as others had")],
    ["Declined", some(record.cases_unsupported, ", which the kernel does not support")],
    ["Dropped", some(record.cases_dropped, ", outside the op's domain or turned off by the spec")],
    ["Dropped for", withCases(record.notes?.dropped)],
    ["No verdict", some(record.cases_undecided, " of the cases run: mostly undecided, or NaN throughout")],
    ["Elements", some(record.elements_checked, " checked")],
    ["Projected", some(record.elements_projected, " of them, checked along random directions")],
    ["Undecided", some(record.elements_undecided, " elements, neither passed nor failed")],
    ["Conventions", withCases(record.notes?.conventions)],
  ]);
  const summary = element("summary", {}, "What was and was not checked");
  return list && element("details", { class: "more reach", ...(!record.failing && { open: "" }) }, summary, list);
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

// A `details` element whose content is made when it first opens.
function fillOnOpening(item, content) {
  const fillNow = () => item.childElementCount === 1 && item.append(content());
  item.addEventListener("toggle", fillNow);
  if (item.open) fillNow();
  return item;
}

function caseItem(record, failure, open) {
  const summary = element(
    "summary",
    {},
    failure.class && element("span", { class: "class" }, failure.class),
    element("strong", { class: "what" }, failure.stale ? "stale entry" : (failure.name ?? "the whole check")),
    failure.known && element("span", { class: "mark known" }, "known"),
    element("span", { class: "extent" }, failure.reason),
  );
  const item = element("details", { class: "cause", ...(open && { open: "" }) }, summary);
  return fillOnOpening(item, () => caseView(failure, record));
}

function absentCase(name, omitted) {
  const why = omitted ? `It did not fail, or it is ${OMITTED}.` : "It is not among this check's failing cases.";
  return element("p", { class: "notice warning", id: "absent" }, `This page does not hold the case ${name}. ${why}`);
}

function caseList(record, chosen) {
  const open = chosen ? record.cases.find((each) => each.name === chosen) : record.cases[0];
  const listed = record.cases.filter((each, place) => place < FIRST_CASES || each === open);
  const others = record.cases.filter((each) => !listed.includes(each));
  const more = element("details", { class: "more" }, element("summary", {}, counted(others.length, "more case")));
  const omitted = record.failing - record.cases.length;
  return element(
    "div",
    {},
    chosen && !open && absentCase(chosen, omitted),
    listed.map((each) => caseItem(record, each, each === open)),
    others.length > 0 && fillOnOpening(more, () => element("div", {}, others.map((each) => caseItem(record, each)))),
    omitted > 0 && muted(`${counted(omitted, "failing case")} ${OMITTED}.`),
  );
}

function recordView(record, chosenCase) {
  const header = element(
    "header",
    {},
    element("h2", { id: "detail-title" }, record.id),
    element("span", { class: `mark ${record.kind}` }, data.labels.kinds[record.kind]),
    element("button", { type: "button", "data-close": "" }, "Close"),
  );
  const parts = [muted(data.labels.meanings[record.kind]), neighbours(record), verdictFacts(record), reachFacts(record)];
  return element("div", { class: "sheet" }, header, parts, caseList(record, chosenCase));
}
