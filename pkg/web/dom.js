// Helpers that build elements and format text.

/**
 * Returns a new element, from a name of the form "tag.class.class". Strings go in as text: no page parses as HTML what a
 * model or a file wrote.
 * @param {string} name
 * @param {Content[]} content
 */
function make(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, ...content);
}

/**
 * Replaces an element's children, and returns the element. Content that is false or empty is left out.
 * @param {HTMLElement} element
 * @param {Content[]} content
 */
function fill(element, ...content) {
  element.replaceChildren(...content.flatMap((part) => (part ? [part] : [])));
  return element;
}

/**
 * Sets properties of an element, and returns the element.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Record<string, unknown>} properties
 */
const setProps = (element, properties) => Object.assign(element, properties);

/**
 * Returns an element of page.html. It is typed as an input, since those are the only ones whose values are read.
 * @param {string} id
 */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * Returns a small coloured label.
 * @param {string} tone a class in shared.css that sets a colour, such as a severity
 * @param {string} text
 */
const pill = (tone, text) => make(`span.pill.${tone}`, text);

/**
 * Returns a number with its noun, as in "1 file" or "2 files".
 * @param {number} n
 * @param {string} noun
 */
const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} time */
const formatTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * Returns the distinct values, in the order in which they first come.
 * @param {string[]} values
 */
const distinct = (values) => [...new Set(values)];

/** @param {Content[][]} rows */
const tableBody = (rows) => make("tbody", ...rows.map((cells) => make("tr", ...cells.map((cell) => make("td", cell)))));

/**
 * @param {(string | HTMLElement)[]} headings each a text, or a whole th element
 * @param {Content[][]} rows
 */
function table(headings, rows) {
  const cells = headings.map((heading) => (typeof heading === "string" ? make("th", heading) : heading));
  return make("table", make("thead", make("tr", ...cells)), tableBody(rows));
}

/**
 * Returns a list of names and values. A pair with no value is left out.
 * @param {[string, Content][]} pairs
 */
function facts(pairs) {
  return make("dl", ...pairs.flatMap(([name, value]) => (value ? [make("dt", name), make("dd", value)] : [])));
}

/**
 * Returns a numbered list that scrolls, with the keyboard too.
 * @param {Content[]} items
 */
const longList = (items) => setProps(make("ol.long", ...items.map((item) => make("li", item))), { tabIndex: 0 });

/**
 * Returns a button. While its work goes on, it is marked as busy and takes no further clicks.
 * @param {string} classes as for make, such as ".primary"
 * @param {string} label
 * @param {() => unknown} work
 */
function actionButton(classes, label, work) {
  const element = setProps(make(`button.plain${classes}`, label), { type: "button" });
  element.onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await work();
    } finally {
      element.ariaBusy = null;
    }
  };
  return element;
}
