// Drives the console in Chromium, for console_browser_test.go. Every control is worked by keyboard.
const assert = require("node:assert/strict");
const { ask, button, host, picture, run, sees, setup } = require("../../../internal/testkit/pages.cjs");

/** Presses Tab until the keyboard is on a control, which shows that it can be reached that way. */
async function tabTo(page, control) {
  await control.waitFor();
  for (let presses = 0; !await control.evaluate((element) => element === document.activeElement); presses++) {
    assert.ok(presses < 200, `Tab does not reach ${control}`);
    await page.keyboard.press("Tab");
  }
}

async function press(page, control) {
  await tabTo(page, typeof control === "object" && "waitFor" in control ? control : button(page, control).first());
  await page.keyboard.press("Enter");
}

async function type(page, label, text) {
  await tabTo(page, page.getByLabel(label, { exact: true }));
  await page.keyboard.press("ControlOrMeta+A");
  await (text ? page.keyboard.type(text) : page.keyboard.press("Delete"));
}

const goTo = (page, section) => press(page, page.getByRole("link", { name: new RegExp(`^${section}`) }));
const news = (page, text) => sees(page.locator("#news"), text);
const confirm = (page, label) => press(page, button(page.getByRole("dialog"), label));
const row = (page, text) => page.locator(".call", { hasText: text }).first();
const openRow = (page, text) => press(page, row(page, text).locator("> summary"));
const hasRows = (page, wanted) => page.waitForFunction((n) => document.querySelectorAll(".call").length === n, wanted);

async function eventually(what, pattern) {
  for (let tries = 0; tries < 200; tries++) {
    if (pattern.test(await ask(what))) return;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  assert.match(await ask(what), pattern);
}

/** Checks that the page fits a narrow window and holds no markup of a model's, and takes its pictures. */
async function look(page, name) {
  assert.equal(await page.locator("img").count(), 0);
  await picture(page, `${name}-light`, false);
  await page.emulateMedia({ colorScheme: "dark" });
  await picture(page, `${name}-dark`, false);
  await page.setViewportSize({ width: 360, height: 780 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360);
  await picture(page, `${name}-narrow`, false);
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 1280, height: 860 });
}

async function activity(page) {
  await openRow(page, "Edit file shop/src/cart.js");
  await sees(page, "item.price * item.quantity");
  await page.getByRole("heading", { name: "Activity" }).click();
  await look(page, "changes");
  await openRow(page, "Edit file Launch plan.docx");
  await sees(page, "+We ship in June.");

  await ask("markup");
  await openRow(page, setup.markup);
  await sees(page, `+${setup.markup}`);
  await sees(page, "item.price * item.quantity"); // A row stays open as others arrive.

  await page.getByLabel("Client").selectOption("Claude Desktop");
  await hasRows(page, 3);
  await page.getByLabel("Show").selectOption("Problems");
  await hasRows(page, 1);
  await page.reload();
  await sees(page, "id_ed25519");
  await hasRows(page, 1);
  await goTo(page, "Activity");
  await page.getByLabel("Project").selectOption("~/projects/shop");
  await type(page, "Search the activity", "RM DOCS");
  await hasRows(page, 1);

  await openRow(page, "rm -r docs");
  await press(page, /^Undo this file.*returns/);
  await sees(page.getByRole("dialog"), "Bring back ~/projects/shop/docs/returns.md");
  await look(page, "undo");
  await page.keyboard.press("Escape");
  assert.doesNotMatch(await ask("files"), /returns/);
  await press(page, /^Undo this file.*returns/);
  await confirm(page, "Undo");
  await news(page, "Undid returns.md");
  assert.match(await ask("files"), /returns\.md\n$/);

  await goTo(page, "Activity");
  await openRow(page, "Edit file Launch plan.docx");
  await press(page, "Rewind to here: change 2");
  await sees(page.getByRole("dialog"), "This undoes the 3 later changes");
  await confirm(page, "Rewind");
  await news(page, "Undid 3 changes");
  assert.match(await ask("files"), /item\.price;.*returns\.md\nshipping\.md/s);

  await openRow(page, "Edit file shop/src/cart.js");
  await press(page, "Redo: change 3");
  await confirm(page, "Undo");
  await eventually("files", /quantity/);
  await ask("edit by hand");
  await press(page, "Undo: change 3");
  await sees(page.getByRole("dialog"), "changed since");
  await confirm(page, "Undo");
  await news(page, "has changed since");
  assert.doesNotMatch(await page.locator("#news").innerText(), /_change|drawbridge /);
  assert.match(await ask("files"), /^mine/);

  await ask("long");
  await openRow(page, "long.txt");
  const diff = row(page, "long.txt").getByRole("group", { name: "Differences" });
  await tabTo(page, diff);
  await page.keyboard.press("End");
  await page.waitForFunction((view) => view.scrollTop > 190_000, await diff.elementHandle());
  await sees(diff, "+line 10000");

  await ask("many");
  await type(page, "Search the activity", "missing-");
  await hasRows(page, 50);
  await press(page, "Show earlier");
  await hasRows(page, 70);
  await type(page, "Search the activity", "nowhere");
  await sees(page, "Nothing matches");
}

