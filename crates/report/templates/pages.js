// Where scripts run, a <noscript> is one piece of text, which loads far faster than its elements would.
// So each page waits in one until it is needed. Without scripts, all pages are parsed and work the same.

/** @param {Element} holder */
function unpack(holder) {
  holder.outerHTML = holder.textContent ?? "";
}

/**
 * Every anchor starts with the name of its page.
 * @param {string} fragment
 */
function unpackPageOf(fragment) {
  const page = /^#([fmnh]\d+(?:-\d+)?)/.exec(fragment)?.[1];
  const holder = document.getElementById(`packed-${page}`);
  if (holder) unpack(holder);
  return holder !== null;
}

function followAddress() {
  // The browser looked for the target before it existed.
  if (unpackPageOf(location.hash)) location.replace(location.hash);
}

addEventListener("click", ({ target }) => {
  if (target instanceof Element) unpackPageOf(target.closest("a")?.hash ?? "");
});
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => document.querySelectorAll("noscript").forEach(unpack));
followAddress();
