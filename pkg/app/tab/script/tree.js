// The snapshot of one document.

/**
 * A Row is a line of the snapshot: its depth, the node's number, and its role, name, value and states.
 * @typedef {[number, number, string, string, string, string]} Row
 */

/** The role of a row that is shown only if the bridge finds a listener on its element. */
const roleIfListening = "?";
/** The bridge shows less of a text, and needs the rest to find a secret that lies across its cut. */
const maxText = 6000;

/**
 * The elements of the last snapshot that may have a listener or a closed shadow root, which only the bridge can see.
 * @type {Element[]}
 */
let doubtful = [];
/** @type {WeakSet<Element>} */
const checkedForRoots = new WeakSet();

/**
 * Returns the row of an element.
 * @param {Element} element
 * @param {string} role
 * @param {number} depth
 * @returns {Row}
 */
const rowOf = (element, role, depth) => [
  depth,
  numberOf(element),
  role,
  nameOf(element, role).slice(0, maxText),
  valueOf(element, role).slice(0, maxText),
  statesOf(element),
];

/**
 * Returns the id or the class of an element as a state, which is all that tells what one with no text is for.
 * @param {Element} element
 */
function hintOf(element) {
  const attribute = ["id", "data-testid", "class"].find((name) => element.getAttribute(name));
  return attribute ? ` ${attribute}=${JSON.stringify(element.getAttribute(attribute)?.slice(0, 60))}` : "";
}

/**
 * Returns as a state what the markup and style of an element with no role say that it is for, or "".
 * @param {Element} element
 */
function useOf(element) {
  if (element.getAttribute("draggable") === "true") return " draggable";
  if (element.hasAttribute("onclick")) return " clickable";
  if (getComputedStyle(element).cursor === "pointer") {
    const parent = ancestryOf(element)[1];
    if (!parent || getComputedStyle(parent).cursor !== "pointer") return " clickable";
  }
  return Number(element.getAttribute("tabindex") ?? -1) >= 0 ? " focusable" : "";
}

/** Collects the rows of a document. */
class TreeReader {
  /** @type {Row[]} */
  rows = [];
  /** How many texts and elements are sure to be shown, on their own lines or in a name. */
  shownCount = 0;
  focused = focusedElement();

  /**
   * Adds the rows of what is drawn in an element. Text that only repeats textAbove is left out.
   * @param {Element} element
   * @param {number} depth
   * @param {string} textAbove is the name and value of the row above
   * @param {boolean} isShown
   */
  addChildren(element, depth, textAbove, isShown) {
    forEachChild(element, (child) => {
      if (child instanceof Element) this.addElement(child, depth, textAbove);
      else if (isShown && child instanceof Text) this.addText(child, depth, textAbove);
    });
  }

  /** @param {Text} node @param {number} depth @param {string} textAbove */
  addText(node, depth, textAbove) {
    if (node.previousSibling instanceof Text) return; // It was part of that one's whole text.
    const whole = node.wholeText.trim();
    const text = /\s\s|[^\S ]/.test(whole) && !keepsLines(node) ? collapse(whole) : whole;
    if (text) this.shownCount++;
    if (!textAbove.includes(text)) this.rows.push([depth, numberOf(node), "text", text.slice(0, maxText), "", ""]);
  }

  /** @param {Element} element @param {number} depth @param {string} textAbove */
  addElement(element, depth, textAbove) {
    if (element.hasAttribute("inert")) return;
    if (element.getAttribute("aria-hidden") === "true") return this.addIcon(element, depth);
    const isInClosedList = /^opt(ion|group)$/.test(element.localName) && !element.hasAttribute("hidden");
    const presence = isInClosedList ? "shown" : presenceOf(element);
    if (presence === "absent") return;
    if (presence === "invisible") return this.addChildren(element, depth, textAbove, false);
    if (element.localName.includes("-") && !shadowOf(element) && !checkedForRoots.has(element)) doubtful.push(element);
    const role = roleOf(element);
    if (role) return this.addWithRow(element, role, depth, "");
    const use = useOf(element);
    if (use || declaredNameOf(element) || captionOf(element)) return this.addWithRow(element, "generic", depth, use);
    this.addPlain(element, depth, textAbove);
  }

