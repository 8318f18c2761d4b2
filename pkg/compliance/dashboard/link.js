/** @param {Document} page @returns {Board | undefined} */
function boardIn(page) {
  const json = page.getElementById("board")?.textContent;
  return json ? JSON.parse(json) : undefined;
}

/** The page that `drawbridge compliance dashboard` serves. @returns {Promise<Link>} */
async function browserLink() {
  /** @param {string} path @param {string | null} secret @param {object} body */
  async function post(path, secret, body = {}) {
    const response = await fetch(path, { method: "POST", headers: { Authorization: `Bearer ${secret}` }, body: JSON.stringify(body) })
      .catch(() => { throw new Error("The dashboard's server has ended. Run `drawbridge compliance dashboard` again."); });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
  const token = location.hash.slice(1);
  if (token) {
    history.replaceState(null, "", "/");
    sessionStorage.setItem("key", await post("/key", token));
  }
  const key = sessionStorage.getItem("key");
  return { board: () => post("/board", key), call: (tool, args) => post(`/call/${tool}`, key, args) };
}

/** The page as an MCP App. It waits for the result that names the repository, unless it has a board. @param {Board} [known] @returns {Promise<Link>} */
async function appLink(known) {
  /** @type {Map<unknown, (message: any) => void>} */
  const waiting = new Map();
  /** @param {object} message */
  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  let lastId = 0;
  /** @param {string} method @param {object} params @returns {Promise<any>} */
  const request = (method, params) => new Promise((resolve, reject) => {
    waiting.set(++lastId, (reply) => (reply.error ? reject(new Error(reply.error.message)) : resolve(reply.result)));
    send({ id: lastId, method, params });
  });
  /** @param {{isError?: boolean, content: {text: string}[]}} result */
  function recordOf(result) {
    if (result.isError) throw new Error(result.content[0].text);
    return JSON.parse(result.content[0].text);
  }
  /** @param {{theme?: string}} [context] */
  function follow(context) {
    if (context?.theme) document.documentElement.style.colorScheme = context.theme;
  }
  /** @type {Promise<any>} */
  const opened = new Promise((resolve) => addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    if (!data.method) {
      waiting.get(data.id)?.(data);
      waiting.delete(data.id);
    } else if (data.method === "ui/notifications/tool-result") resolve(data.params);
    else if (data.method === "ui/notifications/host-context-changed") follow(data.params);
    else if (data.method === "ping" || data.method === "ui/resource-teardown") send({ id: data.id, result: {} });
    else if (data.id !== undefined) send({ id: data.id, error: { code: -32601, message: "Method not found" } });
  }));

  const host = await request("ui/initialize", { protocolVersion: "2026-01-26", appInfo: { name: "Drawbridge compliance", version: "1" }, appCapabilities: {} });
  follow(host.hostContext);
  send({ method: "ui/notifications/initialized", params: {} });
  new ResizeObserver(() => send({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } })).observe(document.body);
  const repoPath = known?.repoPath ?? recordOf(await opened).repoPath;
  return {
    // A tool's reply is too small for thousands of findings, so they come in the resource.
    async board() {
      const { contents } = await request("resources/read", { uri: `compliance://dashboard?repoPath=${encodeURIComponent(repoPath)}` });
      return /** @type {Board} */ (boardIn(new DOMParser().parseFromString(contents[0].text, "text/html")));
    },
    call: async (name, args) => recordOf(await request("tools/call", { name, arguments: { ...args, repoPath } })),
    open: (url) => void request("ui/open-link", { url }),
  };
}
