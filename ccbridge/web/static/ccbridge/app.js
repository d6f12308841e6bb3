// Makes the pages work as a home-screen app: the icon's badge, a way back, and files that do not trap it.
"use strict";

const appData = document.currentScript.dataset;

/** Fetches from the service. A failure has the `sentence` to show, and the `status` if there was an answer. */
async function fetchOurs(url, options) {
  const fail = (sentence, status) => { throw Object.assign(new Error(sentence), { sentence, status }); };
  const response = await fetch(url, { headers: { "HX-Request": "true" }, ...options }).catch(() => fail(words.textUnreachable));
  if (response.ok) return response;
  const isOurSentence = response.status < 500 && response.headers.get("Content-Type")?.startsWith("text/plain");
  return fail(isOurSentence ? await response.text() : words.textFailed, response.status);
}

// The badge

async function updateBadge() {
  if (!appData.badge || !navigator.setAppBadge) return;
  try {
    await navigator.setAppBadge(Number(await (await fetchOurs(appData.badge, { keepalive: true })).text()));
  } catch {
    // The next page or alert sets it.
  }
}

updateBadge();
document.addEventListener("visibilitychange", updateBadge);
document.addEventListener("look-again", updateBadge);

// The way back

for (const button of $$("[data-back]")) Object.assign(button, { hidden: history.length < 2, onclick: () => history.back() });

// Only iOS has this property, and only its apps need the script.

if (navigator.standalone) document.head.append(make("script", { src: appData.downloads }));
