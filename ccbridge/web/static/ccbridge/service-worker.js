// Shows push messages and opens their pages. It handles no fetch, so pages always come from the service.
"use strict";

addEventListener("install", () => skipWaiting());

function read(data) {
  try {
    return data.json();
  } catch {
    return {}; // Something must still be shown, or Safari ends the subscription.
  }
}

addEventListener("push", (event) => {
  const message = read(event.data);
  const { title = "cc-bridge", body, tag, navigate = "/admin/" } = message.notification ?? {};
  event.waitUntil(Promise.allSettled([
    registration.showNotification(title, { body, tag, data: navigate, icon: "/static/ccbridge/icon-192.png" }),
    "app_badge" in message && navigator.setAppBadge?.(message.app_badge),
  ]));
});

/** Leaves windows on other pages alone, since the owner may be typing or listening there. */
async function show(address) {
  const url = new URL(address, location).href;
  const open = (await clients.matchAll({ type: "window", includeUncontrolled: true })).find((each) => each.url === url);
  return open ? open.focus() : clients.openWindow(url);
}

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});
