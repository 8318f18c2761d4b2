// What a skill's code has beside the language itself. None of it is trusted: the bridge checks every request.
// @ts-check
{
  /** @type {any} */
  const world = globalThis;
  /** @type {(verb: string, argument: string) => string} */
  const host = world.host;
  delete world.host;

  /** @param {string} verb @param {string} argument */
  const ask = (verb, argument) => {
    const answer = JSON.parse(host(verb, argument));
    if (answer.Error) throw new Error(answer.Error);
    return answer;
  };
  /** @param {unknown} value @returns {string} */
  const shown = (value) => {
    if (value instanceof Error) return `${value.name}: ${value.message}`;
    if (typeof value !== "object" || value === null) return String(value);
    return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part), 2);
  };

  // If this is set and the run goes on, there was no memory left to report the failure.
  let failed = false;
  /** @param {() => Promise<void>} load @param {string[]} args */
  world.drawbridgeStart = async (load, args) => {
    try {
      await load();
      const { default: main, execute = main?.execute } = world.drawbridgeSkill;
      if (typeof main !== "function" && typeof execute !== "function") {
        throw new Error("the skill exports neither a default function nor execute");
      }
      const result = await (typeof main === "function" ? main(...args) : execute(args));
      host("finish", result === undefined ? "" : shown(result));
    } catch (thrown) {
      failed = true;
      host("fail", shown(thrown));
    }
  };
  /** @param {unknown} path */
  world.drawbridgeRead = (path) => ask("read", String(path)).Body;

  /** @type {Map<number, {due: number, run: () => void}>} */
  const timers = new Map();
  let lastTimer = 0;
  world.drawbridgeIdle = () => {
    if (failed) throw null;
    const [next] = [...timers].sort((a, b) => a[1].due - b[1].due);
    if (!next) throw new Error("the skill waits for a promise that nothing will settle");
    timers.delete(next[0]);
    host("sleep", String(Math.max(Math.ceil(next[1].due - Date.now()), 0)));
    next[1].run();
  };
  /** @param {(...args: unknown[]) => void} run @param {number} delay @param {unknown[]} args */
  world.setTimeout = (run, delay = 0, ...args) => {
    timers.set(++lastTimer, { due: Date.now() + (Number(delay) || 0), run: () => run(...args) });
    return lastTimer;
  };
  /** @param {number} id */
  world.clearTimeout = (id) => void timers.delete(id);

  /** @param {unknown[]} values */
  const log = (...values) => void host("log", values.map(shown).join(" ") + "\n");
  world.console = { log, info: log, warn: log, error: log, debug: log };

  // A list of pairs, as headers and query strings are.
  class Pairs {
    /** @param {any} given */
    constructor(given) {
      /** @type {string[][]} */
      this.pairs = [];
      const entries = given?.[Symbol.iterator] ? given : Object.entries(given ?? {});
      for (const [name, value] of entries) this.append(name, value);
    }
    /** @param {string} name */
    key(name) { return String(name); }
    /** @param {string} name @param {unknown} value */
    append(name, value) { this.pairs.push([this.key(name), String(value)]); }
    /** @param {string} name */
    delete(name) { this.pairs = this.pairs.filter((pair) => pair[0] !== this.key(name)); }
    /** @param {string} name @param {unknown} value */
    set(name, value) { this.delete(name); this.append(name, value); }
    /** @param {string} name */
    get(name) { return this.pairs.find((pair) => pair[0] === this.key(name))?.[1] ?? null; }
    /** @param {string} name */
    has(name) { return this.get(name) !== null; }
    /** @param {(value: string, name: string) => void} use */
    forEach(use) { for (const [name, value] of this.pairs) use(value, name); }
    entries() { return this.pairs.values(); }
    [Symbol.iterator]() { return this.entries(); }
  }
  world.Headers = class extends Pairs {
    /** @param {string} name */
    key(name) { return String(name).toLowerCase(); }
  };
  world.URLSearchParams = class extends Pairs {
    /** @param {any} given */
    constructor(given) {
      /** @param {string} part */
      const pair = (part) => (part + "=").replaceAll("+", " ")
        .match(/^(.*?)=(.*?)=?$/s)?.slice(1).map(decodeURIComponent);
      super(typeof given === "string" ? given.replace(/^\?/, "").split("&").filter(Boolean).map(pair) : given);
    }
    toString() { return this.pairs.map((pair) => pair.map(encodeURIComponent).join("=")).join("&"); }
  };
  world.URL = class {
    protocol = ""; username = ""; password = ""; hostname = ""; port = ""; pathname = ""; hash = "";
    /** @type {unknown} */
    searchParams;
    #query = { given: "", parsed: "" };
    /** @param {unknown} address @param {unknown} base */
    constructor(address, base = "") {
      try {
        Object.assign(this, JSON.parse(host("url", JSON.stringify([String(address), String(base)]))));
      } catch {
        throw new TypeError("Invalid URL");
      }
    }
    get search() {
      const now = String(this.searchParams);
      return now === this.#query.parsed ? this.#query.given : now && "?" + now;
    }
    set search(query) {
      this.searchParams = new world.URLSearchParams(query);
      this.#query = { given: query.replace(/^\??(?=.)/, "?"), parsed: String(this.searchParams) };
    }
    get host() { return this.hostname + (this.port && ":" + this.port); }
    get origin() { return this.protocol + "//" + this.host; }
    get href() {
      const user = this.username && this.username + (this.password && ":" + this.password) + "@";
      return this.protocol + (this.host && "//" + user + this.host) + this.pathname + this.search + this.hash;
    }
    toString() { return this.href; }
    toJSON() { return this.href; }
  };

  world.TextEncoder = class {
    encode(text = "") { return Uint8Array.from(unescape(encodeURIComponent(text)), (byte) => byte.charCodeAt(0)); }
  };
  world.TextDecoder = class {
    /** @param {ArrayLike<number>} bytes */
    decode(bytes = []) {
      const escapes = Array.from(new Uint8Array(bytes), (byte) => "%" + byte.toString(16).padStart(2, "0"));
      return decodeURIComponent(escapes.join(""));
    }
  };

  /**
   * @param {unknown} address
   * @param {{method?: string, body?: unknown, headers?: unknown, redirect?: string}} options
   */
  world.fetch = async (address, { method = "GET", body = "", headers, redirect } = {}) => {
    const request = {
      URL: String(address), Method: method, Body: String(body ?? ""),
      Headers: Object.fromEntries(new world.Headers(headers)), Redirect: redirect,
    };
    const answer = ask("fetch", JSON.stringify(request));
    return {
      ok: answer.Status >= 200 && answer.Status < 300, status: answer.Status, statusText: answer.StatusText,
      url: answer.URL, redirected: answer.URL !== new world.URL(address).href,
      headers: new world.Headers(answer.Headers),
      text: async () => answer.Body, json: async () => JSON.parse(answer.Body),
    };
  };
}
