// The two ways in which the page reaches the bridge: HTTP in a browser, and messages to the host in an MCP App.

/**
 * Returns the board that is embedded in a page, if there is one.
 * @param {Document} page
 * @returns {Board | undefined}
 */
function boardIn(page) {
  const json = page.getElementById("data")?.textContent;
  return json ? JSON.parse(json) : undefined;
}

/**
 * Connects to the page's own server. In the console, the address's query names the repository.
 * @returns {Promise<Link>}
 */
async function browserLink() {
  await signIn();
  /** @type {(action: string, body?: object) => Promise<any>} */
  const ask = (action, body) => post(`/compliance/${action}${location.search}`, body);
  return {
    board: () => ask("board"),
    call: (tool, args) => ask("call", { tool, arguments: args }),
    async download(runId) {
      const bytes = Uint8Array.from(atob(await ask("download", { runId })), (byte) => byte.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/zip" }));
      setProps(make("a"), { href, download: `audit_packet-${runId}.zip` }).click();
    },
  };
}

/**
 * Returns the JSON record in a tool's result, or throws the tool's error.
 * @param {Parameters<typeof textOf>[0]} result
 */
const recordOf = (result) => JSON.parse(textOf(result));

/**
 * Connects to the host of the MCP App. With no board, it waits for the tool result that names the repository.
 * @param {Board} [embedded]
 * @returns {Promise<Link>}
 */
async function appLink(embedded) {
  const host = new Host();
  await host.initialize("Drawbridge compliance");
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
