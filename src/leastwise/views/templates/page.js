// The page is a function of one object, `state`, which lives in the tab's history. A control changes
// it, and the server sends back the screen for it. The server does all the arithmetic and wording.
"use strict";

const page = document.getElementById("page");
const message = document.getElementById("message");
const retry = document.getElementById("retry");
const TYPING_MS = { case: 0, all: 200 };
const SLOW_MS = 4000;
const SILENT = "Leastwise is not answering. Check that it is still running.";

let state = history.state ?? JSON.parse(page.dataset.start);
let asking = new AbortController();

function say(text, canRetry = false) {
  message.firstElementChild.textContent = text;
  message.hidden = !text;
  retry.hidden = !canRetry;
}

// A JSON merge patch (RFC 7396): null takes a key out. Keys are users' text, hence the Map.
function merged(target, patch) {
  if (typeof patch !== "object") return patch;
  const entries = new Map(Object.entries(target ?? {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) entries.delete(key);
    else entries.set(key, merged(entries.get(key), value));
  }
  return Object.fromEntries(entries);
}

async function send(address, body, signal) {
  const response = await fetch(address, { method: "POST", body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error(SILENT);
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? SILENT);
}

// Answers are hidden from the moment that the input changes, until those for that input arrive.
function refresh(scope = "all", delay = 0) {
  if (page.dataset.stale !== "all") page.dataset.stale = scope;
  document.getElementById("status").textContent = "";
  asking.abort();
  const { signal } = (asking = new AbortController());
  const later = (job, ms) => setTimeout(() => signal.aborted || job(), ms);
  later(async () => {
    const slow = later(() => say("Still working. The answer will appear when it is ready."), SLOW_MS);
    try {
      const html = await (await send("screen", JSON.stringify(state), signal)).text();
      if (!signal.aborted) show(html);
    } catch (error) {
      if (!signal.aborted) say(error.message, true);
    }
    clearTimeout(slow);
  }, delay);
}

function show(html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  morph(page, fresh.content);
  delete page.dataset.stale;
  say("");
  const main = document.getElementById("main");
  document.title = main.dataset.title;
  document.getElementById("status").textContent = page.querySelector("[data-announce]")?.innerText ?? "";
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
  page.dispatchEvent(new Event("shown"));
}

// Changes the page in place, so that the focus, the caret and open sections stay as they are.
function morph(parent, fresh) {
  let next = parent.firstChild;
  const removeUpTo = (end) => {
    while (next !== end) {
      const gone = next;
      next = gone.nextSibling;
      gone.remove();
    }
  };
  for (const node of [...fresh.childNodes]) {
    let twin = next;
    while (node.id && twin && twin.id !== node.id) twin = twin.nextSibling;
    if (isSame(twin, node)) {
      removeUpTo(twin);
      copy(twin, node);
      next = twin.nextSibling;
    } else parent.insertBefore(node, next);
  }
  removeUpTo(null);
}

function isSame(old, fresh) {
  if (old?.nodeName !== fresh.nodeName || old.id !== fresh.id) return false;
  // A button that has the focus must not turn into another one.
  return fresh.nodeName !== "BUTTON" || fresh.id || old.isEqualNode(fresh);
}

function copy(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const { value, checked } = fresh;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  morph(old, fresh);
  if (old.dataset.path && old.value !== value) old.value = value;
  if (old.type === "checkbox") old.checked = checked;
}

// A button is a step in the history, so that Back undoes it.
function go(next) {
  const moved = next.view !== state.view || next.file !== state.file;
  history.pushState((state = next), "");
  if (moved) scrollTo(0, 0);
  refresh();
}

page.addEventListener("input", ({ target }) => {
  if (!target.dataset.path) return;
  const path = JSON.parse(target.dataset.path);
  const value = target.type === "checkbox" ? target.checked : target.value;
  state = merged(state, JSON.parse(target.dataset.patch ?? "{}"));
  state = merged(state, path.reduceRight((inner, key) => ({ [key]: inner }), value));
  const scope = ["case", "along"].includes(path[0]) ? "case" : "all";
  // `reveal` bears only on downloads.
  if (path[0] !== "reveal") refresh(scope, ["text", "textarea"].includes(target.type) ? TYPING_MS[scope] : 0);
  history.replaceState(state, "");
});

page.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-patch]");
  if (button) go(merged("afresh" in button.dataset ? {} : state, JSON.parse(button.dataset.patch)));
});

addEventListener("popstate", () => {
  state = history.state ?? JSON.parse(page.dataset.start);
  refresh();
});

retry.addEventListener("click", () => refresh());
document.getElementById("dismiss").addEventListener("click", () => say(""));
if (history.state || !page.firstElementChild) refresh();
