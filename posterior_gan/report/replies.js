// The report's replies: all of them, searchable, and sorted by where two rows differ most.
const { rows, metrics, items, texts } = pageData("replies-data");
const root = document.getElementById("replies");

const picker = (name) =>
  el(
    "select",
    { onchange: list },
    rows.map(([row]) => new Option(row, row, false, row === name)),
  );
const pair = [picker(root.dataset.first), picker(root.dataset.second)];
const compared = (item) => pair.map((select) => item.replies[select.selectedIndex]);

// The share of the two replies' distinct words that both have.
function overlap(item) {
  const [a, b] = compared(item).map(([text]) => new Set(text.toLowerCase().split(/[\s.,!?]+/)));
  const both = [...a].filter((word) => b.has(word)).length;
  return both / (a.size + b.size - both);
}

// Negative where the first row scores higher. An item outside a metric's sample comes last.
const gap = (at, sign) => (item) => {
  const [a, b] = compared(item).map((reply) => reply[at + 1]);
  return a === null || b === null ? Infinity : sign * (b - a);
};

const turns = (ids) => ids.map((id) => el("div", { dir: "auto" }, texts[id]));
const context = (name, ids) => [el("dt", {}, name), el("dd", { className: "context" }, turns(ids))];

function draw(item) {
  const earlier = item.before.slice(0, -3);
  const system = texts[item.system] ? [item.system] : [];
  const hidden = [system.length && "system prompt", earlier.length && `${earlier.length} earlier`];
  const more = el("details", {}, el("summary", {}, hidden.filter(Boolean).join(", ")));
  more.append(...turns([...system, ...earlier]));
  const query = context("query", item.before.slice(-3));
  if (hidden.some(Boolean)) query[1].prepend(more);
  const replies = item.replies.flatMap(([text, ...scores], row) => {
    const dot = el("i", { style: `background: ${rows[row][1] ?? "none"}` });
    const shown = metrics.flatMap(([name, , , decimals], at) =>
      scores[at] === null ? [] : `${name} ${+scores[at].toFixed(decimals)}`,
    );
    const reply = el("div", { dir: "auto" }, text);
    return [el("dt", {}, dot, rows[row][0]), el("dd", {}, reply, el("small", {}, shown.join(" · ")))];
  });
  return el("dl", {}, query, replies, context("future", item.after));
}

const said = (item) => item.replies.map(([text]) => text);
const listed = el("div");
const choice = el("p", {}, "Compare ", pair[0], " with ", pair[1]);
root.append(choice, listed);
browse(listed, {
  items,
  noun: "items",
  text: (item) => [...item.before.slice(-3).map((id) => texts[id]), ...said(item)].join("\n"),
  draw,
  filters: {
    "The two replies": {
      differ: (item) => compared(item)[0][0] !== compared(item)[1][0],
      "are the same": (item) => compared(item)[0][0] === compared(item)[1][0],
    },
  },
  sorts: [
    ["shuffled", () => 0],
    ["fewest words in common", overlap],
    ...metrics.flatMap(([name], at) => [
      [`${name}: first most above second`, gap(at, 1)],
      [`${name}: second most above first`, gap(at, -1)],
    ]),
  ],
});

function list() {
  listed.querySelector("input").oninput();
}
