// How a page that is an MCP App reaches its bridge: by messages to the client that shows it.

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

  /**
   * Performs the handshake, and from then on tells the host how tall the page is.
   * @param {string} name
   */
  async initialize(name) {
    const { hostContext } = await this.request("ui/initialize", {
      protocolVersion: "2026-01-26",
      appInfo: { name, version: "1" },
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
 * Returns the text of a tool's result, or throws the tool's error.
 * @param {{isError?: boolean, content: {text: string}[]}} result
 */
function textOf(result) {
  if (result.isError) throw new Error(result.content[0].text);
  return result.content[0].text;
}
