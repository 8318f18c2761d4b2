/**
 * Makes an element from "tag.class.class". Strings go in as text, and nothing on this page parses HTML from a repository.
 * @param {string} name
 * @param {Content[]} content
 */
function make(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, ...content);
}

/** @param {HTMLElement} element @param {Content[]} content */
function fill(element, ...content) {
  element.replaceChildren(...content.flatMap((part) => (part ? [part] : [])));
  return element;
}

/** @template {HTMLElement} T @param {T} element @param {Record<string, unknown>} properties */
const having = (element, properties) => Object.assign(element, properties);

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} tone @param {string} words */
const pill = (tone, words) => make(`span.pill.${tone}`, words);

/** @param {number} n @param {string} noun */
const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} time */
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {(string | HTMLElement)[]} headings @param {Content[][]} rows */
function table(headings, rows) {
  return make("table",
    make("thead", make("tr", ...headings.map((heading) => (typeof heading === "string" ? make("th", heading) : heading)))),
    make("tbody", ...rows.map((cells) => make("tr", ...cells.map((cell) => make("td", cell))))));
}

/** @param {[string, Content][]} pairs */
const facts = (pairs) => make("dl", ...pairs.flatMap(([name, value]) => (value ? [make("dt", name), make("dd", value)] : [])));

const severities = ["critical", "high", "medium", "low", "info"];
