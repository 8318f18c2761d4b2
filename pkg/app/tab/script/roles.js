// What an element is to a person: its role, its name, its value and its states, after WAI-ARIA.

/** @param {string} words */
const setOf = (words) => new Set(words.trim().split(/\s+/));

/** @type {Map<string, string>} */
const tagRoles = new Map(
  Object.entries({
    article: "article", aside: "complementary", audio: "audio", blockquote: "blockquote", button: "button",
    canvas: "canvas", dialog: "dialog", fieldset: "group", figure: "figure", form: "form",
    h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", hr: "separator",
    img: "image", main: "main", menu: "list", meter: "meter", nav: "navigation", ol: "list",
    optgroup: "group", option: "option", output: "status", progress: "progressbar", search: "search",
    summary: "button", table: "table", td: "cell", textarea: "textbox", tr: "row", ul: "list", video: "video",
  }),
);

/**
 * An input of another type, such as date or color, has that type as its role, which tells the form of its value.
 * @type {Map<string, string>}
 */
const inputRoles = new Map(
  Object.entries({
    email: "textbox", image: "button", number: "spinbutton", password: "textbox", range: "slider", reset: "button",
    search: "searchbox", submit: "button", tel: "textbox", text: "textbox", url: "textbox",
  }),
);

/** Elements of these roles only hold others. */
const plainRoles = setOf("none presentation generic paragraph listitem rowgroup strong emphasis");
const rolesNamedByContent = setOf(`button checkbox heading link menuitem menuitemcheckbox menuitemradio option radio
  switch tab tooltip`);
/** These are named by their content only if that is one text, since a longer name would repeat the lines below. */
const rolesNamedByLoneText = setOf("cell columnheader generic gridcell rowheader treeitem");

const frameTags = setOf("iframe frame object embed");

/**
 * Reports whether an element can hold another document.
 * @param {Element} element
 */
const isFrame = (element) => frameTags.has(element.localName);

/**
 * Returns an element's role, or "" if it only holds others.
 * @param {Element} element
 */
function roleOf(element) {
  const tag = element.localName;
  if (isFrame(element)) return "iframe";
  const declared = element.getAttribute("role")?.trim().toLowerCase().split(/\s/)[0];
  if (declared && declared !== "iframe" && /^[a-z-]{1,30}$/.test(declared)) {
    return plainRoles.has(declared) ? "" : declared.replace(/^img$/, "image");
  }
  switch (tag) {
    case "a":
      return element.hasAttribute("href") ? "link" : "";
    case "input": {
      const { type } = /** @type {HTMLInputElement} */ (element);
      return inputRoles.get(type) ?? type;
    }
    case "select": {
      const { multiple, size } = /** @type {HTMLSelectElement} */ (element);
      return multiple || size > 1 ? "listbox" : "combobox";
    }
    case "th":
      return element.getAttribute("scope") === "row" ? "rowheader" : "columnheader";
    case "header":
      return element.closest("article, aside, main, nav, section") ? "" : "banner";
    case "footer":
      return element.closest("article, aside, main, nav, section") ? "" : "contentinfo";
    case "img":
      return element.getAttribute("alt") === "" ? "" : "image";
  }
  return tagRoles.get(tag) ?? (isEditor(element) ? "textbox" : "");
}

/**
 * Reports whether an element is the outermost of an editable part of the page.
 * @param {Element} element
 */
const isEditor = (element) =>
  element.hasAttribute("contenteditable") && /** @type {HTMLElement} */ (element).isContentEditable;

/** @param {string} text */
const collapse = (text) => text.replace(/\s+/g, " ").trim();

const neverInName = "input, select, textarea, script, style, [aria-hidden=true]";

/**
 * Returns the text by which an element's content names it. What a field holds is never part of a name.
 * @param {Element} element
 * @param {boolean} withHidden is for a label that is itself hidden
 */
function contentOf(element, withHidden = false) {
  let text = "";
  forEachChild(element, (child) => {
    if (child instanceof Text) {
      text += child.data;
    } else if (child instanceof Element && !child.matches(neverInName)) {
      if (!withHidden && presenceOf(child) !== "shown") return;
      const own = child.getAttribute("aria-label") || child.getAttribute("alt") || captionOf(child);
      const gap = own || child.localName === "br" || getComputedStyle(child).display !== "inline" ? " " : "";
      text += gap + (own || contentOf(child, withHidden)) + gap;
    }
  });
  return text;
}

/** @type {Map<string, string>} */
const captionTags = new Map(
  Object.entries({ fieldset: "legend", figure: "figcaption", svg: "title", table: "caption" }),
);

/**
 * Returns the text of the child that names an element, such as a fieldset's legend, or "" if it has none.
 * @param {Element} element
 * @returns {string}
 */
