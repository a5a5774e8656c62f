// Pictures of the wrong elements of one case.

function worstElements({ tensor, worst, sampled }) {
  if (!worst.length) return null;
  const columns = [
    ["index", (each) => each.index.length && `[${each.index.join(", ")}]`],
    ["sequence", (each) => "sequence" in each && `${each.sequence}, row ${each.row}`],
    ["inputs", (each) => each.inputs],
    ["got", (each) => each.got],
    ["expected", (each) => each.expected],
    ["× budget", (each) => each.budget_used && brief(each.budget_used)],
  ].filter(([, text]) => worst.some(text));
  const rows = worst.map((each) => columns.map(([, text]) => text(each)));
  const caption = `Worst ${sampled ? "sampled " : ""}elements of ${tensor}`;
  return figure(caption, table(columns.map(([heading]) => heading), rows));
}

function errorMap({ tensor, shape: sizes, wrong, sampled, error_map: lines }) {
  if (!lines?.length || sizes.every((size) => size === 1)) return null;
  if (sampled) {
    const sample = `Only a sample of its elements was judged one by one, and ${number(wrong)} of those are wrong.`;
    return figure(`No map of ${tensor} (${sizes.join(", ")})`, muted(`${sample} Any of the others may be wrong too.`));
  }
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

function errorsByValue({ by_value: ranges, sampled }) {
  if (!ranges?.length || sampled) return null;
  const rows = ranges.map(([low, high, wrong, total]) => [
    low === high ? brief(low) : `${brief(low)} to ${brief(high)}`,
    [meter(wrong && Math.max(wrong / total, 0.03), "failed"), `${number(wrong)} of ${number(total)}`],
  ]);
  return figure("Errors by the first input's value", table(["value", "wrong"], rows));
}

const evidenceFigures = (evidence) => [worstElements, errorMap, errorsByValue].map((draw) => draw(evidence));
