// The two ways in which the page reaches the bridge: HTTP in a browser, and messages to the host in an MCP App.

/**
 * Returns the board that is embedded in a page, if there is one.
 * @param {Document} page
 * @returns {Board | undefined}
 */
function boardIn(page) {
  const json = page.getElementById("board")?.textContent;
  return json ? JSON.parse(json) : undefined;
}

/**
 * Sends a request to the page's own server, and returns its answer.
 * @param {string} path
 * @param {string | null} secret the token or the key
 * @param {object} body
 */
async function post(path, secret, body = {}) {
  const request = { method: "POST", headers: { Authorization: `Bearer ${secret}` }, body: JSON.stringify(body) };
  const response = await fetch(path, request).catch(() => {
    throw new Error("The dashboard's server has ended. Run `drawbridge compliance dashboard` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Connects to the server of `drawbridge compliance dashboard`. It trades the address's token, which works once, for a
 * key that survives a reload.
 * @returns {Promise<Link>}
 */
async function browserLink() {
  addEventListener("hashchange", () => location.reload()); // A new address differs from this one only there.
  const token = location.hash.slice(1);
  if (token) {
    history.replaceState(null, "", "/");
    try {
      sessionStorage.setItem("key", await post("/key", token));
    } catch (problem) {
      if (!sessionStorage.getItem("key")) throw problem; // A tab that has its key may be given its address again.
    }
  }
  const key = sessionStorage.getItem("key");
  return {
    board: () => post("/board", key),
    call: (tool, args) => post(`/call/${tool}`, key, args),
    async download(runId) {
      const bytes = Uint8Array.from(atob(await post(`/download/${runId}`, key)), (byte) => byte.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/zip" }));
      setProps(make("a"), { href, download: `audit_packet-${runId}.zip` }).click();
    },
  };
}

/** A JSON-RPC connection to the host of an MCP App, which is the parent window. */
class Host {
  lastId = 0;
  /**
   * The handler of each request that has not been answered, by its id.
   * @type {Map<unknown, (reply: any) => void>}
   */
  waiting = new Map();
  /**
   * The result of the tool call that opened the page.
   * @type {Promise<any>}
   */
  toolResult = new Promise((resolve) => {
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.receive(data, resolve);
    });
  });

  /** @param {object} message */
  send(message) {
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  request(method, params) {
    return new Promise((resolve, reject) => {
      const id = ++this.lastId;
      this.waiting.set(id, (reply) => (reply.error ? reject(new Error(reply.error.message)) : resolve(reply.result)));
      this.send({ id, method, params });
    });
  }

  /**
   * @param {any} message
   * @param {(result: any) => void} onToolResult
   */
  receive(message, onToolResult) {
    const { id, method, params } = message;
    if (!method) {
      this.waiting.get(id)?.(message);
      this.waiting.delete(id);
    } else if (method === "ui/notifications/tool-result") {
      onToolResult(params);
    } else if (method === "ui/notifications/host-context-changed") {
      applyTheme(params);
    } else if (method === "ping" || method === "ui/resource-teardown") {
      this.send({ id, result: {} });
    } else if (id !== undefined) {
      this.send({ id, error: { code: -32601, message: "Method not found" } });
    }
  }

  /** Performs the handshake, and from then on tells the host how tall the page is. */
  async initialize() {
    const { hostContext } = await this.request("ui/initialize", {
      protocolVersion: "2026-01-26",
      appInfo: { name: "Drawbridge compliance", version: "1" },
      appCapabilities: {},
    });
    applyTheme(hostContext);
    this.send({ method: "ui/notifications/initialized", params: {} });
    const observer = new ResizeObserver(() => {
      const height = Math.ceil(document.body.getBoundingClientRect().height);
      this.send({ method: "ui/notifications/size-changed", params: { height } });
    });
    observer.observe(document.body);
  }
}

/** @param {{theme?: string}} [hostContext] */
function applyTheme(hostContext) {
  if (hostContext?.theme) document.documentElement.style.colorScheme = hostContext.theme;
}

/**
 * Returns the JSON record in a tool's result, or throws the tool's error.
 * @param {{isError?: boolean, content: {text: string}[]}} result
 */
function recordOf(result) {
  if (result.isError) throw new Error(result.content[0].text);
  return JSON.parse(result.content[0].text);
}

/**
 * Connects to the host of the MCP App. With no board, it waits for the tool result that names the repository.
 * @param {Board} [embedded]
 * @returns {Promise<Link>}
 */
async function appLink(embedded) {
  const host = new Host();
  await host.initialize();
  const repoPath = embedded?.repoPath ?? recordOf(await host.toolResult).repoPath;
  // The frame may not open pages, so its host does.
  addEventListener("click", (event) => {
    if (!(event.target instanceof HTMLAnchorElement)) return;
    event.preventDefault();
    void host.request("ui/open-link", { url: event.target.href });
  });
  return {
    // A tool's reply is too small for thousands of findings, so they come in the resource.
    async board() {
      const uri = `compliance://dashboard?repoPath=${encodeURIComponent(repoPath)}`;
      const { contents } = await host.request("resources/read", { uri });
      return /** @type {Board} */ (boardIn(new DOMParser().parseFromString(contents[0].text, "text/html")));
    },
    call: async (name, args) => recordOf(await host.request("tools/call", { name, arguments: { ...args, repoPath } })),
  };
}
