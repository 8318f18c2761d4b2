// @ts-expect-error The stand-in has these only in the page.
const { contextBridge, ipcRenderer } = require("electron");

contextBridge.exposeInMainWorld("notes", { save: (/** @type {string} */ title, /** @type {string} */ text) => ipcRenderer.invoke("notes:save", title, text) });
