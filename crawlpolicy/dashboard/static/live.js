// Keeps [data-live] regions current, and asks before what cannot be undone.
"use strict";

const POLL_MS = 2000;
const byId = (id) => document.getElementById(id);

// A form is known by its action, so that a focused "Cancel" never turns into "Delete".
const keyOf = (node) =>
  `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("action") ?? ""}`;

// Changes only what differs. A node that stays keeps its focus, its scroll and its selection.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

function patchChildren(node, fresh) {
  let next = node.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    let match = next;
    const isText = wanted.nodeType === Node.TEXT_NODE;
    while (match && keyOf(match) !== keyOf(wanted)) match = isText ? null : match.nextSibling;
    if (!match) {
      node.insertBefore(wanted, next);
      continue;
    }
    removeUpTo(next, match);
    patch(match, wanted);
    next = match.nextSibling;
  }
  removeUpTo(next, null);
}

function removeUpTo(node, end) {
  while (node !== end) {
    const gone = node;
    node = node.nextSibling;
    gone.remove();
  }
}

async function refresh() {
  const response = await fetch(location.href, {
    headers: { "X-Poll": "1", Accept: "text/html" },
    signal: AbortSignal.timeout(15 * POLL_MS),
  });
  if (response.status === 401 || response.status >= 500) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const region = document.querySelector("[data-live]");
  const fresh = page.getElementById(region.id);
  // Without its region, the page has become another: a first map, or the error of a deleted run.
  if (fresh) patch(region, fresh);
  else patch(byId("main"), page.getElementById("main"));
}

async function poll() {
  if (!document.querySelector("[data-live]")) return;
  if (!document.hidden) {
    const isCurrent = await refresh().then(() => true, () => false);
    byId("offline").hidden = isCurrent;
  }
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);

// The dialog has a form of its own, so it outlives the button that opened it.
document.addEventListener("submit", (event) => {
  const { confirm, yes } = event.target.dataset;
  if (!confirm) return;
  event.preventDefault();
  byId("question").textContent = confirm;
  byId("yes").textContent = yes;
  byId("yes").form.action = event.target.action;
  byId("confirm").showModal();
});
byId("no").addEventListener("click", () => byId("confirm").close());

// A double click sends one request, even if another button has taken the place of the first.
const RESEND_MS = 5000;
let sentAt = -Infinity;
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.type === "submit") event.preventDefault();
});
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.timeStamp - sentAt < RESEND_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});

// A pick takes effect at once. Until its page has come, the old policy's forms take no input.
const picker = document.querySelector(".picker");
function setPicking(isPicking) {
  for (const part of byId("main").children) part.inert = isPicking && !part.contains(picker);
}
picker?.addEventListener("change", () => {
  setPicking(true);
  picker.submit();
});
addEventListener("pageshow", () => {
  sentAt = -Infinity;
  picker?.reset();
  setPicking(false);
});
