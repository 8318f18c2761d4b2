// Shows what list_changes has answered: a list of changes, or one change's diff.

/** @typedef {{changeId: string, time: string, tool: string, paths: string[], command?: string, summary?: string, undoneBy?: string}} Change */

const host = new Host();

/**
 * Calls a tool through the host, and returns its text.
 * @param {string} name
 * @param {object} args
 */
const call = async (name, args) => textOf(await host.request("tools/call", { name, arguments: args }));

/**
 * @param {string} tone
 * @param {string} text
 */
function tell(tone, text) {
  setProps(byId("news"), { hidden: false, className: `notice ${tone}`, textContent: legible(text) });
}

/** @param {Error} problem */
const tellProblem = (problem) => tell("error", problem.message);

/**
 * Returns the button that undoes a change. The first press shows the diff, and the second undoes it.
 * @param {string} changeId
 * @param {HTMLDetailsElement} details
 */
function undoButton(changeId, details) {
  const button = actionButton(".small", "Undo…", async () => {
    if (button.textContent === "Undo…") {
      details.open = true;
      button.textContent = "Undo this change";
      button.classList.add("primary");
      return;
    }
    await call("undo_change", { changeId }).then((reply) => {
      tell("good", reply);
      button.replaceWith(pill("info", "undone"));
    }, tellProblem);
  });
  return button;
}

/** @param {Change} change */
function changeCard({ changeId, time, tool, paths, command, summary, undoneBy }) {
  const names = paths.map((path) => path.split(/[\\/]/).pop()).join(", ");
  const details = document.createElement("details");
  fill(details, make("summary", make("b", legible(command ?? `${tool.replaceAll("_", " ")} ${names}`)),
    make("span.quiet", ` · ${[summary, `change ${changeId}`, formatTime(time)].filter(Boolean).join(" · ")}`)));
  const showDiff = () => call("list_changes", { changeId }).then((diff) => details.append(diffView(diff.replace(/.*\n?/, ""))), tellProblem);
  details.addEventListener("toggle", showDiff, { once: true });
  return make("div.card", details, undoneBy ? pill("info", "undone") : undoButton(changeId, details));
}

/**
 * Returns the card of a diff, whose first line names its change.
 * @param {string} changeId
 * @param {string} text
 */
function diffCard(changeId, text) {
  const [heading, ...lines] = text.split("\n");
  const details = setProps(document.createElement("details"), { open: true });
  fill(details, make("summary", make("b", legible(heading))), diffView(lines.join("\n")));
  return make("div.card", details, undoButton(changeId, details));
}

async function start() {
  await host.initialize("Drawbridge changes");
  const text = textOf(await host.toolResult);
  const shownId = /^change (\d+)/.exec(text)?.[1];
  const cards = shownId ? [diffCard(shownId, text)] : JSON.parse(text).changes.map(changeCard);
  fill(byId("changes"), ...cards, cards.length === 0 && make("p.quiet", "There are no changes."));
}

start().catch(tellProblem);
