// The review page: draws conversations with browse.js, and keeps the reader's marks.

const about = pageData("about");
const conversations = pageData("conversations");
const SHORT = 24; // Turns. A longer conversation is folded around its worst turns.
const MAX_VALUES = 30; // Of a column that gets a filter.
const NO_SCORE = 1e9;

const marks = new Map(); // By a turn's id, "right" or "wrong".
for (const each of conversations) {
  each.ours = each.turns.filter((turn) => turn.id);
  each.failed = each.ours.filter((turn) => turn.reason);
  each.lowest = each.ours.reduce((low, turn) => Math.min(low, turn.fit ?? NO_SCORE), NO_SCORE);
  each.lot = Math.random();
  for (const turn of each.ours) if (turn.mark) marks.set(turn.id, turn.mark);
}

// Marks outlive the tab where the browser allows it. Elsewhere, leaving with unsaved ones warns.
let kept = true;
const changes = new Map(); // The reader's own. "" takes a mark back.
const apply = (id, mark) => {
  changes.set(id, mark);
  if (mark) marks.set(id, mark);
  else marks.delete(id);
};
try {
  for (const [id, mark] of JSON.parse(localStorage.getItem(about.name)) ?? []) apply(id, mark);
} catch {
  kept = false;
}

function setMark(id, mark) {
  apply(id, marks.get(id) === mark ? "" : mark);
  try {
    localStorage.setItem(about.name, JSON.stringify([...changes]));
  } catch {
    kept = false;
  }
  if (!kept) onbeforeunload = (event) => event.preventDefault();
  showMarked();
}

function showMarked() {
  document.querySelector("footer").hidden = !marks.size;
  document.getElementById("marked").textContent = `${marks.size.toLocaleString("en")} marked`;
}

document.getElementById("save").onclick = () => {
  const lines = ["turn_id,mark", ...[...marks].map((pair) => pair.join(","))];
  const href = URL.createObjectURL(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }));
  el("a", { href, download: "marks.csv" }).click();
  onbeforeunload = null;
};

const listed = (columns = []) => columns.map(([name, value]) => `${name}: ${value}`).join(" · ");

function drawTurn(turn) {
  const element = el(
    "div",
    { className: `turn${turn.id ? " ours" : ""}${turn.reason ? " failed" : ""}` },
    el("div", { className: "who" }, [turn.who, listed(turn.columns)].filter(Boolean).join(" · ")),
    el("div", { className: "text", dir: "auto" }, turn.text),
  );
  if (!turn.id) return element;
  const names = Object.entries({ right: "Right reply", wrong: "Wrong reply" });
  const buttons = names.map(([value, name]) => el("button", { value }, name));
  const press = () => buttons.forEach((b) => (b.ariaPressed = marks.get(turn.id) === b.value));
  for (const button of buttons) {
    button.onclick = () => {
      setMark(turn.id, button.value);
      press();
    };
  }
  press();
  const fit = turn.fit === undefined ? "no score" : `fit ${turn.fit.toFixed(2)}`;
  const verdict = turn.reason ? [el("b", {}, "Failed: "), `${turn.reason} · ${fit}`] : fit;
  const parts = [el("span", {}, verdict), el("div", {}, buttons)];
  element.append(el("div", { className: "verdict" }, parts));
  return element;
}

// A button that stands for these turns, and gives them a screenful at a time.
function fold(turns) {
  if (!turns.length) return [];
  const button = el("button", { className: "gap" }, `${turns.length.toLocaleString("en")} more`);
  button.onclick = () =>
    button.replaceWith(...turns.slice(0, SHORT).map(drawTurn), ...fold(turns.slice(SHORT)));
  return [button];
}

function drawTurns({ turns, ours }, words) {
  if (turns.length <= SHORT) return turns.map(drawTurn);
  const sought = turns.filter((turn) => words.some((w) => turn.text.toLowerCase().includes(w)));
  const worst = [...ours].sort((a, b) => (a.fit ?? NO_SCORE) - (b.fit ?? NO_SCORE));
  const chosen = (sought.length ? sought : worst).slice(0, 4).map((turn) => turns.indexOf(turn));
  const drawn = [];
  let next = 0;
  for (const at of chosen.sort((a, b) => a - b)) {
    const start = Math.max(at - 3, next);
    drawn.push(...fold(turns.slice(next, start)), ...turns.slice(start, at + 2).map(drawTurn));
    next = at + 2;
  }
  return [...drawn, ...fold(turns.slice(next))];
}

function draw(each, words) {
  const failed = `${each.failed.length} of ${each.ours.length} failed`;
  const facts = [each.name && `#${each.number}`, failed, listed(each.columns)];
  const header = el(
    "header",
    {},
    el("h2", {}, each.name || `#${each.number}`),
    el("span", { className: "about" }, facts.filter(Boolean).join(" · ")),
  );
  return el("article", {}, header, drawTurns(each, words));
}

// A filter for each of the first few columns that sort conversations into a handful of kinds.
function columnFilters() {
  const values = new Map();
  for (const [name, value] of conversations.flatMap((each) => each.columns)) {
    values.set(name, (values.get(name) ?? new Set()).add(value));
  }
  const most = Math.min(MAX_VALUES, conversations.length / 2);
  const has = (name, value) => (each) => each.columns.some(([n, v]) => n === name && v === value);
  return [...values]
    .filter(([name, found]) => name !== about.by && found.size > 1 && found.size <= most)
    .slice(0, 3)
    .map(([name, found]) => [name, [...found].sort().map((value) => [value, has(name, value)])]);
}

const searched = ({ text = "", columns }) => `${text} ${listed(columns)}`;
const anyTurn = (test) => (each) => each.ours.some(test);
const isMarked = anyTurn((turn) => marks.has(turn.id));
const reasons = new Set(conversations.flatMap((each) => each.failed.map((turn) => turn.reason)));
const groups = about.groups.map((name, at) => [name, anyTurn((turn) => turn.group === at)]);
const list = browse(document.getElementById("list"), {
  items: conversations,
  noun: "conversations",
  draw,
  text: (each) => [`#${each.number}`, each.name, ...[each, ...each.turns].map(searched)].join(" "),
  filters: [
    ...(about.by ? [[about.by, groups]] : []),
    [
      "Show",
      {
        "with a failure": (each) => each.failed.length,
        "with no failure": (each) => !each.failed.length,
        marked: isMarked,
        "not marked": (each) => !isMarked(each),
      },
    ],
    ["Reason", [...reasons].sort().map((why) => [why, anyTurn((turn) => turn.reason === why)])],
    ...columnFilters(),
  ],
  sorts: {
    "worst first": (each) => (each.failed.length ? 0 : 1000) + each.lowest,
    "most failures": (each) => -each.failed.length,
    "best first": (each) => (each.lowest === NO_SCORE ? NO_SCORE : -each.lowest),
    "as in the log": (each) => each.number,
    "at random": (each) => each.lot,
  },
});
for (const button of document.querySelectorAll("[data-group]")) {
  button.onclick = () => list.choose(about.by, button.dataset.group);
}
showMarked();
