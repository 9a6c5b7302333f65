// The page's figures and tables. Names are only ever appended as text.
"use strict";

const { report, timeline } = JSON.parse(document.getElementById("data").textContent);
const FIRST_ROWS = 12, MORE_ROWS = 200;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function duration(seconds) {
  const whole = Math.floor(seconds);
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return power ? `${(bytes / 1000 ** power).toFixed(1)} ${" KMGT"[power]}B` : `${bytes} B`;
}

const percent = (share) => `${Math.round(share * 100)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A column is [heading, key, format]. One with no format holds text, and the last of those takes
// the spare width, with a bar as long as the row's `barKey`.
function addTable({ title, rows, columns, barKey, note, layout, limit = FIRST_ROWS }) {
  if (!rows.length) return;
  const main = columns.filter(([, , format]) => !format).pop();
  const longest = rows.reduce((most, row) => Math.max(most, row[barKey] || 0), 0);
  const body = make("tbody"), more = make("button");
  const filter = Object.assign(make("input"), { type: "search", placeholder: "Filter" });
  let ordered = rows;

  function cell(row, column) {
    const [, key, format] = column;
    if (format) return make("td", "", row[key] === undefined ? "" : format(row[key], row));
    const element = make("td", column === main ? "name main" : "name", row[key]);
    if (longest) element.style.setProperty("--share", `${(100 * row[barKey]) / longest}%`);
    return element;
  }

  function fill() {
    const wanted = filter.value.toLowerCase();
    const found = ordered.filter((row) => !wanted || row[main[1]].toLowerCase().includes(wanted));
    body.replaceChildren(...found.slice(0, limit).map(
      (row) => make("tr", "", ...columns.map((column) => cell(row, column)))));
    more.hidden = found.length <= limit;
    more.textContent = `Show more (${(found.length - limit).toLocaleString("en")} left)`;
  }

  const heads = columns.map(([heading, key, format]) => {
    const head = make("th", format ? "" : "name", make("button", "", heading));
    head.onclick = () => {
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", format ? "descending" : "ascending");
      ordered = [...rows].sort(
        (a, b) => (format ? (b[key] || 0) - (a[key] || 0) : a[key].localeCompare(b[key])));
      fill();
    };
    return head;
  });
  filter.setAttribute("aria-label", `Filter: ${title}`);
  filter.hidden = !main || rows.length <= limit;
  filter.oninput = fill;
  more.onclick = () => { limit += MORE_ROWS; fill(); };
  fill();
  document.getElementById("tables").append(make("section", layout,
    make("div", "heading", make("h2", "", title), filter),
    note ? make("p", "quiet", note) : "",
    make("div", "scroll", make("table", "", make("thead", "", make("tr", "", ...heads)), body)),
    more));
}

function addSummary() {
  const { commands, peak_memory: memory, reuse } = report;
  document.title = `cubuild report: ${report.root}`;
  document.getElementById("about").textContent =
    `${report.root} \u00b7 ${new Date(report.started).toLocaleString()} \u00b7 ` +
    `${counted(commands.total, "command")}, ${counted(reuse.stages_run, "stage")} run`;
  for (const caution of report.cautions)
    document.getElementById("cautions").append(make("p", "caution", caution));
  const figures = [
    ["Wall time", duration(report.wall_seconds),
      `${counted(report.slots, "job slot")}, ${percent(report.slot_use)} busy`],
    ["CPU time", duration(report.cpu_seconds),
      `${percent(report.core_use)} of ${counted(report.cores, "core")}`],
    ["Critical path", duration(report.critical_path.seconds),
      counted(report.critical_path.stages.length, "stage")],
    ["Peak memory, at most", size(memory.at_once),
      memory.largest ? `${size(memory.largest.peak_memory)} in ${memory.largest.stage}` : ""],
    ["CPU saved by reuse", duration(reuse.saved_seconds),
      `${counted(reusedCommands(), "command")} with reuse`],
  ];
  for (const [name, value, detail] of figures)
    document.getElementById("figures").append(make("div", "figure",
      make("span", "quiet", name), make("strong", "", value), make("span", "quiet", detail)));
}

function reusedCommands() {
  return report.reuse.rungs.reduce((sum, rung) => sum + rung.commands, 0);
}

function addTallies(title, heading, rows, layout, note) {
  addTable({ title, rows, layout, note, barKey: "seconds", columns: [
    [heading, "name"], ["Time", "seconds", duration], ["CPU", "cpu_seconds", duration],
    ["Memory", "peak_memory", size], ["Ran", "ran", String], ["Reused", "reused", String]] });
}

function addReuse() {
  const { rungs, skipped, not_cached: declined } = report.reuse;
  const rows = [
    ...rungs.map(({ rung, unchanged, commands }) =>
      ({ how: `rung ${rung} held (unchanged: ${unchanged})`, commands })),
    { how: "skipped (unchanged: the bytes of its inputs)", commands: skipped },
    { how: "ran in full", commands: report.commands.ok - reusedCommands() },
    ...declined.map(({ reason, commands }) => ({ how: `not cached (${reason})`, commands })),
  ];
  addTable({ title: "Reuse", rows: rows.filter((row) => row.commands), barKey: "commands",
    columns: [["What held", "how"], ["Commands", "commands", String]] });
}

function addHeaders(title, own) {
  addTable({ title, rows: report.headers.filter((header) => header.own === own), barKey: "seconds",
    note: "What an edit to each would recompile, were nothing reused.",
    columns: [["Header", "path"], ["Compiles", "compiles", String], ["CPU", "seconds", duration]] });
}

function addSimulation() {
  const against = (seconds, row) =>
    `${duration(seconds)} (${(seconds / row.stages_seconds || 0).toFixed(2)}\u00d7)`;
  addTable({ title: "Other numbers of cores, simulated", rows: report.simulated, layout: "wide",
    note: "Simulated from the recorded times. Only the last column was measured.", columns: [
      ["Cores", "cores", String], ["By stages", "stages_seconds", duration],
      ["Memory", "stages_peak_memory", size], ["By whole files", "files_seconds", against],
      ["With --threads", "threads_seconds", against], ["Measured", "measured_seconds", duration]] });
}

addSummary();
addTable({ title: "Failed", rows: report.commands.failed.map((name) => ({ name })), layout: "wide",
  columns: [["Command", "name"]] });
addTallies("By stage", "Stage", report.stages, "tall");
addTallies("By architecture", "Architecture", report.architectures, undefined,
  report.spare_architectures.map((spare) => spare.advice).join(" "));
addReuse();
addTallies("By source", "Command", report.sources, "wide");
addTable({ title: "Critical path", rows: report.critical_path.stages, barKey: "seconds",
  layout: "wide", limit: 30, columns: [["Stage", "stage"], ["Command", "command"],
    ["Start", "start", duration], ["Time", "seconds", duration]] });
addHeaders("The project's headers", true);
addHeaders("Other headers", false);
addSimulation();