  /**
   * Adds what is in an element that only holds others. If that is nothing, the element may yet be an icon to click.
   * @param {Element} element @param {number} depth @param {string} textAbove
   */
  addPlain(element, depth, textAbove) {
    const shownBefore = this.shownCount;
    this.addChildren(element, depth, textAbove, true);
    if (this.shownCount === shownBefore) this.addTextless(element, depth, "");
  }

  /**
   * Adds an element that is hidden from screen readers, if it is a small one that may be clicked all the same.
   * @param {Element} element @param {number} depth
   */
  addIcon(element, depth) {
    const maxSide = 100;
    const { width, height } = element.getBoundingClientRect();
    const isIcon = width <= maxSide && height <= maxSide && presenceOf(element) === "shown";
    if (isIcon) this.addTextless(element, depth, useOf(element));
  }

  /**
   * Adds an element that shows no text. Unless its use is known, the bridge shows it only if it has a listener.
   * @param {Element} element @param {number} depth @param {string} use
   */
  addTextless(element, depth, use) {
    const { width, height } = element.getBoundingClientRect();
    if (width === 0 || height === 0 || element.parentElement?.closest("a[href], button")) return;
    const name = (element.getAttribute("title") ?? collapse(generatedTextOf(element))).slice(0, maxText);
    this.rows.push([depth, numberOf(element), use ? "generic" : roleIfListening, name, "", use + hintOf(element)]);
    if (!use) doubtful.push(element);
  }

  /** @param {Element} element @param {string} role @param {number} depth @param {string} use */
  addWithRow(element, role, depth, use) {
    const row = rowOf(element, role, depth);
    const [, , , name, value] = row;
    row[5] += element === this.focused ? `${use} focused` : use;
    const countWithRow = this.rows.push(row);
    const shownWithRow = ++this.shownCount;
    if (role === "iframe" || element instanceof HTMLTextAreaElement) return;
    this.addChildren(element, depth + 1, `${name}\n${collapse(value)}`, !(element instanceof HTMLOptionElement));
    if (name) return;
    const holdsOnlyText = this.rows.length === countWithRow + 1 && this.rows[countWithRow][2] === "text";
    if (holdsOnlyText && rolesNamedByLoneText.has(role)) {
      row[3] = /** @type {Row} */ (this.rows.pop())[3];
    } else if (this.shownCount === shownWithRow && (use || rolesNamedByContent.has(role))) {
      row[5] += hintOf(element);
    }
  }
}

/**
 * Reports whether the line breaks in a text are drawn, as in a <pre>.
 * @param {Text} node
 */
const keepsLines = (node) => /^(pre|break-spaces)/.test(getComputedStyle(ancestryOf(node)[0]).whiteSpace);

/** Returns the modal dialog on top, outside which nothing can be used, or undefined if none is open. */
function modalDialog() {
  const focusedIn = ancestryOf(focusedElement()).find((element) => element.matches("dialog:modal"));
  return focusedIn ?? [...document.querySelectorAll("dialog:modal")].at(-1);
}

/**
 * Returns what the bridge needs to judge this document, and the number of the frame in it that has the focus, if any.
 * @param {string} mark is a selector, of which the result says whether it matches an element
 */
function describeDocument(mark) {
  const focused = focusedElement();
  return {
    url: location.href,
    isMarked: document.querySelector(mark) !== null,
    focusedFrame: focused && isFrame(focused) ? numberOf(focused) : null,
  };
}

/**
 * Returns the document's snapshot as JSON, which passes through the protocol far faster than its objects would.
 * @param {string} mark is as for describeDocument
 */
function readTree(mark) {
  doubtful = [];
  const reader = new TreeReader();
  const modal = modalDialog();
  const root = document.body ?? document.documentElement;
  if (modal) reader.addElement(modal, 0, "");
  else if (root && isEditor(root)) reader.addElement(root, 0, "");
  else if (root) reader.addChildren(root, 0, "", presenceOf(root) === "shown");
  return JSON.stringify({
    document: describeDocument(mark),
    numberCount: numbered.length,
    doubtful: doubtful.map(numberOf),
    rows: reader.rows,
  });
}

/** Returns the doubtful elements of the last snapshot, whose closed shadow roots the bridge then hands in. */
function takeDoubtful() {
  const taken = doubtful;
  doubtful = [];
  for (const element of taken) checkedForRoots.add(element);
  return taken;
}
