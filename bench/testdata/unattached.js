// Prints how long an app takes to set up, and then to answer IPC calls. Its argument says whether it calls setupMcpBridge.
const { app, ipcMain } = require("electron");

async function main() {
  const began = performance.now();
  ipcMain.handle("add", (_, n) => n + 1);
  if (process.argv[2] === "true") require("drawbridge-electron").setupMcpBridge({ app, ipcMain });
  const ready = performance.now();
  for (let n = 0; n < 200000;) n = await ipcMain._invokeHandlers.get("add")({}, n);
  console.log(JSON.stringify([ready - began, performance.now() - ready]));
}
main();