async function requests(page) {
  await goTo(page, "Requests");
  await sees(page, "Nothing is waiting");
  const unfenced = ask("unfenced");
  await sees(page, setup.markup);
  const hook = ask("hook");
  await sees(page, "+npm test");
  await page.waitForFunction(() => document.title.startsWith("(2)"));
  await look(page, "waiting");

  await press(page, /^Allow once: .*command/);
  assert.match(await unfenced, /onerror.*exit 0/s);
  await page.waitForFunction(() => document.querySelectorAll(".request").length === 1);
  await press(page, /^Deny/);
  await sees(page, "Denied in the last ten minutes");
  await hook;
  assert.doesNotMatch(await ask("hooks"), /^pre-push$/m);
  await press(page, /^Clear/);
  await sees(page, "Nothing is waiting");

  const download = ask("host");
  await press(page, /^Always allow: host/);
  assert.match(await download, /a package/);
  assert.match(await ask("config"), /a\.site\.test/);

  const first = ask("standing");
  await press(page, /^Always allow: command/);
  await sees(page, "Always allowed");
  assert.equal(await first, "");
  assert.equal(await ask("standing"), "");
  await press(page, /^Revoke: touch/);
  await news(page, "You will be asked again");
  const again = ask("standing");
  await press(page, /^Deny: command/);
  assert.notEqual(await again, "");
}

async function access(page) {
  await goTo(page, "Access");
  const folderField = "A folder, such as ~/Documents";
  await type(page, folderField, "~/Doc");
  await page.locator("datalist option[value='~/Documents']").waitFor({ state: "attached" });
  await page.keyboard.press("Enter");
  await news(page, "is not a folder");
  await type(page, folderField, "~/Documents");
  await page.keyboard.press("Enter");
  await eventually("read", /my notes/);
  assert.match(await ask("write"), /read-only/);
  await page.getByLabel("Access to ~/Documents").selectOption("Read and change");
  await eventually("write", /change \d/);

  await type(page, "A host, such as example.com or localhost:5432", "packages.example.com");
  await page.keyboard.press("Enter");
  await eventually("config", /packages\.example\.com/);
  await tabTo(page, page.getByLabel("memory in Claude Desktop"));
  await page.keyboard.press("Space");
  await news(page, "memory-bridge");
  assert.match(await ask("desktop"), /memory-bridge/);
  await press(page, "Close this message");
  await page.evaluate("scrollTo(0, 0)");
  await look(page, "access");

  await tabTo(page, page.getByLabel("search in Claude Desktop"));
  await page.keyboard.press("Space");
  await news(page, "removed: search-bridge");
  await press(page, "Remove: packages.example.com");
  await news(page, "not allowed");
  await press(page, "Remove: ~/Documents");
  await eventually("read", /outside/);

  await press(page, "Try the fence");
  await sees(page, "0 faults");
  await sees(page, "A command cannot");
  await ask("break");
  await press(page, "Check the setup");
  await sees(page, "Fix: ");
  await page.getByText("Fix: ").first().scrollIntoViewIfNeeded();
  await look(page, "doctor");
  await press(page, /^Repair/);
  await sees(page, "Repaired");
  JSON.parse(await ask("desktop"));
}

