// A change's diff, and taking changes back. Each undo first shows what it will do.

/** The files past this many are listed with their diffs closed. */
const maxOpenFiles = 5;

/**
 * Returns a view of a change, which loads itself, and again after an undo.
 * @param {string} id
 */
function changeView(id) {
  const view = make("div.stack.change", make("p.quiet", "Loading the change…"));
  const load = async () => {
    try {
      refill(view, ...changeContent(await post("/changes/diff", { id }), load));
    } catch (problem) {
      fill(view, make("p.notice.medium", inPageWords(/** @type {Error} */ (problem).message)));
    }
  };
  void load();
  return view;
}

/**
 * @param {Diff} diff
 * @param {() => Promise<void>} reload
 */
function changeContent({ change, files, omitted }, reload) {
  const { changeId: id, undoneBy, dropped } = change;
  const canUndo = !undoneBy && !dropped;
  /** @type {(label: string, work: () => Promise<void>, about?: string) => HTMLElement} */
  const action = (label, work, about) => button(".small", label, () => work().finally(reload), about);
  const fileViews = files.map((file, i) => fileView(file, i < maxOpenFiles,
    canUndo && files.length + omitted > 1 && action(file.detail === "a folder" ? "Undo this folder" : "Undo this file", () => undo(id, file.path), shortPath(file.path))));
  return [
    make("div.row",
      make("h3", `Change ${id}`),
      undoneBy && pill("info", "undone"),
      dropped && pill("info", "its kept files were erased"),
      make("span.spacer"),
      canUndo && action("Undo", () => undo(id, ""), `change ${id}`),
      undoneBy && action("Redo", () => undo(undoneBy, ""), `change ${id}`),
      action("Rewind to here", () => rewindTo(id), `change ${id}`)),
    ...fileViews,
    omitted > 0 && make("p.quiet", `There is no room to show ${count(omitted, "more file")}.`),
  ];
}

const verbTones = { added: "good", changed: "accent", removed: "error", moved: "info" };

/**
 * @param {FileDiff} file
 * @param {boolean} isOpen
 * @param {Content} undoButton
 */
function fileView({ verb, path, from, detail, hunks, note }, isOpen, undoButton) {
  const name = [
    pill(verbTones[verb], verb), " ",
    make("code", from && `${shortPath(from)} → `, shortPath(path)), " ",
    make("span.quiet", legible([detail, note].filter(Boolean).join("; "))),
  ];
  if (!hunks) return make("div.file", make("p", ...name), undoButton);
  const details = setProps(make("details", make("summary", ...name)), { open: isOpen });
  details.addEventListener("toggle", () => details.append(diffView(hunks)), { once: true });
  return make("div.file", details, undoButton);
}

/**
 * Returns a list of what an undo does to some files.
 * @param {Diff} diff
 */
function effectsOf({ files, omitted }) {
  const effects = { added: "Remove", changed: "Put back the earlier", removed: "Bring back", moved: "Move back" };
  const maxListed = 200;
  const unlisted = omitted + Math.max(files.length - maxListed, 0);
  return make("ul.effects",
    ...files.slice(0, maxListed).map(({ verb, path, from, isOverwritten }) => make("li",
      `${effects[verb]} `, make("code", shortPath(path)), from && make("span", " to ", make("code", shortPath(from))),
      " ", isOverwritten && pill("medium", "changed since"))),
    unlisted > 0 && make("li", `and ${count(unlisted, "more file")}`),
    files.length === 0 && make("li", "Put back git's own records"));
}

/**
 * Shows what undoing a change, or one path of it, would do, and does that if the person agrees.
 * @param {string} id
 * @param {string} path
 */
async function undo(id, path) {
  /** @type {Diff} */
  const diff = await post("/changes/diff", { id, path });
  const hasConflict = diff.files.some((file) => file.isOverwritten);
  const answer = await ask(path ? `Undo the change to ${legible(lastName(path))}?` : `Undo change ${id}?`, [
    effectsOf(diff),
    hasConflict && make("p.notice.medium",
      "An undo never overwrites what has changed since, so this one will be refused. Undo the later changes first, or rewind."),
    make("p.quiet", "An undo is a change too, and can be taken back."),
  ], ["Undo"]);
  if (answer) report(await post("/changes/undo", { id, path }), path ? `Undid ${lastName(path)}.` : `Undid change ${id}.`);
}

/**
 * Shows the changes after one, and undoes them if the person agrees.
 * @param {string} id
 */
async function rewindTo(id) {
  /** @type {Change[]} */
  const later = await post("/changes/since", { id });
  if (later.length === 0) return tell("good", `Nothing has changed since change ${id}.`);
  const items = later.map(({ changeId, time, tool, command, summary, paths }) => make("li",
    make("code", legible(command ?? tool.replaceAll("_", " "))), make("span.quiet", ` · change ${changeId}, ${formatTime(time)}`),
    make("p.quiet", summary && `${summary}: `, paths.map(shortPath).join(", "))));
  const answer = await ask(`Rewind to change ${id}?`, [
    make("p", `This undoes the ${count(later.length, "later change")}, in every project, newest first. Change ${id} stays.`),
    make("ul.effects", ...items),
  ], ["Rewind"]);
  if (!answer) return;
  const result = await post("/changes/undo", { id, later: later.map((change) => change.changeId) });
  report(result, `Undid ${count(later.length, "change")}.`);
}

/**
 * Tells how an undo went, with the remarks that follow the first line of its replies.
 * @param {{replies: string[], problem: string}} result
 * @param {string} success
 */
function report({ replies, problem }, success) {
  if (problem) tell("error", problem);
  else tell("good", [success, ...replies.flatMap((reply) => reply.split("\n").slice(1))].join("\n"));
}
