"use strict";
// What is changed in the app so as to watch it. All is put back when the last bridge leaves.

/** @typedef {{kind: string, level: string, text: string}} Happening */
/** @typedef {{calls: number, failures: number, totalMs: number, slowestMs: number}} Latency */

const stallAfter = 100;
const mostKept = 500;

/** @param {Map<string, Function> | undefined} handlers @param {Map<string, Latency>} latency @param {(h: Happening) => void} tell */
function timeHandlers(handlers, latency, tell) {
  if (!handlers) return () => {};
  // Electron looks a handler up for each call, so this covers those that come later too.
  handlers.get = (channel) => {
    const handler = Map.prototype.get.call(handlers, channel);
    return handler && (async (/** @type {unknown[]} */ ...args) => {
      const began = performance.now();
      const figures = latency.get(channel) ?? { calls: 0, failures: 0, totalMs: 0, slowestMs: 0 };
      if (latency.size < mostKept) latency.set(channel, figures);
      try {
        return await handler(...args);
      } catch (problem) {
        figures.failures++;
        tell({ kind: "exception", level: "error", text: `the handler of ${channel} threw ${inWords(problem)}` });
        throw problem;
      } finally {
        const took = performance.now() - began;
        Object.assign(figures, { calls: figures.calls + 1, totalMs: figures.totalMs + took, slowestMs: Math.max(figures.slowestMs, took) });
      }
    });
  };
  return () => Reflect.deleteProperty(handlers, "get");
}

/** @param {unknown[]} values */
const inWords = (...values) => require("node:util").format(...values).slice(0, 4000);

/** @param {(h: Happening) => void} tell */
function copyConsole(tell) {
  let isOn = true;
  const undo = /** @type {const} */ (["log", "info", "warn", "error"]).map((method) => {
    const original = console[method];
    const copying = (console[method] = (...values) => {
      if (isOn) tell({ kind: "console", level: method === "warn" ? "warning" : method, text: inWords(...values) });
      original.apply(console, values);
    });
    return () => console[method] === copying && (console[method] = original);
  });
  /** @param {unknown} problem */
  const uncaught = (problem) => tell({ kind: "exception", level: "error", text: inWords(problem) });
  process.on("uncaughtExceptionMonitor", uncaught);
  return () => {
    isOn = false;
    process.off("uncaughtExceptionMonitor", uncaught);
    for (const restore of undo) restore();
  };
}

/** @param {{time: string, ms: number}[]} stalls */
function noticeStalls(stalls) {
  const tick = 25;
  let last = performance.now();
  const timer = setInterval(() => {
    const late = performance.now() - last - tick;
    if (late >= stallAfter && stalls.push({ time: new Date().toISOString(), ms: Math.round(late) }) > 20) stalls.shift();
    last = performance.now();
  }, tick).unref();
  return () => clearInterval(timer);
}

/** @param {any} ipcMain */
function begin(ipcMain) {
  /** @type {Set<(h: Happening) => void>} */
  const listeners = new Set();
  /** @param {Happening} happening */
  const tell = (happening) => listeners.forEach((listener) => listener(happening));
  /** @type {Map<string, Latency>} */
  const latency = new Map();
  /** @type {{time: string, ms: number}[]} */
  const stalls = [];
  /** How many bridges use each debugger that we attached. @type {Map<unknown, number>} */
  const debuggers = new Map();
  return { listeners, latency, stalls, debuggers, undo: [timeHandlers(ipcMain._invokeHandlers, latency, tell), copyConsole(tell), noticeStalls(stalls)] };
}

/** Several bridges may be attached, each with its own copy of this code. @param {object} ipcMain @param {(h: Happening) => void} listener */
function watch(ipcMain, listener) {
  const shared = /** @type {Record<symbol, ReturnType<typeof begin> | undefined>} */ (/** @type {unknown} */ (globalThis));
  const key = Symbol.for("drawbridge.watch.1");
  const state = (shared[key] ??= begin(ipcMain));
  state.listeners.add(listener);
  return {
    ...state,
    leave() {
      if (!state.listeners.delete(listener) || state.listeners.size > 0) return;
      for (const restore of state.undo) restore();
      delete shared[key];
    },
  };
}

module.exports = { watch, inWords };
