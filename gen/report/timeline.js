// The timeline: a lane for the critical path, one for each job slot, and the memory below them.
// It is a canvas, so that the number of stages does not matter. Times are seconds.

const COLOURS = {
  "dry run": "#b6bdc7", preprocess: "#86cfc4", "cudafe++": "#c8a9ee", cicc: "#7db3f5",
  ptxas: "#f5b562", nvlink: "#d6b48c", fatbinary: "#e6dc78", "host compile": "#98d285",
  "device compile": "#7db3f5", packager: "#e6dc78",
};
const PROBE_COLOUR = "#c5def9", OTHER_COLOUR = "#f0a3bd";
const GUTTER = 64, AXIS = 22, PATH_LANE = 22, GAP = 10, MEMORY_LANE = 56, LEAST_SPAN = 1e-3;

const colourOf = (kind) => Object.hasOwn(COLOURS, kind) ? COLOURS[kind]
  : kind.startsWith("probe") ? PROBE_COLOUR : OTHER_COLOUR;

const slices = timeline.slices.map(
  ([title, label, kind, slot, start, wall, cpu, memory, critical, failed]) => ({
    title: timeline.names[title], label: timeline.names[label], colour: colourOf(timeline.names[kind]),
    start: start / 1e6, end: (start + wall) / 1e6, cpu: cpu / 1e6, slot, memory, critical, failed,
    marked: true,
  }));
const laneHeight = Math.max(3, Math.min(30, Math.floor(560 / timeline.slots)));
const slotsTop = AXIS + PATH_LANE + GAP, memoryTop = slotsTop + timeline.slots * laneHeight + GAP;
const lanes = Array.from({ length: timeline.slots }, (_, slot) =>
  ({ name: `slot ${slot + 1}`, top: slotsTop + slot * laneHeight, height: laneHeight, slices: [] }));
for (const slice of slices) lanes[slice.slot].slices.push(slice);
lanes.push({ name: "critical", top: AXIS, height: PATH_LANE, slices: slices.filter((s) => s.critical) });

const chart = document.getElementById("chart"), pen = chart.getContext("2d");
const tip = document.getElementById("tip"), search = document.getElementById("search");
const whole = Math.max(report.wall_seconds, LEAST_SPAN);
const view = { from: 0, span: whole, width: 1, due: false };

const xOf = (time) => GUTTER + ((time - view.from) / view.span) * view.width;
const timeAt = (x) => view.from + ((x - GUTTER) / view.width) * view.span;

function drawAxis(theme) {
  const rough = (view.span * 90) / view.width, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  for (let tick = Math.ceil(view.from / step); tick * step <= view.from + view.span; tick++) {
    const x = Math.round(xOf(tick * step)), text = `${(tick * step).toFixed(digits)} s`;
    pen.fillStyle = theme.line;
    pen.fillRect(x, 4, 1, memoryTop + MEMORY_LANE);
    pen.fillStyle = theme.quiet;
    if (x + 4 + pen.measureText(text).width < GUTTER + view.width) pen.fillText(text, x + 4, 10);
  }
}

function drawLabel(slice, x, width, middle, theme) {
  const full = `${slice.label}  ${slice.title.split("/").pop()}`, room = width - 8;
  let text = full;
  for (let length = Math.min(full.length, Math.floor(room / 5)); pen.measureText(text).width > room;)
    text = `${full.slice(0, --length)}\u2026`;
  pen.fillStyle = slice.marked ? "#14171c" : theme.quiet;
  pen.globalAlpha = 1;
  pen.fillText(text, x + 4, middle);
}

function drawLane(lane, theme) {
  const height = lane.height - (lane.height > 6 ? 2 : 1);
  let covered = 0;
  for (const slice of lane.slices) {
    if (slice.end < view.from || slice.start > view.from + view.span) continue;
    const x = Math.max(GUTTER, xOf(slice.start)), right = Math.min(xOf(slice.end), GUTTER + view.width);
    if (right < covered && !slice.failed) continue;
    const width = Math.max(1, right - x - (right - x > 4 ? 1 : 0));
    if (slice.marked) covered = x + width;
    pen.globalAlpha = slice.marked ? 1 : 0.18;
    pen.fillStyle = slice.colour;
    pen.fillRect(x, lane.top, width, height);
    if (width > 44 && height > 12) drawLabel(slice, x, width, lane.top + height / 2, theme);
    if (!slice.failed) continue;
    pen.globalAlpha = 1;
    pen.fillStyle = theme.bad;
    pen.fillRect(x, lane.top + height * 0.75, width, height / 4);
  }
  pen.globalAlpha = 1;
}

