// The page's entry point: it signs in, opens the section that the address names, and keeps that up to date.

/** @implements {Section} */
class Compliance {
  folder = field("A repository in an allowed folder");
  choices = make("ul.lines");
  element = make("div.stack",
    heading("Compliance", "Scan a repository for secrets, vulnerable packages and unsafe infrastructure."),
    make("section.card.stack", make("h2", "Choose a repository"), this.choices,
      formRow([this.folder], button("", "Open", () => location.assign(dashboardOf(this.folder.value))))));

  async refresh() {
    /** @type {[Access, CallPage]} */
    const [{ reach }, { projects }] = await Promise.all([post("/access"), post("/activity")]);
    const paths = distinct([...reach.folders.map((folder) => folder.path), ...projects]);
    refill(this.choices, ...paths.map((path) => make("li", setProps(make("a", shortPath(path)), { href: dashboardOf(path) }))));
  }
}

/** @param {string} repoPath */
const dashboardOf = (repoPath) => `/compliance?${new URLSearchParams({ repoPath })}`;

/** @type {Record<string, new () => Section>} */
const sectionTypes = { activity: Activity, requests: Requests, access: AccessSection, tasks: Tasks, memory: Memory, compliance: Compliance };

/** @type {Section | undefined} */
let section;
/** The state of the chain and the requests that the section was last loaded for. */
let shownState = "";

/** Returns the name of the section in the address. */
function namedSection() {
  const name = new URLSearchParams(location.search).get("page") ?? "";
  return Object.hasOwn(sectionTypes, name) ? name : "activity";
}

async function openSection() {
  section = new sectionTypes[namedSection()]();
  shownState = "";
  markSection(namedSection());
  fill(byId("news"));
  fill(byId("section"), section.element);
  await keepUp();
}

/** Asks whether there is anything new, and if so has the section show it. */
async function keepUp() {
  try {
    const { mark, waiting, home } = await post("/pulse", { isInView: !document.hidden });
    homeFolder = home;
    byId("trouble").hidden = true;
    byId("to-requests").children[0].textContent = waiting.length > 0 ? waiting.length : "";
    document.title = `${waiting.length > 0 ? `(${waiting.length}) ` : ""}${byId(`to-${namedSection()}`).firstChild?.textContent} · Drawbridge`;
    const state = `${mark} ${waiting}`;
    if (state === shownState || document.hidden) return;
    const refreshed = section;
    await refreshed?.refresh();
    // Reading a store is itself on the chain, and must not lead to reading it again.
    const readsStore = refreshed instanceof Tasks || refreshed instanceof Memory;
    const stateNow = readsStore ? `${(await post("/pulse")).mark} ${waiting}` : state;
    if (refreshed === section) shownState = stateNow;
  } catch (problem) {
    showTrouble(/** @type {Error} */ (problem));
  }
}

/** @param {Error} problem */
function showTrouble(problem) {
  if (!(problem instanceof SignedOut)) {
    setProps(byId("trouble"), { hidden: false, textContent: inPageWords(problem.message) });
    return;
  }
  section = undefined;
  byId("trouble").hidden = true;
  fill(byId("section"), make("div.card.stack.empty",
    make("h1", "This tab is not signed in"),
    make("p.quiet", "Each address of the console works once, so that no program can use it in your place."),
    make("p", button(".primary", "Open the console again", async () => {
      await post("/reopen");
      tell("good", "It has opened in a new tab. You can close this one.");
    }))));
}

async function start() {
  showMenu(namedSection());
  await signIn();
  byId("sections").onclick = (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    void openSection();
    byId("section").focus();
  };
  addEventListener("popstate", () => void openSection());
  await openSection();
  while (section) {
    await new Promise((resolve) => setTimeout(resolve, 500));
    await keepUp();
  }
}

start().catch(showTrouble);
