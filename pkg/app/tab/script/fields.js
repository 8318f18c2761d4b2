// Giving controls their values, and reading them back.

/**
 * What the last action should have brought about, or undefined if that cannot be known.
 * @type {{element: Element, holds(): boolean} | undefined}
 */
let expectation;

/** Returns the row of the last action's control if that does not hold what was asked for, and otherwise null. */
function readBack() {
  if (!expectation || expectation.holds()) return null;
  return rowOf(expectation.element, roleOf(expectation.element), 0);
}

/** @param {Element} element */
function checkEnabled(element) {
  const control = element.closest("button, input, select, textarea, option");
  if (control?.matches(":disabled") || element.closest("[aria-disabled=true]")) throw new Problem("is disabled");
}

/** @param {Element} element */
const isCheckable = (element) => ["checkbox", "radio", "switch"].includes(roleOf(element));

/**
 * Checks that a node can be clicked, and expects a single click on a checkbox, a switch or a radio button to set it.
 * @param {number} number
 * @param {number} count
 */
function prepareClick(number, count) {
  const element = controlOf(number);
  checkEnabled(element);
  const state = () => / checked\S*/.exec(statesOf(element))?.[0];
  const before = state();
  const isSet = () => (roleOf(element) === "radio" ? state() !== undefined : state() !== before);
  // A control that the page has replaced no longer shows its state.
  const holds = () => isSet() || !element.isConnected;
  const tellsState = element instanceof HTMLInputElement || element.hasAttribute("aria-checked");
  expectation = count === 1 && isCheckable(element) && tellsState ? { element, holds } : undefined;
  return locate(number);
}

/**
 * Gives a node the focus, and returns the element that then has it, which may be a field inside the node.
 * @param {number} number
 */
function focusOn(number) {
  const around = ancestryOf(controlOf(number));
  const element = /** @type {HTMLElement} */ (around.find(isEditor) ?? around[0]);
  checkEnabled(element);
  element.focus();
  const focused = focusedElement();
  if (!focused || !ancestryOf(focused).includes(element)) throw new Problem("cannot take the focus");
  return focused;
}

/** @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/**
 * A value of the right form for each type of input that is set as a whole, since its keys depend on the locale.
 * @type {Map<string, string>}
 */
const examples = new Map(
  Object.entries({
    color: "#ff8800", date: "1990-05-17", "datetime-local": "1990-05-17T13:45", month: "1990-05", range: "7",
    time: "13:45", week: "1990-W20",
  }),
);

/**
 * Returns the value that an input makes of a text, and leaves the input alone. It throws if the input cannot hold it.
 * @param {HTMLInputElement} input
 * @param {string} text
 */
function acceptedValue(input, text) {
  const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
  trial.value = text.trim();
  if (input.type === "range") {
    if (text.trim() !== "" && Number(trial.value) === Number(text)) return trial.value;
    throw new Problem(`takes a number from ${input.min || 0} to ${input.max || 100} in steps of ${input.step || 1}`);
  }
  const isKept = input.type === "color" ? trial.value === text.trim().toLowerCase() : trial.value !== "" || text === "";
  if (!isKept) throw new Problem(`takes a value such as ${examples.get(input.type) ?? "12.5"}`);
  return trial.value;
}

/**
 * Starts to give a control a text as its value. It returns what the bridge must still do: "keys" to type the text over
 * the selection, "steps" to press arrow keys, or "nothing".
 * @param {number} number
 * @param {string} text
 */
function prepareTyping(number, text) {
  const element = focusOn(number);
  const role = roleOf(element);
  if (/ readonly/.test(statesOf(element))) throw new Problem("is read-only");
  if (element instanceof HTMLSelectElement) {
    selectOptions(numberOf(element), [text]);
    return "nothing";
  }
  if (element instanceof HTMLInputElement && examples.has(element.type)) {
    const value = acceptedValue(element, text);
    expectation = { element, holds: () => element.value === value };
    element.value = value;
    announceChange(element);
    return "nothing";
  }
  if (element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && takesKeys(element))) {
    prepareField(element, text);
    return "keys";
  }
  if (element instanceof HTMLElement && element.isContentEditable) {
    expectation = { element, holds: () => collapse(element.innerText) === collapse(text) };
    getSelection()?.selectAllChildren(element);
    return "keys";
  }
  if (!element.hasAttribute("aria-valuenow")) {
    throw new Problem(`is a ${role || element.localName}, and takes no text; the action press sends it a key`);
  }
  if (text.trim() === "" || Number.isNaN(Number(text))) throw new Problem("takes a number");
  expectation = { element, holds: () => currentNumber() === Number(text) };
  return "steps";
}

