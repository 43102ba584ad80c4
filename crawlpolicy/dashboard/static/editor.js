// The editor and the New policy form. They are sent without leaving the page, so that a server
// that is away, or wants its token again, costs no typed text. It uses `patch` of live.js.
"use strict";

const SEND_MS = 60_000;
const sentForm = document.querySelector("form[data-in-place]");
const text = byId("text");
let isSending = false;
let hasTyped = false;

// A tab has its own draft. The browser's copy is for a tab that was closed.
const drafts = {
  key: `crawlpolicy draft ${text?.dataset.draft}`,
  each(action) {
    return ["sessionStorage", "localStorage"].map((name) => {
      try {
        return action(window[name]);
      } catch {
        return null; // Storage is full or forbidden; leaving the page still asks first.
      }
    });
  },
  read() {
    return JSON.parse(this.each((storage) => storage.getItem(this.key)).find(Boolean) ?? "null");
  },
  write(draft) {
    this.own = JSON.stringify(draft);
    this.each((storage) => storage.setItem(this.key, this.own));
  },
  drop() {
    this.each((storage) => {
      // The tab notes that it has none, or it would take another open tab's for its own.
      if (storage === sessionStorage) storage.setItem(this.key, "null");
      else if (storage.getItem(this.key) === this.own) storage.removeItem(this.key);
    });
  },
};

const opened = text?.defaultValue;
const isUnsaved = () => (text ? text.value !== opened : hasTyped);

function showText() {
  const numbers = text.previousElementSibling;
  const count = text.value.split("\n").length;
  byId("unsaved").hidden = !isUnsaved();
  // "Saved" is no longer true. It keeps its room, so that the text does not move under the cursor.
  if (byId("notice")) byId("notice").style.visibility = isUnsaved() ? "hidden" : "";
  if (count === numbers.children.length) return;
  // The marks of faulty lines go too: they would now be beside other lines.
  numbers.replaceChildren(...Array.from({ length: count }, () => document.createElement("li")));
  text.rows = count + 1;
}

function keepText() {
  if (isUnsaved()) drafts.write({ text: text.value, version: byId("version").value });
  else drafts.drop();
  showText();
}

function restore(draft) {
  text.value = draft.text;
  byId("version").value = draft.version;
  keepText();
  byId("restored").hidden = false;
}

function tellUnsent(why) {
  byId("unsent").textContent = `${why} What you typed is still here; send it again afterwards.`;
  byId("unsent").hidden = false;
  byId("unsent").scrollIntoView({ block: "nearest" });
}

async function send(button) {
  const sentText = text?.value;
  const response = await fetch(sentForm.action, {
    method: "POST",
    body: new URLSearchParams(new FormData(sentForm, button)),
    // The notice is for the page that we go to.
    headers: { "X-Poll": "1" },
    signal: AbortSignal.timeout(SEND_MS),
  });
  if (response.redirected) {
    const saved = new DOMParser().parseFromString(await response.text(), "text/html");
    const version = saved.getElementById("version")?.value;
    // What was typed while the request was under way comes back as a draft of the new file.
    if (text && text.value !== sentText) drafts.write({ text: text.value, version });
    else drafts.drop();
    removeEventListener("beforeunload", askBeforeLeaving);
    if (text) location.replace(response.url);
    else location.assign(response.url);
    return true;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(sentForm.id);
  if (response.status === 401) {
    tellUnsent("The server wants its token again: open the link that it printed in another tab.");
  } else if (!fresh) {
    const message = page.querySelector(".lines")?.textContent ?? response.statusText;
    tellUnsent(`The server refused this: ${message.replace(/\.$/, "")}.`);
  } else {
    const wanted = fresh.querySelector("[autofocus]")?.id;
    patch(sentForm, fresh);
    if (text) showText();
    byId(wanted)?.focus();
    if (!sentForm.contains(document.activeElement)) text?.focus();
    sentForm.querySelector("[role=alert]:not([hidden])")?.scrollIntoView({ block: "nearest" });
  }
  return false;
}

function askBeforeLeaving(event) {
  if (isUnsaved()) event.preventDefault();
}

function selectLine(number) {
  const lines = text.value.split("\n");
  const at = Math.min(number, lines.length) - 1;
  const start = lines.slice(0, at).reduce((sum, line) => sum + line.length + 1, 0);
  text.focus({ preventScroll: true });
  text.setSelectionRange(start, start + lines[at].length);
  text.previousElementSibling.children[at].scrollIntoView({ block: "center" });
}

if (sentForm) {
  addEventListener("beforeunload", askBeforeLeaving);
  addEventListener("pageshow", () => (isSending = false));
  sentForm.addEventListener("input", () => (hasTyped = true));
  sentForm.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    isSending = await send(event.submitter).catch(() => {
      tellUnsent("The server does not answer: start crawlpolicy serve again.");
      return false;
    });
  });
}

if (text) {
  const draft = !text.readOnly && drafts.read();
  if (draft) {
    drafts.own = JSON.stringify(draft);
    if (draft.text === opened) drafts.drop();
    else restore(draft);
  }
  text.addEventListener("input", keepText);
  document.addEventListener("click", (event) => {
    const line = event.target.closest("[data-line]")?.dataset.line;
    if (line) {
      event.preventDefault();
      selectLine(Number(line));
    } else if (event.target.matches("[data-discard]")) {
      drafts.drop();
      removeEventListener("beforeunload", askBeforeLeaving);
      location.replace(sentForm.action);
    }
  });
}
