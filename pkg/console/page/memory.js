// Memory: what is remembered, to search, correct and forget.

/** @implements {Section} */
class Memory {
  shown = "";
  takeTurn = turns();
  /** The offset of each page up to the one that is shown. */
  offsets = [0];
  text = searchField("Search what is remembered", () => this.turnTo([0]));
  entities = make("div.entities");
  pager = make("div.row.centred");
  element = make("div.stack",
    heading("Memory", "What models have saved, for every chat and client."),
    make("div.row", this.text),
    this.entities,
    this.pager);

  /** @param {number[]} offsets */
  turnTo(offsets) {
    this.offsets = offsets;
    return this.refresh();
  }

  async refresh() {
    const isLatest = this.takeTurn();
    /** @type {Graph} */
    const graph = await callStore("search_nodes", { query: this.text.value, limit: 24, offset: this.offsets.at(-1) });
    const state = JSON.stringify([graph, Boolean(this.text.value), this.offsets]);
    if (!isLatest() || state === this.shown) return;
    this.shown = state;
    const { entities, relations, nextOffset } = graph;
    const empty = this.text.value
      ? emptyNote("Nothing matches", "Try a name, or other words.")
      : emptyNote("Nothing is remembered", "Tell a model to remember something, and it appears here.");
    refill(this.entities, ...entities.map((entity) => this.card(entity, relations)), entities.length === 0 && make("div.card", empty));
    refill(this.pager,
      this.offsets.length > 1 && button("", "Previous", () => this.turnTo(this.offsets.slice(0, -1))),
      nextOffset !== undefined && button("", "Next", () => this.turnTo([...this.offsets, nextOffset])));
  }

  /**
   * @param {Graph["entities"][0]} entity
   * @param {Graph["relations"]} relations
   */
  card({ name, entityType, observations }, relations) {
    const items = observations.map((text) => make("li", make("span.grows.prose", legible(text)),
      make("span.row.tools",
        button(".small", "Correct", () => this.correct(name, text), text.slice(0, 100)),
        button(".small.danger", "Forget", () => this.forget(name, text), text.slice(0, 100)))));
    const links = relations.filter(({ from }) => from === name).map(({ relationType, to }) => `${relationType} ${to}`);
    return make("article.card.stack",
      make("div.row", make("h3", legible(name)), entityType && pill("info", legible(entityType)), make("span.spacer"),
        button(".small.danger", "Forget all", () => this.forget(name, ""), name)),
      make("ul.lines", ...items),
      links.length > 0 && make("p.quiet", legible(links.join(" · "))));
  }

  /**
   * @param {string} entityName
   * @param {string} old
   */
  async correct(entityName, old) {
    const editor = setProps(document.createElement("textarea"), { value: old, rows: 4, ariaLabel: "What is right", autofocus: true });
    const answer = await ask(`Correct what is remembered of ${legible(entityName)}`, [
      editor, make("p.quiet", "The earlier text stays in its history, and no search finds it. To erase it, forget it instead."),
    ], ["Save"]);
    const text = editor.value.trim();
    if (!answer || !text || text === old) return;
    await callStore("add_observations", { observations: [{ entityName, contents: [text], supersedes: [old] }] });
    await this.refresh();
    tell("good", "Corrected.");
  }

  /**
   * @param {string} entity
   * @param {string} observation or "" for all of the entity
   */
  async forget(entity, observation) {
    const what = observation
      ? make("p.notice.prose", legible(observation))
      : make("p", `This erases ${legible(entity)}, with all that is remembered of it, its history and its relations.`);
    if (!await ask("Forget this for good?", [what, make("p.quiet", "This cannot be undone.")], ["Forget"])) return;
    const news = await post("/stores/forget", { entity, observation }).finally(() => this.refresh());
    tell("good", news);
  }
}
