// Links, filters, keys and the theme.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const dialog = document.getElementById("detail");
const matrix = document.getElementById("matrix");
const filters = document.getElementById("filters");
const recordsById = new Map(records.map((record) => [record.id, record]));
const VISIBLE_ROWS = "tbody tr:not([hidden])";
const VISIBLE_MARKS = "td:not([hidden]) a:not([hidden])";

function percentDecoded(text) {
  // Unlike decodeURIComponent, this lets a stray "%" stand.
  return new URLSearchParams("text=" + text.replace(/[+&]/g, encodeURIComponent)).get("text");
}

// The address holds a check's id, or a case's.
function followAddress() {
  const parts = percentDecoded(location.hash.slice(1)).split("/");
  const record = recordsById.get(parts.slice(0, 4).join("/"));
  if (!record) return dialog.close();
  dialog.replaceChildren(recordView(record, parts.slice(4).join("/")));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[data-close]").focus();
}
addEventListener("hashchange", followAddress);
dialog.addEventListener("click", ({ target }) => {
  if (target === dialog || target.matches("[data-close]")) dialog.close();
});
dialog.addEventListener("close", () => {
  if (!dialog.open && location.hash.includes("/")) history.pushState(null, "", location.href.split("#")[0]);
});

for (const item of all("[data-cause]")) {
  item.addEventListener("toggle", () => item.append(causeView(data.causes[item.dataset.cause])), { once: true });
}
document.querySelector("#failures > [data-cause]")?.setAttribute("open", "");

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
    if (marks.length) return marks.find((each) => each.textContent === mark.textContent) ?? marks[0];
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
    filters.elements.search.focus();
  }
});
matrix.addEventListener("focusin", ({ target }) => {
  if (target.matches(".family a")) setTabStop(target);
});
matrix.addEventListener("mouseover", ({ target }) => {
  if (!target.matches(".family a")) return;
  const record = recordsById.get(percentDecoded(target.hash.slice(1)));
  const budget = budgetUsed(record) === null ? "" : `; budget used: ${budgetText(record.budget_used)}`;
  target.title = `${record.id}: ${data.labels.kinds[record.kind]}${budget}`;
});

function applyFilters() {
  const { search, kind, backend, dtype, check } = Object.fromEntries(new FormData(filters));
  const words = search.toLowerCase().split(/\s+/);
  const kinds = kind.split(" ");
  const wanted = (mark) => (!kind || kinds.includes(mark.classList[1])) && (!dtype || mark.textContent === dtype);
  let shown = 0;
  for (const family of all(".family table")) {
    const before = shown;
    for (const row of family.rows) {
      const cells = [...row.cells].slice(2);
      cells.forEach((cell, column) => (cell.hidden = backend !== "" && column !== Number(backend)));
      if (!row.dataset.check) continue;
      const name = `${family.dataset.family} ${row.parentElement.dataset.op}`.toLowerCase();
      const matches = words.every((word) => name.includes(word)) && (!check || row.dataset.check === check);
      const marks = matches ? cells.flatMap((cell) => (cell.hidden ? [] : [...cell.children])) : [];
      for (const mark of marks) mark.hidden = !wanted(mark);
      const count = marks.filter((mark) => !mark.hidden).length;
      row.hidden = count === 0;
      shown += count;
    }
    family.parentElement.hidden = shown === before;
  }
  showCount(shown);
}

function showCount(shown) {
  const total = counted(records.length, "check");
  document.getElementById("shown").textContent = shown === records.length ? total : `${number(shown)} of ${total}`;
  setTabStop(matrix.querySelector(`${VISIBLE_ROWS} ${VISIBLE_MARKS}`));
}
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => {
  event.preventDefault();
  tabStop?.focus();
});

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

showCount(records.length);
followAddress();
