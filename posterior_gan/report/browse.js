// A long list on a page that has no server: a search box, filters and a sort. Only the items that
// the reader has scrolled to are drawn.
//
// Put the data in an element of type application/json, with Jinja's `tojson`. Inline this file and
// your own script with `inline` of browse.py, which also gives the page's security policy. Then:
//
//   const list = browse(document.getElementById("list"), {
//     items: pageData("data"),
//     noun: "replies",
//     text: (item) => item.reply,                    // What the search box looks in.
//     draw: (item) => el("p", {}, item.reply),       // It also gets the words searched for.
//     filters: { Length: { short: (item) => item.reply.length < 20 } },  // Each gains "all".
//     sorts: { "best first": (item) => -item.score },  // Lowest key first. The first is the default.
//   });
//   list.choose("Length", "short");
//
// `filters`, each filter's options and `sorts` may also be lists of [name, value]. Use those for
// names from the data, since an object would reorder numbers and swallow "__proto__".
// The page styles .browse-bar, .browse-count, .browse-items and .browse-more.
"use strict";

const pageData = (id) => JSON.parse(document.getElementById(id).textContent);

// An element with these properties. A child that is a string stays text: nothing is read as HTML.
function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

function browse(root, { items, noun, text, draw, filters = {}, sorts = {}, step = 20 }) {
  const pairs = (named) => (Array.isArray(named) ? named : Object.entries(named));
  const menu = (label, options) => {
    const select = el("select", { onchange: update }, options.map(([name]) => new Option(name)));
    const element = el("label", {}, el("span", {}, label), " ", select);
    return { label, options, select, element, chosen: () => options[select.selectedIndex][1] };
  };
  const menus = pairs(filters).map(([label, options]) =>
    menu(label, [["all", () => true], ...pairs(options)]),
  );
  const order = pairs(sorts).length ? menu("Sort", pairs(sorts)) : null;
  const search = el("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const count = el("p", { className: "browse-count", role: "status" });
  const list = el("div", { className: "browse-items" });
  const more = el("button", { className: "browse-more", onclick: drawMore }, "Show more");
  const controls = [search, ...[...menus, order].map((each) => each?.element)];
  root.append(el("div", { className: "browse-bar" }, controls), count, list, more);

  const folded = []; // Each item's text in lower case, from the first search on.
  let found = [];
  let words = [];

  function update() {
    words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const tests = menus.map((each) => each.chosen());
    const says = (at, word) => (folded[at] ??= text(items[at]).toLowerCase()).includes(word);
    found = items.filter(
      (item, at) => tests.every((test) => test(item)) && words.every((word) => says(at, word)),
    );
    if (order) {
      const key = order.chosen();
      const keyed = found.map((item) => [key(item), item]);
      found = keyed.sort(([a], [b]) => (a > b) - (a < b)).map(([, item]) => item);
    }
    const part = found.length < items.length ? `${found.length.toLocaleString("en")} of ` : "";
    count.textContent = `${part}${items.length.toLocaleString("en")} ${noun}`;
    list.replaceChildren();
    drawMore();
  }

  function drawMore() {
    const drawn = list.children.length;
    list.append(...found.slice(drawn, drawn + step).map((item) => draw(item, words)));
    more.hidden = list.children.length >= found.length;
  }

  function choose(label, option) {
    const { options, select } = menus.find((each) => each.label === label);
    select.selectedIndex = options.findLastIndex(([name]) => name === option);
    update();
  }

  search.oninput = update;
  const near = { rootMargin: "600px" };
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && drawMore(), near).observe(more);
  update();
  return { choose };
}
