/** @param {Board} board @param {number[][]} rows @returns {Finding[]} */
function unpack(board, rows) {
  return rows.map(([line, ...indexes]) => {
    const texts = indexes.map((i) => board.texts[i]);
    const [severity, scanner, rule, title, file, subject, controls, commit, waiver, state] = texts;
    return { line, severity, scanner, rule, title, file, subject, controls, commit, waiver, state, words: texts.join(" ").toLowerCase() };
  });
}

/** @type {Record<string, (f: Finding) => string | number>} */
const columns = {
  Severity: (f) => severities.indexOf(f.severity) + (f.waiver ? severities.length : 0),
  Finding: (f) => f.title, File: (f) => f.file, Scanner: (f) => f.scanner, Controls: (f) => f.controls,
};

const noFilter = () => ({ words: "", severity: "", scanner: "", control: "", column: "Severity", falling: false });

/** @param {Finding} f */
const cellsOf = (f) => [
  pill(f.waiver ? "info" : f.severity, f.waiver ? "waived" : f.severity),
  make("div", f.title, " ", Boolean(f.state) && pill("accent", f.state),
    make("p.quiet", make("code", f.rule), f.subject && ` · ${f.subject}`, f.waiver && ` · waived by ${f.waiver}`)),
  make("div", make("code", `${f.file}:${f.line}`), f.commit && make("p.quiet", `only in commit ${f.commit.slice(0, 10)}`)),
  f.scanner, f.controls.replaceAll(" ", ", "),
];

/** Shows one page at a time, so 10,000 findings cost no more to draw than 25. @param {Finding[]} all @param {ReturnType<typeof noFilter>} filter */
function findingsView(all, filter) {
  const pageSize = 25;
  let page = 0;
  let shown = all;
  const rows = make("div.findings");
  const place = having(make("span.quiet"), { ariaLive: "polite" });
  const [back, onward] = [-1, 1].map((step) => having(make("button.plain", step < 0 ? "Previous" : "Next"), { onclick: () => draw(page + step) }));
  const headings = Object.keys(columns).map((name) => make("th", having(make("button", name), {
    onclick() {
      Object.assign(filter, { falling: filter.column === name && !filter.falling, column: name });
      select();
    },
  })));
  const grid = table(headings, []);
  rows.append(grid);

  /** @param {number} wanted */
  function draw(wanted) {
    page = wanted;
    const from = page * pageSize;
    const to = Math.min(from + pageSize, shown.length);
    grid.lastChild?.replaceWith(/** @type {Node} */ (table([], shown.slice(from, to).map(cellsOf)).lastChild));
    place.textContent = shown.length ? `${from + 1}–${to} of ${shown.length.toLocaleString()}` : all.length ? "None matches" : "None";
    having(back, { disabled: page === 0 });
    having(onward, { disabled: to === shown.length });
  }

  function select() {
    const words = filter.words.toLowerCase().split(/\s+/);
    const key = columns[filter.column];
    shown = all.filter((f) => (!filter.severity || f.severity === filter.severity) && (!filter.scanner || f.scanner === filter.scanner) &&
      (!filter.control || f.controls.split(" ").includes(filter.control)) && words.every((word) => f.words.includes(word)));
    shown.sort((a, b) => (key(a) < key(b) ? -1 : Number(key(a) > key(b))) * (filter.falling ? -1 : 1));
    for (const heading of headings) heading.ariaSort = heading.textContent !== filter.column ? null : filter.falling ? "descending" : "ascending";
    draw(0);
  }

  /** @param {HTMLElement} field @param {"words" | "severity" | "scanner" | "control"} name @param {string} label */
  const bound = (field, name, label) => having(field, {
    value: filter[name], ariaLabel: label,
    oninput() {
      filter[name] = /** @type {HTMLInputElement} */ (field).value;
      select();
    },
  });
  /** @param {"severity" | "scanner" | "control"} name @param {string[]} values */
  const choice = (name, values) =>
    bound(make("select", new Option(`Any ${name}`, ""), ...[...new Set(values)].map((value) => new Option(value))), name, `Filter by ${name}`);

  select();
  return make("div.stack",
    make("div.row", bound(having(make("input"), { type: "search", placeholder: "Search by file, rule or words" }), "words", "Search the findings"),
      choice("severity", severities), choice("scanner", all.map((f) => f.scanner)), choice("control", [...new Set(all.flatMap((f) => f.controls.split(" ")))].sort())),
    rows, make("div.row.pager", place, back, onward));
}
