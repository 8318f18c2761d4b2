// How a page in a browser reaches its server.

/** What the server's answer 401 is thrown as. */
class SignedOut extends Error {}

/**
 * Sends a request to the page's own server, and returns its answer.
 * @param {string} path
 * @param {object} body
 * @param {string | null} secret
 * @returns {Promise<any>}
 */
async function post(path, body = {}, secret = sessionStorage.getItem("key")) {
  const request = { method: "POST", headers: { Authorization: `Bearer ${secret}` }, body: JSON.stringify(body) };
  const response = await fetch(path, request).catch(() => {
    throw new Error("Drawbridge has stopped serving this page. Start it again, as with `drawbridge console`.");
  });
  if (response.status === 401) {
    throw new SignedOut("This address has been used, or lacks its token. The terminal that printed it shows a new one.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Trades the address's token, which works once, for a key that survives a reload. The key stays with this tab, so that
 * a program which can open tabs in this browser does not get it.
 */
async function signIn() {
  addEventListener("hashchange", () => location.reload()); // A new address differs from this one only there.
  const token = location.hash.slice(1);
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    sessionStorage.setItem("key", await post("/key", {}, token));
  } catch (problem) {
    if (!sessionStorage.getItem("key")) throw problem; // A tab that has its key may be given its address again.
  }
}