function captionOf(element) {
  const tag = captionTags.get(element.localName);
  const caption = tag && [...element.childNodes].find((child) => child.nodeName.toLowerCase() === tag);
  return caption ? contentOf(/** @type {Element} */ (caption)) : "";
}

/** @param {Iterable<Element | null>} labels */
const textOfLabels = (labels) =>
  [...labels]
    .map((label) => label && (label.getAttribute("aria-label") || contentOf(label, presenceOf(label) !== "shown")))
    .join(" ");

/**
 * Returns the name that ARIA's attributes give an element, or "".
 * @param {Element} element
 */
function declaredNameOf(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/);
  const byId = (/** @type {string} */ id) => /** @type {Document} */ (element.getRootNode()).getElementById(id);
  const labelled = ids && textOfLabels(ids.map(byId));
  return labelled?.trim() || element.getAttribute("aria-label")?.trim() || "";
}

/**
 * Returns the name that HTML gives an element, or "".
 * @param {Element} element
 */
function nativeNameOf(element) {
  if (element instanceof HTMLOptionElement || element instanceof HTMLOptGroupElement) return element.label;
  const { labels } = /** @type {HTMLInputElement} */ (element);
  const labelled = labels instanceof NodeList ? textOfLabels(labels).trim() : "";
  if (!labelled && element instanceof HTMLInputElement && roleOf(element) === "button") {
    return element.value || element.alt || { submit: "Submit", reset: "Reset" }[element.type] || "";
  }
  return labelled || element.getAttribute("alt") || captionOf(element);
}

/**
 * Returns the text that a style sheet puts before and after an element's content.
 * @param {Element} element
 */
const generatedTextOf = (element) =>
  ["::before", "::after"].map((part) => /^"(.*)"$/.exec(getComputedStyle(element, part).content)?.[1]).join("");

/**
 * Returns an element's accessible name, or "".
 * @param {Element} element
 * @param {string} role
 */
function nameOf(element, role) {
  const isNamedByContent = rolesNamedByContent.has(role);
  return collapse(
    declaredNameOf(element) ||
      nativeNameOf(element) ||
      (isNamedByContent && contentOf(element).trim()) ||
      element.getAttribute("title") ||
      element.getAttribute("placeholder") ||
      (isNamedByContent ? generatedTextOf(element) : ""),
  );
}

/**
 * Returns what a control holds, as it is shown, or "" for another element.
 * @param {Element} element
 * @param {string} role
 */
function valueOf(element, role) {
  if (element instanceof HTMLInputElement) {
    if (element.type === "file") return [...(element.files ?? [])].map((file) => file.name).join(", ");
    if (role === "button" || element.type === "checkbox" || element.type === "radio") return "";
    const concealment = getComputedStyle(element).getPropertyValue("-webkit-text-security");
    const isConcealed = element.type === "password" || concealment !== "none";
    return isConcealed ? "•".repeat(element.value.length) : element.value;
  }
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ label }) => label).join(", ");
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) return String(element.value);
  if (isEditor(element)) return /** @type {HTMLElement} */ (element).innerText.trim();
  return element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow") ?? "";
}

const ariaStates = setOf("checked selected expanded pressed disabled required invalid readonly level");

/**
 * Returns the states that HTML gives an element, by the names in ariaStates.
 * @param {Element} element
 * @returns {Record<string, unknown> | undefined}
 */
function nativeStatesOf(element) {
  switch (element.localName) {
    case "input":
    case "select":
    case "textarea": {
      const input = /** @type {HTMLInputElement} */ (element);
      const { type, checked, indeterminate, required, readOnly, value, validity } = input;
      const mixedOrChecked = indeterminate ? "mixed" : checked;
      return {
        checked: type === "checkbox" || type === "radio" ? mixedOrChecked : undefined,
        disabled: element.matches(":disabled") || undefined,
        required: required || undefined,
        invalid: (value !== "" && !validity.valid && !validity.valueMissing) || undefined,
        readonly: readOnly || undefined,
      };
    }
    case "button":
    case "option":
      return {
        selected: /** @type {HTMLOptionElement} */ (element).selected,
        disabled: element.matches(":disabled") || undefined,
      };
    case "summary":
      return { expanded: element.parentElement?.hasAttribute("open") };
  }
  return element instanceof HTMLHeadingElement ? { level: element.localName[1] } : undefined;
}

/**
 * Returns an element's states as words, each after a space, such as " checked level=2".
 * @param {Element} element
 */
function statesOf(element) {
  const native = nativeStatesOf(element);
  if (!native && !element.hasAttributes()) return "";
  let words = "";
  for (const state of ariaStates) {
    const value = String(native?.[state] ?? element.getAttribute(`aria-${state}`) ?? false);
    if (value === "true") words += ` ${state}`;
    else if (value !== "false" && /^\w{1,20}$/.test(value)) words += ` ${state}=${value}`;
  }
  return words;
}
