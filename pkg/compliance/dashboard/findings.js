// The table of findings, with its filters, sorting and pages.

const severities = ["critical", "high", "medium", "low", "info"];

/**
 * Returns the findings that rows of a board stand for. A row is a line followed by indexes into the board's texts.
 * @param {Board} board
 * @param {number[][]} rows
 * @returns {Finding[]}
 */
function unpack(board, rows) {
  return rows.map(([line, ...indexes]) => {
    const texts = indexes.map((i) => board.texts[i]);
    const [severity, scanner, rule, title, file, subject, controls, commit, waiver, state, id] = texts;
    const searchText = `${texts.join(" ")} ${file}:${line}`.toLowerCase();
    return {
      id, line, severity, scanner, rule, title, file, subject, controls, commit, waiver, state, searchText,
      ticket: board.tickets[id],
    };
  });
}

/**
 * What each column sorts by, under its heading.
 * @type {Record<string, (f: Finding) => string | number>}
 */
const sortKeys = {
  Severity: (f) => severities.indexOf(f.severity) + (f.waiver ? severities.length : 0),
  Finding: (f) => f.title,
  File: (f) => `${f.file} ${String(f.line).padStart(10)}`,
  Scanner: (f) => f.scanner,
  Controls: (f) => f.controls,
};

/** @returns {Filter} */
const noFilter = () => ({ search: "", severity: "", scanner: "", control: "", column: "Severity", descending: false });

/**
 * Returns the findings that pass a filter, in its order.
 * @param {Finding[]} findings
 * @param {Filter} filter
 */
function applyFilter(findings, filter) {
  const words = filter.search.toLowerCase().split(/\s+/);
  const passing = findings.filter((f) =>
    (!filter.severity || f.severity === filter.severity) &&
    (!filter.scanner || f.scanner === filter.scanner) &&
    (!filter.control || f.controls.split(" ").includes(filter.control)) &&
    words.every((word) => f.searchText.includes(word)));
  const key = sortKeys[filter.column];
  const direction = filter.descending ? -1 : 1;
  return passing.sort((a, b) => {
    if (key(a) < key(b)) return -direction;
    return key(a) > key(b) ? direction : 0;
  });
}

/**
 * Returns the cells of a finding's row, in the order of sortKeys.
 * @param {Finding} f
 */
function cellsOf(f) {
  const severity = f.waiver ? pill("info", "waived") : pill(f.severity, f.severity);
  const waiver = f.waiver && ` · waived by ${f.waiver}`;
  const details = make("p.quiet", make("code", f.rule), f.subject && ` · ${f.subject}`, waiver,
    " · id ", make("code", f.id));
  const commit = f.commit && make("p.quiet", `only in commit ${f.commit.slice(0, 10)}`);
  return [
    severity,
    make("div", f.title, " ", Boolean(f.state) && pill("accent", f.state), " ", ticketLink(f.ticket), details),
    make("div", make("code", `${f.file}:${f.line}`), commit),
    f.scanner,
    f.controls.replaceAll(" ", ", "),
  ];
}

/**
 * Returns the search field and the menus. They edit the filter in place, and then call onChange.
 * @param {Finding[]} findings
 * @param {Filter} filter
 * @param {() => void} onChange
 */
function filterBar(findings, filter, onChange) {
  /**
   * @param {HTMLElement} field
   * @param {"search" | "severity" | "scanner" | "control"} name
   * @param {string} label
   */
  const bind = (field, name, label) => setProps(field, {
    value: filter[name],
    ariaLabel: label,
    oninput() {
      filter[name] = /** @type {HTMLInputElement} */ (field).value;
      onChange();
    },
  });
  /**
   * @param {"severity" | "scanner" | "control"} name
   * @param {string[]} values
   */
  function menu(name, values) {
    if (!values.includes(filter[name])) filter[name] = ""; // Its last finding is gone.
    const options = values.map((value) => new Option(value));
    return bind(make("select", new Option(`Any ${name}`, ""), ...options), name, `Filter by ${name}`);
  }
  const search = setProps(make("input"), { type: "search", placeholder: "Search by file, rule or words" });
  return make("div.row",
    bind(search, "search", "Search the findings"),
    menu("severity", severities),
    menu("scanner", distinct(findings.map((f) => f.scanner))),
    menu("control", distinct(findings.flatMap((f) => f.controls.split(" "))).sort()));
}

/**
 * Returns the table of findings. It draws one page at a time, so 10,000 findings cost no more to draw than 25.
 * @param {Finding[]} findings
 * @param {Filter} filter is edited in place, so that the caller can keep it for the next view
 */
function findingsView(findings, filter) {
  const pageSize = 25;
  let page = 0;
  let shown = findings;
  const position = setProps(make("span.quiet"), { ariaLive: "polite" });
  const previous = setProps(make("button.plain", "Previous"), { onclick: () => drawPage(page - 1) });
  const next = setProps(make("button.plain", "Next"), { onclick: () => drawPage(page + 1) });
  const headings = Object.keys(sortKeys).map((column) =>
    make("th", setProps(make("button", column), { onclick: () => sortBy(column) })));
  const grid = table(headings, []);

  /** @param {number} wanted */
  function drawPage(wanted) {
    page = wanted;
    const from = page * pageSize;
    const to = Math.min(from + pageSize, shown.length);
    grid.lastChild?.replaceWith(tableBody(shown.slice(from, to).map(cellsOf)));
    const none = findings.length ? "None matches" : "None";
    position.textContent = shown.length ? `${from + 1}–${to} of ${shown.length.toLocaleString()}` : none;
    setProps(previous, { disabled: page === 0 });
    setProps(next, { disabled: to === shown.length });
  }

  /** @param {string} column */
  function sortBy(column) {
    filter.descending = filter.column === column && !filter.descending;
    filter.column = column;
    refilter();
  }

  function refilter() {
    shown = applyFilter(findings, filter);
    const order = filter.descending ? "descending" : "ascending";
    for (const heading of headings) heading.ariaSort = heading.textContent === filter.column ? order : null;
    drawPage(0);
  }

  const fields = filterBar(findings, filter, refilter);
  refilter();
  return make("div.stack",
    fields,
    make("div.findings", grid),
    make("div.row.pager", position, previous, next));
}
