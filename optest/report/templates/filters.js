// The matrix's filters and the theme. Both live in the address, so that a reload or a link keeps them.

const filters = document.getElementById("filters");
const dtypes = new Set(records.map((record) => record.dtype));

function remember(values) {
  const address = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history.replaceState(null, "", address);
}

// The id in a pasted id, line of the terminal, repro command or link, if it names a check on this page.
function pastedId(text) {
  const words = [text.trim(), ...text.split(/[\s#'"]+/)].map((word) => word.replace(/:$/, ""));
  return words.find((word) => parseId(word)[0]);
}

function searchTest(text) {
  const id = pastedId(text);
  if (id) return (record) => record === parseId(id)[0];
  const words = text.toLowerCase().split(/\s+/);
  return (record, family) => {
    const names = `${record.id} ${family} ${data.labels.checks[record.check]}`.toLowerCase();
    // "float16" is in "bfloat16" too.
    return words.every((word) => (dtypes.has(word) ? record.dtype === word : names.includes(word)));
  };
}

function applyFilters() {
  const { search, kind, ...fields } = Object.fromEntries(new FormData(filters));
  const found = searchTest(search);
  const wanted = (record, family) =>
    (!kind || kind.split(" ").includes(record.kind)) &&
    Object.entries(fields).every(([name, value]) => !value || record[name] === value) &&
    found(record, family);
  for (const cell of all("[data-backend]", matrix)) cell.hidden = !["", cell.dataset.backend].includes(fields.backend);
  let shown = 0;
  for (const table of all(".family table")) {
    const before = shown;
    for (const row of all("tbody tr", table)) {
      const marks = all("a", row);
      for (const mark of marks) mark.hidden = !wanted(recordOf(mark), table.dataset.family);
      const count = marks.filter((mark) => !mark.hidden).length;
      row.hidden = count === 0;
      shown += count;
    }
    for (const op of table.tBodies) op.hidden = [...op.rows].every((row) => row.hidden);
    table.parentElement.hidden = shown === before;
  }
  showCount(shown);
  remember({ search, kind, ...fields });
}

function showCount(shown) {
  const total = counted(records.length, "check");
  document.getElementById("shown").textContent = shown === records.length ? total : `${number(shown)} of ${total}`;
  document.getElementById("no-match").hidden = shown > 0 || records.length === 0;
  setTabStop(matrix.querySelector(`${VISIBLE_ROWS} ${VISIBLE_MARKS}`));
}

filters.addEventListener("input", applyFilters);
// The event comes before the fields are cleared.
filters.addEventListener("reset", () => setTimeout(applyFilters));
filters.elements.search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  const id = pastedId(event.target.value);
  if (id) location.hash = linkTo(id);
  else tabStop?.focus();
});

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  remember({ theme: dataset.theme });
});

function restore(saved) {
  if (["light", "dark"].includes(saved.get("theme"))) document.documentElement.dataset.theme = saved.get("theme");
  const fields = all("[name]", filters).filter((field) => saved.has(field.name));
  for (const field of fields) {
    field.value = saved.get(field.name);
    // A link may come from a report with other backends or dtypes.
    if (field.selectedIndex === -1) field.value = "";
  }
  if (fields.length) applyFilters();
  else showCount(records.length);
}
restore(new URLSearchParams(location.search));
