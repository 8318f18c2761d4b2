// The app has a fault that no click can show: it does not wait for its write, and the folder for its notes is never made.
const fs = require("node:fs/promises");
const path = require("node:path");
const { app, BrowserWindow, ipcMain } = require("electron");

/** @param {string} title */
const fileOf = (title) => path.join(app.getPath("userData"), "notes", `${encodeURIComponent(title)}.txt`);

ipcMain.handle("notes:save", (/** @type {unknown} */ _event, /** @type {string} */ title, /** @type {string} */ text) => {
  fs.writeFile(fileOf(title), text).catch(() => {});
  return { saved: true };
});

require("drawbridge-electron").setupMcpBridge({
  app,
  ipcMain,
  oracles: [{
    name: "note_on_disk",
    description: "Read a note from the disk, and not through the app's own code.",
    schema: { type: "object", properties: { title: { type: "string" } }, required: ["title"] },
    tier: "query",
    handler: ({ title }) => fs.readFile(fileOf(title), "utf8").then((text) => ({ exists: true, text }), () => ({ exists: false, path: fileOf(title) })),
  }],
});

app.whenReady().then(() => new BrowserWindow({ webPreferences: { preload: path.join(__dirname, "preload.js") } }).loadFile("index.html"));
