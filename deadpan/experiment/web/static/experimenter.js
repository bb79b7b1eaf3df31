// The token is in the link's fragment, which browsers send to no server and no proxy.
import { element, sleep, warn } from "./dom.js";
import { get, link } from "./server.js";

const COLUMNS = {
  Id: (row) => row.participant,
  "Recruitment id": (row) => row.recruitment_id,
  Started: (row) => new Date(row.started).toLocaleString([], { dateStyle: "short", timeStyle: "short" }),
  State: (row) => row.state,
  Trials: (row) => `${row.answered}/${row.trials}`,
  Group: (row) => row.group,
  Headphones: (row) => ({ true: "passed", false: "failed" })[row.screening_passed],
  "Catch trials": (row) => row.catch_accuracy !== null && `${Math.round(100 * row.catch_accuracy)}%`,
  Flags: (row) => row.flags.join("; "),
};
const summary = element("div", {});
const rows = element("tbody", {});
const head = element("tr", {}, ...Object.keys(COLUMNS).map((name) => element("th", { scope: "col" }, name)));
const table = element("table", {}, element("thead", {}, head), rows);
const region = { class: "scroll", tabindex: 0, role: "region", "aria-label": "Sessions, the newest first" };

function draw({ title, kind, counts, groups, fault, sessions }) {
  const tiles = Object.entries(counts).map(([name, n]) => element("div", {}, element("dt", {}, name), element("dd", {}, `${n}`)));
  const balance = Object.entries(groups).map(([name, n]) => `${n} ${name}`).join(", ");
  summary.replaceChildren(
    element("h1", {}, kind === "pilot" ? `${title} (pilot)` : title),
    element("dl", { class: "counts" }, ...tiles),
    element("p", {}, balance && `Finished, by group: ${balance}`),
    element("p", { class: "alert" }, fault && `The latest fault: ${fault}`),
  );
  const line = (row) => element("tr", {}, ...Object.values(COLUMNS).map((cell) => element("td", {}, cell(row))));
  rows.replaceChildren(...sessions.map(line));
  if (!summary.isConnected) document.querySelector("main").append(summary, element("div", region, table));
}

addEventListener("hashchange", () => location.reload());
link.token = location.hash.slice(1);
try {
  // Redrawn only on a change, so that an id can be selected and copied.
  for (let drawn; ; await sleep(3)) {
    const overview = await get("overview");
    if (drawn !== (drawn = JSON.stringify(overview))) draw(overview);
  }
} catch {
  warn("This link's token is wrong. Use the link that 'deadpan serve' printed when it last started.");
}
