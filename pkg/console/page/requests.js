// Requests: what waits for the person, and what they have allowed.

/** @implements {Section} */
class Requests {
  /** What is on the page, so that nothing moves under the pointer unless it has changed. */
  shown = "";
  waiting = make("div.stack");
  answered = make("div.stack");
  element = make("div.stack",
    heading("Requests", "What a model may do only if you agree. Each answer holds for exactly what is shown."),
    this.waiting,
    this.answered);

  async refresh() {
    /** @type {Approval[]} */
    const all = await post("/requests");
    if (JSON.stringify(all) === this.shown) return;
    const firstNew = all.find((request) => request.answer === "waiting")?.hash;
    const hasMoved = this.shown !== "" && firstNew !== this.waiting.dataset.first;
    [this.shown, this.waiting.dataset.first] = [JSON.stringify(all), firstNew];
    const cards = all.filter((request) => request.answer === "waiting").map((request) => this.card(request));
    refill(this.waiting, ...cards,
      cards.length === 0 && make("div.card", emptyNote("Nothing is waiting", "A request appears here as soon as it is made.")));
    if (hasMoved) this.ignoreStrayClicks();
    refill(this.answered,
      this.list("Always allowed", all.filter((request) => request.answer === "always"), "Revoke"),
      this.list("Allowed once, and not yet used", all.filter((request) => request.answer === "once"), "Revoke"),
      this.list("Denied in the last ten minutes", all.filter((request) => request.answer === "denied"), "Clear"));
  }

  /** Keeps a click that was meant for one request from landing on another that has just taken its place. */
  ignoreStrayClicks() {
    this.waiting.classList.add("settling");
    setTimeout(() => this.waiting.classList.remove("settling"), 600);
  }

  /**
   * @param {Approval} request
   * @param {string} answer
   * @param {string} news
   */
  async answer({ hash }, answer, news) {
    await post("/requests/answer", { hash, answer }).finally(() => this.refresh());
    tell("good", news);
  }

  /** @param {Approval} request */
  card(request) {
    const { id, kind, question, subject, standing, lasting, time } = request;
    const allowed = "Allowed. If the model has stopped, tell it to go on.";
    const asked = question.indexOf("?") + 1;
    const about = `${kind} ${id}`;
    return make("article.card.stack.request",
      make("div.row", pill("high", kind), make("span.quiet", formatTime(time))),
      make("p.prose", make("b", question.slice(0, asked)), question.slice(asked)),
      /^@@ -\d/m.test(subject) ? diffView(subject) : setProps(make("pre", subject), { tabIndex: 0 }),
      standing && make("p.quiet", "Always allows, from now on: ", make("code", standing.join(", "))),
      make("div.row",
        !lasting && button(".primary", "Allow once", () => this.answer(request, "once", allowed), about),
        standing && button(lasting ? ".primary" : "", "Always allow", () => this.answer(request, "always", allowed), about),
        button(".danger", "Deny", () => this.answer(request, "denied", "Denied."), about)));
  }

  /**
   * @param {string} title
   * @param {Approval[]} requests
   * @param {string} label of the button that forgets one
   */
  list(title, requests, label) {
    const items = requests.map((request) => make("li",
      pill("info", request.kind), make("code.grows.clamped", request.subject),
      button(".small", label, () => this.answer(request, "revoked", "You will be asked again."), request.subject.slice(0, 100))));
    return items.length > 0 && make("section.card.stack", make("h2", title), make("ul.lines", ...items));
  }
}
