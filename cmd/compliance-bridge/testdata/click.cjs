// Drives the dashboard in Chromium, for dashboard_test.go.
const assert = require("node:assert/strict");
const { createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { ask, button, host, picture, run, sees, setup } = require("../../../internal/testkit/pages.cjs");

async function step(view, name, outcome) {
  await button(view, name).press("Enter");
  await sees(view.locator("#outcome"), outcome);
  await view.locator("#steps .busy").waitFor({ state: "detached" });
}

async function wholeFlow(page, view) {
  await sees(view, "Complete scan");
  assert.ok(await button(view, "Execute").isDisabled());
  await step(view, "Scan", /findings from gitleaks, osv-scalibr, checkov\./);
  await sees(view, "1 fixed");
  await picture(page, "findings");
  await view.getByLabel("Search the findings").fill("onerror");
  await sees(view.locator("#panel"), `${setup.markup}:1`);
  assert.equal(await view.locator("img").count(), 0);
  await step(view, "Audit packet", "audit_packet.zip");
  await step(view, "Remediation plan", "npm update lodash");
  await picture(page, "fixes");
  await step(view, "Ticket dry run", "owner/name");
  await sees(view.locator("#outcome"), "would be created once they have a destination");
  assert.ok(await button(view, "Approve").isDisabled());
  await view.getByLabel("Repository or project").fill("acme/shop");
  await view.getByLabel("At most").fill("3");
  await step(view, "Ticket dry run", "3 tickets would be created in acme/shop");
  assert.ok(await button(view, "Execute").isDisabled());
  await step(view, "Approve", "Give your name");
  await view.getByLabel("Your name").fill("The tester");
  await picture(page, "plan");
  if (setup.scenario === "app") {
    await step(view, "Approve", "needs the person's approval");
    assert.ok(await button(view, "Execute").isDisabled());
  }
  await step(view, "Approve", "Approved by The tester");
  await step(view, "Execute", "Created 3 tickets");
  if (setup.scenario === "app") {
    await view.locator("#outcome").getByRole("link", { name: "#3" }).click();
    await page.waitForFunction("window.opened?.endsWith('/issues/3')");
  }
  await view.getByRole("tab", { name: "Findings" }).focus();
  const textsByTab = {
    controls: "CC6.6",
    changes: "old.txt:1",
    scanners: "not applicable",
    manifest: "drawbridge-finder packages",
    log: "Chain verified",
  };
  for (const [name, text] of Object.entries(textsByTab)) {
    await page.keyboard.press("ArrowRight");
    await sees(view.locator("#panel"), text);
    await picture(page, name);
  }
  await view.getByRole("tab", { name: "Controls" }).click();
  await view.getByRole("button", { name: /P6\.1/ }).click();
  await sees(view, /1–(\d) of \1/);
}

async function many(page) {
  await sees(page, "has not been scanned");
  await button(page, "Scan").click();
  await sees(page, "1–25 of 10,000");
  await sees(page, "Filing is off: there is no GH_TOKEN");
  await planFor(page, 5, "Duplicates were not checked");
  for (const name of ["Approve", "Execute"]) assert.ok(await button(page, name).isDisabled());

  await step(page, "Remediation plan", "1–25 of 500");
  await button(page, "Later fixes").click();
  await sees(page, "26–50 of 500");
  await button(page, "Earlier fixes").click();
  await sees(page.locator("#outcome"), "1–25 of 500");

  await button(page, "File").dblclick();
  await sees(page.locator("tbody tr").first(), "src/file499.txt");
  await button(page, "Next").click();
  await sees(page, "26–50 of 10,000");
  await page.getByLabel("Search the findings").fill("FILE12");
  await sees(page, "1–25 of 200");
  assert.equal(await page.locator("tbody tr").count(), 25);
  await button(page, "File").click();
  await page.getByLabel("Search the findings").fill("file007.txt:2");
  assert.deepEqual(await page.locator("tbody td:nth-child(3)").allInnerTexts(), ["src/file007.txt:2", "src/file007.txt:20"]);
}

async function planFor(page, most, outcome) {
  await page.locator("#options").evaluate((options) => (options.open = true));
  await page.getByLabel("Repository or project").fill(setup.project ?? "acme/shop");
  await page.getByLabel("At most").fill(String(most));
  await step(page, "Ticket dry run", outcome);
}

async function approve(page) {
  await page.getByLabel("Your name").fill("The tester");
  await step(page, "Approve", "Approved by");
}

/** Files 130 findings in Jira, whose ninth request fails. */
async function filing(page) {
  const outcome = page.locator("#outcome");
  await sees(page, "1–25 of 130");
  await planFor(page, 100, "100 tickets would be created");
  await approve(page);
  await button(page, "Execute").click();
  await sees(outcome, "Filing: 8 of 100");
  await page.reload();
  await sees(outcome, "Filing: 8 of 100");
  await ask("release");
  await sees(outcome, "Filing stopped after 8 of 100");
  assert.equal(await outcome.getByRole("link").count(), 8);

  await planFor(page, 100, "92 tickets would be created");
  await approve(page);
  await step(page, "Execute", "Created 92 tickets");
  await planFor(page, 100, "30 tickets would be created");
  await page.reload();
  await button(page, "Next").click();
  await sees(page, "26–50 of 130");
  assert.equal(await page.locator("tbody").getByRole("link").count(), 25);
}

/** Files tickets for longer than a call may last. */
async function slowFiling(page) {
  await planFor(page, 2, "2 tickets would be created");
  await approve(page);
  await step(page, "Execute", "Created 2 tickets");
}

/** Works while other things happen to the repository, the tracker and the server. */
async function interruptions(page) {
  await sees(page, "This is the last good scan");
  await sees(page, "1–2 of 2");
  await planFor(page, 5, "The tracker could not be read");
  assert.equal(await page.locator("#outcome .error").count(), 1);
  await page.getByLabel("Repository or project").fill("");
  await step(page, "Ticket dry run", "“Repository or project”");

  await page.getByLabel("Offline").check();
  await step(page, "Scan", "2 findings");
  await page.reload();
  await sees(page, "1–2 of 2");
  assert.ok(await page.getByLabel("Offline").isChecked());

  const shownRun = await ask("scan");
  await step(page, "Audit packet", `The audit packet of run ${shownRun} is ready`);
  await sees(page, "There is a later scan");
  await sees(page, "1–2 of 2");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download the ZIP").click()]);
  await sees(page, createHash("sha256").update(readFileSync(await download.path())).digest("hex"));

  await page.getByLabel("Filter by control").selectOption("CC6.3");
  await step(page, "Scan", "1 finding");
  await sees(page, "1–1 of 1");

  await page.goto(setup.address);
  await sees(page, "1–1 of 1");
  const newTab = await page.context().browser().newPage();
  await newTab.goto(setup.address);
  await sees(newTab, "shows a new one");
  await newTab.goto(await ask("address"));
  await sees(newTab, "1–1 of 1");
}

void run(async (page, client) => {
  if (client) return wholeFlow(page, await host(page, client, "compliance_open_dashboard", { repoPath: setup.repoPath }));
  await page.goto(setup.address);
  await { browser: wholeFlow, many, filing, slowFiling, interruptions }[setup.scenario](page, page);
  await page.reload();
  await page.setViewportSize({ width: 380, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await sees(page, "Complete scan");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 380);
  await picture(page, "narrow");
});