async function stores(page) {
  await goTo(page, "Tasks");
  await sees(page, "To do · 3");
  await look(page, "tasks");
  await ask("new task");
  await sees(page, "Made meanwhile");
  await press(page, /^Check the returns policy/);
  await sees(page.getByRole("dialog"), setup.markup);
  await page.getByLabel("Status").selectOption("Completed");
  await type(page, "A note for its history", "Read it twice");
  await confirm(page, "Save");
  await sees(page, "Completed · 2");
  assert.match(await ask("tasks"), /"by":"console".*Read it twice/);
  await type(page, "A new task", "Order labels");
  await page.keyboard.press("Enter");
  await sees(page, "To do · 4");
  await type(page, "Search the tasks", "announcement");
  await sees(page, "To do · 1");

  await goTo(page, "Memory");
  await sees(page, setup.markup);
  await look(page, "memory");
  await type(page, "Search what is remembered", "when do we launch?");
  await page.getByText("British spelling").waitFor({ state: "detached" });
  await press(page, "Correct: Launches in May");
  await type(page, "What is right", "Launches in June");
  await confirm(page, "Save");
  await sees(page.locator("article"), "Launches in June");
  await type(page, "Search what is remembered", "");
  await press(page, "Forget: Prices are in euros");
  await confirm(page, "Forget");
  await news(page, "Erased 1 record");
  await press(page, "Forget all: Writing");
  await confirm(page, "Forget");
  await news(page, "Erased 3 records");
  assert.doesNotMatch(await ask("memory"), /euros|British/);
}

async function ways(page) {
  await goTo(page, "Compliance");
  await type(page, "A repository in an allowed folder", "~/projects/shop");
  await page.keyboard.press("Enter");
  await sees(page, "has not been scanned");
  await page.locator("#options").evaluate((options) => (options.open = true));
  await page.getByLabel("Offline").check();
  await press(page, "Scan");
  await sees(page, "1–1 of 1");
  await page.reload();
  await sees(page, "compose.yml:1");
  await look(page, "compliance");
  await goTo(page, "Activity");
  await sees(page, "Compliance scan repo");
  await goTo(page, "Access");
  await page.goBack();
  await sees(page, "Compliance scan repo");

  const newTab = await page.context().browser().newPage();
  await newTab.goto(setup.address);
  await sees(newTab, "This tab is not signed in");
  await press(newTab, "Open the console again");
  await news(newTab, /new address|new tab/);
  await newTab.goto(await ask("address"));
  await sees(newTab, "Compliance scan repo");

  await page.route("**/pulse", (route) => route.abort());
  await sees(page, "has stopped serving this page");
  await page.unroute("**/pulse");
  await page.locator("#trouble").waitFor({ state: "hidden" });
}

async function app(page, client) {
  const view = await host(page, client, "list_changes", {});
  for (const [change, line] of [["rm -r docs", "-Within 30 days."], ["edit file cart.js", "item.quantity"]]) {
    const card = view.locator(".card", { hasText: change });
    await button(card, "Undo…").press("Enter");
    await sees(card, line);
    await picture(page, "view");
    await button(card, "Undo this change").press("Enter");
    await sees(card, "undone");
  }
}

void run(async (page, client) => {
  if (client) return app(page, client);
  await page.goto(setup.address);
  await { activity, requests, access, stores, ways }[setup.scenario](page);
});
