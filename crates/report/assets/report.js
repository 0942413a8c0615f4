// Opens the reviews behind a figure, and searches them. Review text only ever becomes text nodes.
(() => {
  "use strict";
  const PAGE = 50;
  const ALERTS = ["danger", "legal"];
  const byId = (id) => document.getElementById(id);
  const [drawer, filter, topic, list, more, search] =
    ["drawer", "filter", "topic", "drawer-list", "drawer-more", "search"].map(byId);
  const wording = drawer.dataset;

  let data; // Parsed at the first click, so that a large report opens at once.
  let figure = { size: 0, reviews: [], word: "", topic: "" };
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

  function highlighted({ t: text, c: clauses = [], r: reasons = [] }) {
    const [CLAUSE, REASON, WORD] = [1, 2, 4];
    const styles = new Uint8Array(text.length);
    const paint = (style, start, end) => {
      for (let at = start; at < end; at++) styles[at] |= style;
    };
    // The data counts code points, and a string counts UTF-16 units.
    const units = [0];
    for (const character of text) units.push(units[units.length - 1] + character.length);
    // The start of a key stands for all of an aspect's issues.
    const marked = topic.value || figure.topic;
    for (const [key, start, end] of clauses) {
      if (marked ? key.startsWith(marked) : ALERTS.includes(key)) paint(CLAUSE, units[start], units[end]);
    }
    for (const [start, end] of reasons) paint(REASON, units[start], units[end]);
    const folded = fold(text);
    for (const word of [figure.word, ...terms].filter(Boolean)) {
      for (let at = -1; (at = folded.indexOf(word, at + 1)) >= 0; ) paint(WORD, at, at + word.length);
    }

    const parts = [];
    for (let start = 0, end = 0; start < text.length; start = end) {
      while (styles[end] === styles[start]) end++;
      const style = styles[start];
      const run = style & REASON ? element("b", "reason", text.slice(start, end)) : text.slice(start, end);
      parts.push(style & (CLAUSE | WORD) ? element("mark", style & WORD ? "" : "clause", run) : run);
    }
    return parts;
  }

  function topicsOf(review) {
    const keys = [...(review.c ?? []), ...(review.f?.c ?? [])].map(([key]) => key);
    return [...new Set(keys)].filter((key) => key in data.topics);
  }

  // Offers the alerts and issues that the open reviews have, commonest first.
  function offerTopics() {
    const counts = new Map();
    for (const key of figure.reviews.flatMap(topicsOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
    // The counts of a sample would be taken for the file's.
    const label = (key, count) => data.topics[key] + (figure.reviews.length < figure.size ? "" : ` (${count})`);
    const options = [...counts].sort((a, b) => b[1] - a[1]).map(([key, count]) => new Option(label(key, count), key));
    topic.replaceChildren(new Option(wording.anyTopic, ""), ...options);
    topic.hidden = counts.size === 0;
  }

  function tag(verdict, prefix = "") {
    const [className, label] = data.tags[verdict];
    return element("span", `tag ${className}`, prefix + label);
  }

  // The keys are those of `Quote` in src/page/quote.rs.
  function card(review) {
    const { n: row, v: verdict, s: stars, d: date, p: product, f: followUp } = review;
    const header = element("header", "", tag(verdict));
    if (stars) header.append(element("span", "stars", `${stars}★`));
    if (date) header.append(element("span", "", date));
    if (product !== undefined) {
      header.append(element("span", "product", data.products[product]));
      header.lastChild.title = data.products[product];
    }
    header.append(element("span", "row", `#${row}`));
    const card = element("article", "review", header, element("p", "", ...highlighted(review)));
    if (followUp) {
      const label = tag(followUp.v, `${wording.followUp} · `);
      card.append(element("p", "follow-up", label, ...highlighted(followUp)));
    }
    const named = (key) => element("span", `tag ${ALERTS.includes(key) ? "urgent" : "neutral"}`, data.topics[key]);
    const tags = topicsOf(review).map(named);
    if (tags.length) card.append(element("div", "topics", ...tags));
    return card;
  }

  function hasTerm(review, term) {
    if (/^#\d+$/.test(term)) return term === `#${review.n}`;
    // Only on request: a title that boasts of being quiet must not count as a review that says it.
    if (term.startsWith("@") && fold(data.products[review.p] ?? "").includes(term.slice(1))) return true;
    review.folded ??= fold([review.t, review.f?.t].join("\n"));
    return review.folded.includes(term);
  }

  function showMore() {
    const shown = list.childElementCount;
    list.append(...matches.slice(shown, shown + PAGE).map(card));
    more.hidden = list.childElementCount === matches.length;
  }

  function refresh() {
    terms = fold(filter.value).split(/\s+/).filter(Boolean);
    const hasTopic = (review) => !topic.value || topicsOf(review).includes(topic.value);
    matches = figure.reviews.filter((review) => hasTopic(review) && terms.every((term) => hasTerm(review, term)));
    const counts = { all: figure.size, held: figure.reviews.length, found: matches.length };
    const narrowed = terms.length || topic.value;
    const sentence =
      wording.count + (counts.held < counts.all ? wording.sample : "") + (narrowed ? wording.matches : "");
    byId("drawer-count").textContent =
      sentence.replace(/\{(\w+)\}/g, (_, name) => counts[name].toLocaleString("en"));
    list.replaceChildren();
    byId("drawer-body").scrollTop = 0;
    showMore();
  }

  function open(number, { title, word = "", topic = "" }, query = "") {
    data ??= JSON.parse(byId("data").textContent);
    const [size, steps] = data.figures[number];
    let position = 0;
    figure = { size, word, topic, reviews: steps.map((step) => data.reviews[(position += step)]) };
    byId("drawer-title").textContent = title;
    filter.value = query;
    offerTopics();
    if (!drawer.open) drawer.showModal();
    refresh();
  }

  document.addEventListener("click", ({ target }) => {
    const clicked = target.closest("[data-figure]");
    if (clicked) open(clicked.dataset.figure, { ...clicked.closest("[data-topic]")?.dataset, ...clicked.dataset });
    // The backdrop reports the dialog itself as its target.
    else if (target === drawer || target.id === "close") drawer.close();
  });
  search.addEventListener("submit", (event) => {
    event.preventDefault();
    open(search.dataset.all, search.dataset, search.elements[0].value);
  });
  filter.addEventListener("input", refresh);
  topic.addEventListener("change", refresh);
  more.addEventListener("click", showMore);
})();
