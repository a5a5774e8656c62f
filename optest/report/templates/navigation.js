// Links, the panel of one check, and keys.

const dialog = document.getElementById("detail");
const matrix = document.getElementById("matrix");
const recordsById = new Map(records.map((record) => [record.id, record]));
const VISIBLE_ROWS = "tbody tr:not([hidden])";
const VISIBLE_MARKS = "td:not([hidden]) a:not([hidden])";

function percentDecoded(text) {
  // Unlike decodeURIComponent, this lets a stray "%" stand.
  return new URLSearchParams("text=" + text.replace(/[+&]/g, encodeURIComponent)).get("text");
}

// The record that a check's id or a case's names, and the case's name.
function parseId(id) {
  const parts = id.split("/");
  return [recordsById.get(parts.slice(0, 4).join("/")), parts.slice(4).join("/")];
}
const recordOf = (mark) => recordsById.get(percentDecoded(mark.getAttribute("href").slice(1)));

function followAddress() {
  const [record, chosenCase] = parseId(percentDecoded(location.hash.slice(1)));
  if (!record) return dialog.close();
  dialog.replaceChildren(recordView(record, chosenCase));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[data-close]").focus();
  dialog.scrollTop = 0;
  if (chosenCase) dialog.querySelector("#absent, .cause[open]").scrollIntoView();
}
addEventListener("hashchange", followAddress);

// A drag that ends on the backdrop is a click on it too, so the press must have been there as well.
let pressedOn = null;
dialog.addEventListener("pointerdown", ({ target }) => (pressedOn = target));
dialog.addEventListener("click", ({ target }) => {
  if ((target === dialog && pressedOn === dialog) || target.matches("[data-close]")) dialog.close();
});
dialog.addEventListener("close", () => {
  if (!dialog.open && location.hash.includes("/")) history.pushState(null, "", location.href.split("#")[0]);
});

for (const item of all("[data-cause]")) fillOnOpening(item, () => causeView(data.causes[item.dataset.cause]));

// The matrix is one tab stop, and the arrow keys move within it.
let tabStop = null;
function setTabStop(mark) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = mark;
  if (mark) mark.tabIndex = 0;
}

function markBeside(mark, step) {
  const marks = all(VISIBLE_MARKS, mark.closest("tr"));
  return marks[marks.indexOf(mark) + step];
}

function markInColumn(mark, step) {
  const rows = all(VISIBLE_ROWS, matrix);
  for (let index = rows.indexOf(mark.closest("tr")) + step; rows[index]; index += step) {
    const marks = all("a:not([hidden])", rows[index].cells[mark.parentElement.cellIndex]);
    if (marks.length) return marks.find((each) => recordOf(each).dtype === recordOf(mark).dtype) ?? marks[0];
  }
}

const MOVES = {
  ArrowLeft: (mark) => markBeside(mark, -1),
  ArrowRight: (mark) => markBeside(mark, 1),
  ArrowUp: (mark) => markInColumn(mark, -1),
  ArrowDown: (mark) => markInColumn(mark, 1),
};

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || dialog.open) return;
  if (event.key in MOVES && event.target.matches(".family a")) {
    event.preventDefault();
    MOVES[event.key](event.target)?.focus();
  } else if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    matrix.querySelector("[name=search]").focus();
  }
});
matrix.addEventListener("focusin", ({ target }) => {
  if (target.matches(".family a")) setTabStop(target);
});
matrix.addEventListener("mouseover", ({ target }) => {
  const mark = target.closest(".family a");
  if (!mark) return;
  const record = recordOf(mark);
  const lines = [
    `${record.id}: ${data.labels.kinds[record.kind]}`,
    data.devices[record.device] && `on ${data.devices[record.device]}`,
    budgetUsed(record) !== null && `budget used: ${budgetText(record.budget_used)}`,
    record.caught && caughtText(record),
    record.requires && `requires ${record.requires}`,
    record.precision,
  ];
  mark.title = lines.filter(Boolean).join("\n");
});

followAddress();
