"use strict";

/** @typedef {import("./index").Options} Options */

/**
 * Throws a TypeError if an option or an oracle is not valid.
 * @param {Options} options
 */
function check({ app, ipcMain, oracles = [], ...rest }) {
  /** @param {unknown} holds @param {string} what */
  const need = (holds, what) => {
    if (!holds) throw new TypeError(`setupMcpBridge: ${what}`);
  };
  need(app && ipcMain, "app and ipcMain are needed");
  // A guard that is misspelt or mistyped must not leave the door open.
  for (const [name, value] of Object.entries(rest)) {
    const type = {
      appName: "string",
      enabled: "boolean",
      allowActions: "boolean",
      allowDestructive: "boolean",
      allowedChannels: "list",
      blockedChannels: "list",
    }[name];
    need(type, `there is no option ${name}`);
    need(
      value === undefined || (type === "list" ? Array.isArray(value) : typeof value === type),
      `${name} must be a ${type}`,
    );
  }
  for (const { name, description, schema = { type: "object" }, tier, handler, ...others } of oracles) {
    need(
      typeof name === "string" && /^(?!app_)[\w-]{1,64}$/.test(name),
      `the oracle ${name} needs a name of letters, digits, _ and -, not starting with app_`,
    );
    need(oracles.filter((other) => other.name === name).length === 1, `two oracles are named ${name}`);
    // A misspelt tier must not turn an action into a query.
    need(Object.keys(others).length === 0 || tier, `${name} has no tier, and an unknown ${Object.keys(others)[0]}`);
    need(
      [undefined, "query", "action", "destructive"].includes(tier),
      `the tier of ${name} must be query, action or destructive`,
    );
    need(typeof description === "string" && typeof handler === "function", `${name} needs a description and a handler`);
    need(
      /** @type {any} */ (schema).type === "object" && !("safeParse" in schema),
      `the schema of ${name} must be a JSON Schema of type object`,
    );
  }
}

/**
 * Lets app-bridge attach, unless the app is packaged or the option `enabled` is off.
 * @param {Options} options
 */
function setupMcpBridge(options) {
  if (!(options.enabled ?? !options.app?.isPackaged)) return { close() {} };
  check(options);
  // Under --inspect the same oracles and guards apply.
  /** @type {any} */ (globalThis)[Symbol.for("drawbridge.options")] = options;
  try {
    return listen(options);
  } catch (problem) {
    console.warn("drawbridge-electron cannot listen:", problem);
    return { close() {} };
  }
}

/**
 * Opens the app's socket, and leaves a card in the state folder that says how to reach it.
 * @param {Options} options
 */
function listen(options) {
  const fs = require("node:fs");
  const os = require("node:os");
  const path = require("node:path");
  const crypto = require("node:crypto");
  const home = (process.env.DRAWBRIDGE_HOME?.trim() || "~/.drawbridge").replace(/^~(?=$|[\\/])/, os.homedir());
  const folder = path.resolve(home, "apps");
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });

  // A socket's path must be short. The token is for Windows, where others can open a pipe.
  const token = crypto.randomBytes(24).toString("hex");
  const socketName = crypto.randomBytes(6).toString("hex");
  const maxFolderLength = 85;
  const spare =
    process.platform !== "win32" && Buffer.byteLength(folder) > maxFolderLength
      ? fs.mkdtempSync("/tmp/drawbridge-")
      : undefined;
  const address =
    process.platform === "win32"
      ? `\\\\.\\pipe\\drawbridge-${socketName}`
      : path.join(spare ?? folder, `${socketName}.sock`);
  const name = options.appName ?? options.app.getName();
  const cardPath = path.join(folder, `${process.pid}.json`);

  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  const server = require("node:net").createServer((socket) => {
    sockets.add(socket.unref());
    socket.on("close", () => sockets.delete(socket));
    serve(
      socket,
      options,
      (given) => given.length === token.length && crypto.timingSafeEqual(given, Buffer.from(token)),
    );
  });
  server.on("error", (problem) => console.warn("drawbridge-electron cannot listen:", problem));
  server.unref().listen(address);
  removeDeadCards(folder);
  fs.writeFileSync(cardPath, JSON.stringify({ v: 1, name, address, token }), { mode: 0o600 });

  function close() {
    process.off("exit", close);
    server.close();
    for (const socket of sockets) socket.destroy();
    for (const left of [cardPath, spare]) if (left) fs.rmSync(left, { recursive: true, force: true });
    delete (/** @type {any} */ (globalThis)[Symbol.for("drawbridge.options")]);
  }
  process.on("exit", close);
  return { close };
}

/**
 * Removes the cards and sockets that killed apps have left in the folder.
 * @param {string} folder
 */
function removeDeadCards(folder) {
  const fs = require("node:fs");
  const path = require("node:path");
  const longEnoughToListen = 60_000;
  for (const name of fs.readdirSync(folder).filter((entry) => entry.endsWith(".json"))) {
    const cardPath = path.join(folder, name);
    try {
      if (Date.now() - fs.statSync(cardPath).mtimeMs < longEnoughToListen) continue;
      const { address } = JSON.parse(fs.readFileSync(cardPath, "utf8"));
      const socket = require("node:net").connect({ path: address }, () => socket.destroy());
      socket.unref().on("error", (/** @type {NodeJS.ErrnoException} */ problem) => {
        if (problem.code !== "ECONNREFUSED" && problem.code !== "ENOENT") return;
        for (const left of [cardPath, path.join(folder, path.basename(address))])
          fs.rm(left, { force: true }, () => {});
      });
    } catch {
      // The card has just gone, or is not one of ours.
    }
  }
}

/**
 * Serves one connection, whose first line must be the token. Each later line is a message.
 * @param {import("node:net").Socket} socket @param {Options} options @param {(given: Buffer) => boolean} isToken
 */
function serve(socket, options, isToken) {
  const maxUnsent = 64 << 20;
  /** @type {ReturnType<typeof import("./agent.js").attach> | undefined} */
  let agent;
  let partial = "";
  socket
    .setEncoding("utf8")
    .on("error", () => {})
    .on("close", () => agent?.close());
  socket.on("data", (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) {
      if (agent) agent.receive(line);
      else if (!isToken(Buffer.from(line))) return void socket.destroy();
      else
        agent = require("./agent.js").attach(
          options,
          (message) => void (socket.writableLength > maxUnsent ? socket.destroy() : socket.write(`${message}\n`)),
        );
    }
    if (!agent && partial.length > 100) socket.destroy();
  });
}

module.exports = { setupMcpBridge };
