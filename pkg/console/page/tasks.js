// Tasks: the board that all clients share.

const statusTitles = {
  pending: "To do",
  in_progress: "In progress",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Cancelled",
};

/**
 * Calls a tool of the task or the memory bridge.
 * @param {string} tool
 * @param {object} args
 */
const callStore = (tool, args) => post("/stores/call", { tool, arguments: args });

/** @implements {Section} */
class Tasks {
  shown = "";
  takeTurn = turns();
  /** How many tasks a column shows. */
  limit = 30;
  text = searchField("Search the tasks", () => this.refresh());
  newTitle = field("A new task");
  board = make("div.board");
  element = make("div.stack",
    heading("Tasks", "The work that every client shares."),
    make("div.pair", make("div.row", this.text), formRow([this.newTitle], button("", "Add task", () => this.add()))),
    this.board);

  async refresh() {
    const isLatest = this.takeTurn();
    const columns = await Promise.all(Object.entries(statusTitles).map(async ([status, title]) =>
      ({ status, title, ...await callStore("list_tasks", { status, query: this.text.value, limit: this.limit }) })));
    if (!isLatest() || JSON.stringify(columns) === this.shown) return;
    this.shown = JSON.stringify(columns);
    const isShown = (/** @type {{status: string, total: number}} */ { status, total }) =>
      total > 0 || (status !== "failed" && status !== "cancelled");
    refill(this.board, ...columns.filter(isShown).map((column) => this.column(column)));
  }

  /** @param {{title: string, tasks: Task[], total: number}} column */
  column({ title, tasks, total }) {
    const showMore = () => {
      this.limit *= 2;
      return this.refresh();
    };
    return setProps(make("section.stack",
      make("h2", `${title} · ${total.toLocaleString()}`),
      ...tasks.map((task) => this.card(task)),
      total === 0 && make("p.quiet", "None"),
      total > tasks.length && tasks.length === this.limit && button("", "Show more", showMore, title)), { ariaLabel: title });
  }

  /** @param {Task} task */
  card({ id, title, status, priority, project, assignee, due, overdue, progress, openBlockers }) {
    const details = [`#${id}`, project, assignee, progress && status !== "completed" && `${progress}%`, !overdue && due && `due ${due}`];
    return setProps(make("button.card.task",
      make("b", legible(title)),
      make("span.row",
        make("span.quiet", legible(details.filter(Boolean).join(" · "))),
        (priority === "critical" || priority === "high") && pill(priority, priority),
        overdue && pill("error", "overdue"),
        Boolean(openBlockers) && pill("medium", "blocked"))), { onclick: () => attempt(() => this.open(id)) });
  }

  async add() {
    await callStore("create_task", { title: this.newTitle.value });
    this.newTitle.value = "";
    await this.refresh();
  }

  /**
   * Shows a task with its history, and saves the status and the note that the person gives it.
   * @param {number} id
   */
  async open(id) {
    /** @type {Task} */
    const task = await callStore("get_task", { id });
    const status = setProps(choice("Status", statusTitles, () => {}), { value: task.status });
    const note = field("A note for its history");
    const events = (task.history ?? []).map(({ at, by, change, note: text }) => make("li",
      legible([change, text].filter(Boolean).join(": ")), make("p.quiet", `${clientTitle(by)}, ${formatTime(at)}`)));
    const answer = await ask(legible(task.title), [
      task.description && make("p.prose", legible(task.description)),
      facts([
        ["Project", legible(task.project ?? "")],
        ["Priority", task.priority],
        ["Assignee", legible(task.assignee ?? "")],
        ["Due", task.due],
        ["Waits for", task.blockers?.map((other) => `#${other.id} ${legible(other.title)}`).join(", ")],
      ]),
      make("h2", "History"),
      make("ul.effects", ...events),
      make("div.row.form", status, note),
    ], ["Save"]);
    if (!answer || (status.value === task.status && !note.value)) return;
    await callStore("update_task", { id, note: note.value, ...(status.value !== task.status && { status: status.value }) });
    await this.refresh();
  }
}
