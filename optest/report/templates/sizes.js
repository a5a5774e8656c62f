// A picture of the sizes that a check tried, and of those at which it failed.

const PLOT = { width: 480, height: 250, left: 56, right: 16, top: 8, bottom: 22 };
// With one size there is nothing to plot it against, and the two verdicts get a row each.
const STRIP_HEIGHT = 84;
const MAX_TICKS = 7;

// Sizes on a log scale from `start` to `end`, after one slot for the cases that lack the size and one for 0.
function sizeScale(values, start, end) {
  const powers = Math.max(1, Math.ceil(Math.log2(Math.max(...values.filter(Boolean), 1))));
  const step = Math.ceil(powers / (MAX_TICKS - 1));
  const slots = [undefined, 0].filter((value) => values.includes(value));
  const units = (value) => (value ? slots.length * step + Math.log2(value) : slots.indexOf(value) * step) + step / 3;
  const ticks = [...slots, ...Array.from({ length: Math.floor(powers / step) + 1 }, (_, tick) => 2 ** (tick * step))];
  const place = (value) => start + ((end - start) * units(value)) / (units(2 ** powers) + step / 3);
  return { place, ticks: ticks.map((value) => [place(value), value === undefined ? "none" : number(value)]) };
}

function verdictScale(start, end) {
  const place = (passed) => start + (end - start) * (passed ? 0.7 : 0.3);
  return { place, ticks: [[place(true), "passed"], [place(false), "failed"]] };
}

function sizePoint(x, y, sizes, passed) {
  const words = Object.entries(sizes).map(([name, size]) => `${name} ${number(size)}`).join(", ");
  const title = shape("title", {}, `${words}: ${passed ? "passed" : "failed"}`);
  if (passed) return shape("circle", { class: "passed", cx: x, cy: y, r: 3.5 }, title);
  return shape("path", { class: "failed", d: `M${x - 3.5} ${y - 3.5}l7 7m0 -7l-7 7` }, title);
}

function sizePlot(points, across, up) {
  const { width, left, right, top, bottom } = PLOT;
  const height = up ? PLOT.height : STRIP_HEIGHT;
  const floor = height - bottom;
  const valuesOf = (name) => points.map(([sizes]) => sizes[name]);
  const x = sizeScale(valuesOf(across), left, width - right);
  const y = up ? sizeScale(valuesOf(up), floor, top) : verdictScale(floor, top);
  const columns = x.ticks.flatMap(([at, label]) => [
    shape("line", { x1: at, x2: at, y1: top, y2: floor }),
    shape("text", { x: at, y: floor + 15, "text-anchor": "middle" }, label),
  ]);
  const rows = y.ticks.flatMap(([at, label]) => [
    shape("line", { x1: left, x2: width - right, y1: at, y2: at }),
    shape("text", { x: left - 6, y: at + 4, "text-anchor": "end" }, label),
  ]);
  // Failures go last, so that they lie on top.
  const marks = points.toSorted((a, b) => b[1] - a[1]).map(([sizes, passed]) =>
    sizePoint(x.place(sizes[across]), y.place(up ? sizes[up] : passed), sizes, passed),
  );
  const label = `Cases by ${[across, up].filter(Boolean).join(" and ")}`;
  const attributes = { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  return shape("svg", attributes, columns, rows, marks);
}

function sizeFigure({ names, points }) {
  const choice = (label, chosen) => {
    const options = names.map((value) => element("option", { value, ...(value === chosen && { selected: "" }) }, value));
    return element("select", { "aria-label": label }, options);
  };
  const choices = names.length > 2 ? [choice("Size across", names[0]), choice("Size up", names[1])] : [];
  const [across, up] = choices.length ? choices : names;
  const lacking = names.some((name) => points.some(([sizes]) => !(name in sizes)));
  const marks = `; ● passed, ✕ failed${lacking ? "; none: a case without that size" : ""}`;
  const key = element("p", { class: "muted" }, across, " across", up && [", ", up, " up"], marks);
  const view = figure("Where the search went, and where it failed", sizePlot(points, ...names), key);
  view.addEventListener("input", () => view.querySelector(".plot").replaceWith(sizePlot(points, across.value, up.value)));
  return view;
}
