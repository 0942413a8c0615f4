// Opens the reviews behind a figure, and searches them. Review text only ever becomes text nodes.
(() => {
  "use strict";
  const PAGE = 50;
  const byId = (id) => document.getElementById(id);
  const [drawer, filter, list, more, search] =
    ["drawer", "filter", "drawer-list", "drawer-more", "search"].map(byId);
  const wording = drawer.dataset;

  let data; // Parsed at the first click, so that a large report opens at once.
  let figure = { size: 0, reviews: [], word: "" };
  let matches = [];
  let terms = [];

  // Keeps the length, so that a match's position holds in the text as shown.
  const fold = (text) => text.replace(/[A-Z\uff01-\uff5e]/g, (c) => c.normalize("NFKC").toLowerCase());

  function element(name, className, ...children) {
    const node = document.createElement(name);
    if (className) node.className = className;
    node.append(...children);
    return node;
  }

  function highlighted(text) {
    const words = [figure.word, ...terms].filter(Boolean);
    const folded = fold(text);
    const parts = [];
    let done = 0;
    for (let at = 0; at < text.length; at++) {
      const word = at >= done && words.find((word) => folded.startsWith(word, at));
      if (!word) continue;
      parts.push(text.slice(done, at), element("mark", "", text.slice(at, at + word.length)));
      done = at + word.length;
    }
    return [...parts, text.slice(done)];
  }

  function tag(verdict, prefix = "") {
    const [className, label] = data.tags[verdict];
    return element("span", `tag ${className}`, prefix + label);
  }

  // The keys are those of `Quote` in src/page/quote.rs.
  function card({ n: row, t: text, v: verdict, s: stars, d: date, p: product, f: followUp }) {
    const header = element("header", "", tag(verdict));
    if (stars) header.append(element("span", "stars", `${stars}★`));
    if (date) header.append(element("span", "", date));
    if (product !== undefined) {
      header.append(element("span", "product", data.products[product]));
      header.lastChild.title = data.products[product];
    }
    header.append(element("span", "row", `#${row}`));
    const card = element("article", "review", header, element("p", "", ...highlighted(text)));
    if (followUp) {
      const label = tag(followUp[1], `${wording.followUp} · `);
      card.append(element("p", "follow-up", label, ...highlighted(followUp[0])));
    }
    return card;
  }

  function hasTerm(review, term) {
    if (/^#\d+$/.test(term)) return term === `#${review.n}`;
    // Only on request: a title that boasts of being quiet must not count as a review that says it.
    if (term.startsWith("@") && fold(data.products[review.p] ?? "").includes(term.slice(1))) return true;
    review.folded ??= fold([review.t, review.f?.[0]].join("\n"));
    return review.folded.includes(term);
  }

  function showMore() {
    const shown = list.childElementCount;
    list.append(...matches.slice(shown, shown + PAGE).map(card));
    more.hidden = list.childElementCount === matches.length;
  }

  function refresh() {
    terms = fold(filter.value).split(/\s+/).filter(Boolean);
    matches = figure.reviews.filter((review) => terms.every((term) => hasTerm(review, term)));
    const counts = { all: figure.size, held: figure.reviews.length, found: matches.length };
    const sentence =
      wording.count + (counts.held < counts.all ? wording.sample : "") + (terms.length ? wording.matches : "");
    byId("drawer-count").textContent =
      sentence.replace(/\{(\w+)\}/g, (_, name) => counts[name].toLocaleString("en"));
    list.replaceChildren();
    byId("drawer-body").scrollTop = 0;
    showMore();
  }

  function open(number, { title, word = "" }, query = "") {
    data ??= JSON.parse(byId("data").textContent);
    const [size, steps] = data.figures[number];
    let position = 0;
    figure = { size, word, reviews: steps.map((step) => data.reviews[(position += step)]) };
    byId("drawer-title").textContent = title;
    filter.value = query;
    if (!drawer.open) drawer.showModal();
    refresh();
  }

  document.addEventListener("click", ({ target }) => {
    const clicked = target.closest("[data-figure]");
    if (clicked) open(clicked.dataset.figure, clicked.dataset);
    // The backdrop reports the dialog itself as its target.
    else if (target === drawer || target.id === "close") drawer.close();
  });
  search.addEventListener("submit", (event) => {
    event.preventDefault();
    open(search.dataset.all, search.dataset, search.elements[0].value);
  });
  filter.addEventListener("input", refresh);
  more.addEventListener("click", showMore);
})();
