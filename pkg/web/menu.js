// The bar at the top of the console's pages.

/** The console's sections, by the name in their address. */
const sectionTitles = {
  activity: "Activity",
  requests: "Requests",
  access: "Access",
  tasks: "Tasks",
  memory: "Memory",
  compliance: "Compliance",
};

/**
 * Shows the bar, with a link to each section.
 * @param {string} current
 */
function showMenu(current) {
  const links = Object.entries(sectionTitles).map(([name, title]) =>
    setProps(make("a", title, make("span.badge")), { href: `/?page=${name}`, id: `to-${name}` }));
  fill(byId("sections"), ...links);
  byId("menu").hidden = false;
  markSection(current);
}

/** @param {string} current */
function markSection(current) {
  for (const name of Object.keys(sectionTitles)) byId(`to-${name}`).ariaCurrent = name === current ? "page" : null;
}
