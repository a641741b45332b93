// Fetches the page again, and changes only what differs, so that scrolling, focus and open folds stay.
"use strict";

function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const alike = shown.nodeName === fresh.nodeName && ["id", "class"].every((name) => shown.getAttribute?.(name) === fresh.getAttribute?.(name));
  if (!alike || !shown.matches?.("main, article, section, div, details, table, tbody")) {
    shown.replaceWith(fresh);
    return;
  }
  const old = [...shown.childNodes];
  const now = [...fresh.childNodes];
  now.forEach((node, i) => (i < old.length ? patch(old[i], node) : shown.append(node)));
  old.slice(now.length).forEach((node) => node.remove());
}

let last = "";

async function refresh() {
  const response = await fetch(location.href);
  if (response.status === 401) return "Not live: open the address that nightlab serve printed";
  const html = await response.text();
  if (html !== last) {
    const page = new DOMParser().parseFromString(html, "text/html");
    patch(document.querySelector("main"), page.querySelector("main"));
    document.title = page.title;
    last = html;
  }
  return "Live";
}

async function watch() {
  const began = performance.now();
  if (!document.hidden) {
    const state = await refresh().catch(() => "Not live: is nightlab serve running?");
    const pulse = document.getElementById("pulse");
    if (pulse.textContent !== state) pulse.textContent = state;
  }
  // A slow page is fetched less often, to leave the machine to the trials.
  setTimeout(watch, Math.max(2000, 10 * (performance.now() - began)));
}

setTimeout(watch, 1000);