// Each column of pixels shows the most that it holds, so that no short peak is lost.
function drawMemory(theme) {
  const columns = new Float64Array(Math.ceil(view.width));
  timeline.loads.forEach(([at, memory], index) => {
    const next = timeline.loads[index + 1];
    if (!next) return;
    const last = Math.min(columns.length - 1, Math.floor(xOf(next[0] / 1e6) - GUTTER));
    for (let x = Math.max(0, Math.floor(xOf(at / 1e6) - GUTTER)); x <= last; x++)
      columns[x] = Math.max(columns[x], memory);
  });
  pen.beginPath();
  columns.forEach((memory, x) => pen.rect(GUTTER + x, memoryTop + MEMORY_LANE, 1,
    (-MEMORY_LANE * memory) / (report.peak_memory.at_once || 1)));
  pen.fillStyle = theme.accent;
  pen.globalAlpha = 0.5;
  pen.fill();
  pen.globalAlpha = 1;
  pen.fillStyle = theme.quiet;
  pen.fillText(size(report.peak_memory.at_once), 0, memoryTop + 6);
  pen.fillText("memory", 0, memoryTop + MEMORY_LANE - 6);
}

function draw() {
  const style = getComputedStyle(chart), height = memoryTop + MEMORY_LANE + 2;
  const theme = Object.fromEntries(["line", "quiet", "accent", "bad"].map(
    (name) => [name, style.getPropertyValue(`--${name}`)]));
  view.due = false;
  view.width = Math.max(1, chart.clientWidth - GUTTER);
  chart.style.height = `${height}px`;
  chart.width = chart.clientWidth * devicePixelRatio;
  chart.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawAxis(theme);
  const nameEvery = Math.ceil(14 / laneHeight);
  lanes.forEach((lane, index) => {
    drawLane(lane, theme);
    pen.fillStyle = theme.quiet;
    if (index % nameEvery === 0 || index === timeline.slots)
      pen.fillText(lane.name, 0, lane.top + lane.height / 2);
  });
  drawMemory(theme);
}

function redraw() {
  if (!view.due) requestAnimationFrame(draw);
  view.due = true;
}

function show(from, span) {
  view.span = Math.min(whole, Math.max(LEAST_SPAN, span));
  view.from = Math.min(whole - view.span, Math.max(0, from));
  redraw();
}

function zoom(factor, centre = view.from + view.span / 2) {
  const span = Math.min(whole, Math.max(LEAST_SPAN, view.span * factor));
  show(centre - ((centre - view.from) * span) / view.span, span);
}

function sliceAt({ offsetX: x, offsetY: y }) {
  const lane = lanes.find(({ top, height }) => y >= top && y < top + height);
  const time = timeAt(x), pixel = view.span / view.width;
  const near = (slack) => lane.slices.find((s) => s.start - slack <= time && time <= s.end + slack);
  return lane && x >= GUTTER ? near(0) || near(pixel) : undefined;
}

function showTip(event) {
  const slice = sliceAt(event);
  tip.hidden = !slice;
  if (!slice) return;
  tip.replaceChildren(make("strong", "", slice.label), `\n${slice.title}${slice.failed ? " (failed)" : ""}\n`,
    make("span", "quiet", `${duration(slice.end - slice.start)} from ${duration(slice.start)}, ` +
      `${duration(slice.cpu)} of CPU, ${size(slice.memory)}`));
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

function markFound() {
  const wanted = search.value.toLowerCase();
  for (const slice of slices)
    slice.marked = `${slice.label} ${slice.title}`.toLowerCase().includes(wanted);
  redraw();
}

function listen() {
  let drag = null;
  chart.onpointerdown = (event) => {
    drag = { x: event.clientX, from: view.from, moved: false };
    chart.setPointerCapture(event.pointerId);
  };
  chart.onpointermove = (event) => {
    if (!drag) return showTip(event);
    drag.moved ||= Math.abs(event.clientX - drag.x) > 3;
    tip.hidden = true;
    show(drag.from - ((event.clientX - drag.x) / view.width) * view.span, view.span);
  };
  chart.onpointerup = (event) => {
    if (drag && !drag.moved) {
      search.value = sliceAt(event)?.title ?? "";
      markFound();
    }
    drag = null;
  };
  chart.onpointercancel = () => { drag = null; };
  chart.onpointerleave = () => { tip.hidden = true; };
  chart.ondblclick = (event) => {
    const slice = sliceAt(event);
    if (slice) show(1.5 * slice.start - 0.5 * slice.end, 2 * (slice.end - slice.start));
  };
  chart.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 200))), timeAt(event.offsetX));
  }, { passive: false });
  search.oninput = markFound;
  document.getElementById("zoom-in").onclick = () => zoom(0.5);
  document.getElementById("zoom-out").onclick = () => zoom(2);
  document.getElementById("zoom-reset").onclick = () => show(0, whole);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

function addLegend() {
  const entries = new Map(report.stages.filter((stage) => stage.ran).map(({ name }) => {
    const colour = colourOf(name);
    return [colour, colour === OTHER_COLOUR ? "other commands" : name];
  }));
  if (slices.some((slice) => slice.failed)) entries.set("var(--bad)", "of a command that failed");
  for (const [colour, name] of entries) {
    const swatch = make("i");
    swatch.style.background = colour;
    document.getElementById("legend").append(make("span", "", swatch, name));
  }
}

document.getElementById("timeline").hidden = !slices.length;
if (slices.length) {
  addLegend();
  listen();
  draw();
}
