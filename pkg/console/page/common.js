// What the sections share: wording, messages, fields and the dialog.

/** The person's home folder, once the server has named it. */
let homeFolder = "";

/**
 * Returns a path with ~ for the home folder.
 * @param {string} path
 */
function shortPath(path) {
  const isAtHome = homeFolder.length > 1 && path.startsWith(homeFolder) && /^([\\/]|$)/.test(path.slice(homeFolder.length));
  return legible(isAtHome ? `~${path.slice(homeFolder.length)}` : path);
}

/** @param {string} path */
const lastName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

/**
 * What the bridges and the command line say, and what that is on this page.
 * @type {[RegExp, string][]}
 */
const pageWords = [
  [/this [\w ]+ needs the person's approval.*/s, "this needs your approval. Answer it under Requests, and then try again"],
  [/the person declined this ([\w ]+);.*/s, "you have denied this $1. Clear that under Requests to be asked again"],
  [/; list_changes or `drawbridge changes` shows those that are kept/, ". It is too old to be kept"],
  [/there is no change "(\d+)"/, "change $1 can no longer be shown or undone"],
  [/name the folders to allow, as in `.*?`/, "allow a folder first"],
  [/`drawbridge doctor` says/g, "“Check the setup” says"],
  [/nothing matches; `drawbridge memory export`.*/, "that is no longer remembered"],
  [/^.*`drawbridge console` shows.*\n?/m, ""],
  [/ ?\[change \d+\]/g, ""],
  [/\bthe person\b/g, "you"],
];

/**
 * Returns a message as a sentence that speaks of this page.
 * @param {string} message
 */
function inPageWords(message) {
  let text = pageWords.reduce((so, [pattern, words]) => so.replace(pattern, words), message).trim();
  if (homeFolder.length > 1) text = text.replaceAll(`${homeFolder}/`, "~/");
  return legible(text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)));
}

/**
 * Shows a message at the foot of the page. Good news goes away by itself.
 * @param {"good" | "error"} tone
 * @param {string} message
 */
function tell(tone, message) {
  const close = setProps(actionButton(".small", "Close", () => note.remove()), { ariaLabel: "Close this message" });
  const note = make(`div.card.${tone}`, make("p", inPageWords(message)), close);
  fill(byId("news"), note);
  const readingTime = 4000 + 60 * message.length;
  if (tone === "good") setTimeout(() => note.remove(), readingTime);
}

/**
 * Does some work, and tells the person if it fails.
 * @param {() => unknown} work
 */
async function attempt(work) {
  try {
    await work();
  } catch (problem) {
    tell("error", /** @type {Error} */ (problem).message);
  }
}

/**
 * Returns a button whose failure is told to the person.
 * @param {string} classes
 * @param {string} label
 * @param {() => unknown} work
 * @param {string} [about] what it acts on, for those who hear the page
 */
const button = (classes, label, work, about) =>
  setProps(actionButton(classes, label, () => attempt(work)), { ariaLabel: about ? `${label}: ${about}` : null });

/**
 * Returns a text field.
 * @param {string} label
 * @param {Record<string, unknown>} properties
 */
const field = (label, properties = {}) =>
  setProps(document.createElement("input"), { type: "text", ariaLabel: label, placeholder: label, spellcheck: false, ...properties });

/**
 * Returns a field that calls search when the person has paused in typing.
 * @param {string} label
 * @param {() => unknown} search
 */
function searchField(label, search) {
  let timer = 0;
  return field(label, {
    type: "search",
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => attempt(search), 80);
    },
  });
}

/**
 * Returns a list to choose from.
 * @param {string} label
 * @param {Record<string, string>} titles by value
 * @param {() => unknown} onChange
 */
function choice(label, titles, onChange) {
  const select = setProps(document.createElement("select"), { ariaLabel: label, onchange: () => attempt(onChange) });
  select.append(...Object.entries(titles).map(([value, title]) => new Option(title, value)));
  return select;
}

/**
 * Returns a row of fields with a button, which Enter in a field presses too.
 * @param {Content[]} fields
 * @param {HTMLElement} submit
 */
function formRow(fields, submit) {
  return setProps(make("div.row.form", ...fields, submit), {
    /** @param {KeyboardEvent} event */
    onkeydown(event) {
      if (event.key === "Enter" && !event.isComposing && event.target instanceof HTMLInputElement) submit.click();
    },
  });
}

/**
 * Returns the top of a section.
 * @param {string} title
 * @param {string} about
 */
const heading = (title, about) => make("header", make("h1", title), make("p.quiet", about));

/**
 * Returns what stands in place of an empty list.
 * @param {string} title
 * @param {string} advice
 */
const emptyNote = (title, advice) => make("div.empty", make("h3", title), make("p.quiet", advice));

/**
 * Replaces an element's children. If the keyboard was on one of them, it goes to the new one of the same name, or else
 * stays near.
 * @param {HTMLElement} element
 * @param {Content[]} content
 */
function refill(element, ...content) {
  /** @param {Element} control */
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, ...content);
  if (!focused || focused === document.activeElement) return;
  const controls = /** @type {HTMLElement[]} */ ([...element.querySelectorAll("button, input, select, summary")]);
  (controls.find((control) => nameOf(control) === nameOf(focused)) ?? setProps(element, { tabIndex: -1 })).focus();
}

/**
 * Returns a function that numbers requests. What that returns tells whether its request is still the latest.
 * @returns {() => () => boolean}
 */
function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}

/**
 * Opens the dialog, and returns the label of the button that closed it, or "" if the person left it.
 * @param {string} title
 * @param {Content[]} content
 * @param {string[]} answers
 * @returns {Promise<string>}
 */
function ask(title, content, answers) {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("dialog"));
  const leave = setProps(button("", answers.length > 0 ? "Cancel" : "Close", () => dialog.close()), { autofocus: true });
  fill(dialog,
    setProps(make("h1", title), { id: "dialog-title" }),
    make("div.stack.body", ...content),
    make("div.row.answers", leave, ...answers.map((label) => button(".primary", label, () => dialog.close(label)))));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** The names under which the person's own acts are on the chain. */
const ownClients = { console: "You, here", terminal: "You, in a terminal", drawbridge: "Command line", dashboard: "You, in Compliance" };

/** @type {Record<string, string>} */
const clientTitles = { ...ownClients, "claude-ai": "Claude Desktop", "claude-code": "Claude Code" };

/** @param {string} client */
const clientTitle = (client) => (Object.hasOwn(clientTitles, client) ? clientTitles[client] : legible(client));