/** @param {HTMLInputElement} input */
const takesKeys = (input) => ["textbox", "searchbox", "spinbutton"].includes(inputRoles.get(input.type) ?? "");

/**
 * Selects what a field holds, and expects a text in its place.
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {string} text
 */
function prepareField(field, text) {
  if (field instanceof HTMLInputElement && text.includes("\n")) {
    throw new Problem("takes only one line; the action press sends Enter");
  }
  if (field instanceof HTMLInputElement && field.type === "number") acceptedValue(field, text);
  const value = ["email", "number", "url"].includes(field.type) ? text.trim() : text;
  expectation = { element: field, holds: () => field.value === value };
  field.select();
}

/** Returns the number that the slider of the last action shows. */
const currentNumber = () => Number(expectation?.element.getAttribute("aria-valuenow"));

/**
 * Returns the option that has a label or else a value. A label in another letter case comes last.
 * @param {HTMLSelectElement} list
 * @param {string} wanted
 */
function optionOf(list, wanted) {
  const options = [...list.options];
  const label = collapse(wanted);
  const option =
    options.find((one) => collapse(one.label) === label) ??
    options.find((one) => one.value === wanted) ??
    options.find((one) => collapse(one.label).toLowerCase() === label.toLowerCase());
  if (!option) {
    const labels = JSON.stringify(options.map((one) => one.label));
    throw new Problem(`has no option ${JSON.stringify(wanted)}; it has ${labels}`);
  }
  if (option.matches(":disabled")) throw new Problem(`has the option ${JSON.stringify(option.label)} disabled`);
  return option;
}

/**
 * Selects exactly some options of a <select>.
 * @param {number} number
 * @param {string[]} labels
 */
function selectOptions(number, labels) {
  const list = controlOf(number);
  if (!(list instanceof HTMLSelectElement)) {
    throw new Problem("is not a <select>; click its options, with the key Control for more than one");
  }
  if (!list.multiple && labels.length !== 1) throw new Problem("takes exactly one option");
  const wanted = labels.map((label) => optionOf(list, label));
  focusOn(number);
  const summary = (/** @type {Iterable<HTMLOptionElement>} */ options) =>
    JSON.stringify([...new Set(options)].map(({ value, label }) => [value, label]).sort());
  const expected = summary(wanted);
  expectation = { element: list, holds: () => summary(list.selectedOptions) === expected };
  for (const option of list.options) option.selected = wanted.includes(option);
  announceChange(list);
}

/**
 * Returns the number of the file input for which a node stands, or null if it stands for none.
 * @param {number} number
 */
function fileInputOf(number) {
  const control = controlOf(number);
  return control instanceof HTMLInputElement && control.type === "file" ? numberOf(control) : null;
}

/**
 * Gives a file input some files. The input need not be in the document, as one that a button has opened often is not.
 * @param {number | HTMLInputElement} target
 * @param {{name: string, type: string, modified: number, base64: string}[]} files
 */
function setFiles(target, files) {
  const input = /** @type {HTMLInputElement} */ (typeof target === "number" ? nodeOf(target) : target);
  checkEnabled(input);
  if (input.webkitdirectory) throw new Problem("takes a folder, which cannot be uploaded");
  if (files.length > 1 && !input.multiple) throw new Problem("takes only one file");
  const transfer = new DataTransfer();
  for (const { name, type, modified, base64 } of files) {
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
    transfer.items.add(new File([bytes], name, { type, lastModified: modified }));
  }
  input.files = transfer.files;
  // It is read back before the page is told, since many pages empty the input once they have taken its files.
  if (input.files.length !== files.length) throw new Problem("did not take the files");
  announceChange(input);
}
