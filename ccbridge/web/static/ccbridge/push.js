// Turns Web Push on and off for this device, and renews its subscription whenever the inbox is opened.
"use strict";

const pushBox = $("#push");
const PUSH_DECLINED = "push-declined";

/** Shows the parts that belong to a state: on, off, blocked, declined, insecure, install or unsupported. */
function showPushState(state) {
  for (const part of $$("[data-when]", pushBox)) part.hidden = !part.dataset.when.split(" ").includes(state);
}

function whyOff() {
  if (!isSecureContext) return "insecure";
  if (!window.PushManager) return navigator.standalone === false ? "install" : "unsupported";
  if (Notification.permission === "denied") return "blocked";
  return withStorage((storage) => storage.getItem(PUSH_DECLINED)) ? "declined" : "off";
}

async function askService(route, fields) {
  const token = { csrfmiddlewaretoken: pushBox.elements.csrfmiddlewaretoken.value };
  const post = fields && { method: "POST", body: new URLSearchParams({ ...fields, ...token }) };
  return fetchOurs(pushBox.dataset[route], post);
}

const pushManager = async () => (await navigator.serviceWorker?.getRegistration())?.pushManager;
const storeSubscription = (subscription) =>
  askService("subscribe", { endpoint: subscription.endpoint, ...subscription.toJSON().keys });

async function serverKey() {
  const text = await (await askService("key")).text();
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
}

async function subscribe(manager) {
  const applicationServerKey = await serverKey();
  await (await manager.getSubscription())?.unsubscribe();
  const subscription = await manager.subscribe({ userVisibleOnly: true, applicationServerKey });
  await storeSubscription(subscription).catch(async (error) => {
    await subscription.unsubscribe();
    throw error;
  });
}

async function turnOn() {
  // This comes before any other wait, since Safari asks only in direct answer to a tap.
  if (await Notification.requestPermission() !== "granted") return false;
  await navigator.serviceWorker.register(pushBox.dataset.worker);
  await subscribe((await navigator.serviceWorker.ready).pushManager);
  withStorage((storage) => storage.removeItem(PUSH_DECLINED));
  return true;
}

async function turnOff() {
  await askService("unsubscribe", {});
  await (await (await pushManager())?.getSubscription())?.unsubscribe();
  withStorage((storage) => storage.setItem(PUSH_DECLINED, "yes"));
  return false;
}

/** Tells the service of the subscription again, since Safari replaces one without any event. */
async function renew() {
  const manager = await pushManager();
  const subscription = await manager?.getSubscription();
  if (!subscription) return false;
  try {
    const boundTo = subscription.options?.applicationServerKey;
    const isStale = boundTo && String(new Uint8Array(boundTo)) !== String(await serverKey());
    await (isStale ? subscribe(manager) : storeSubscription(subscription));
  } catch (error) {
    if (error.status === 410) await subscription.unsubscribe();
  }
  return Boolean(await manager.getSubscription());
}

const showPush = (isOn) => showPushState(isOn ? "on" : whyOff());

on("click", "[data-push]", async (button) => {
  button.disabled = true;
  showError(pushBox, "");
  try {
    const isOn = await (button.dataset.push === "on" ? turnOn() : turnOff());
    showPush(isOn);
    if (isOn) toast(pushBox.dataset.textOn);
  } catch (error) {
    showError(pushBox, error.sentence ?? pushBox.dataset.textFailed);
  }
  // The other button takes this one's place, and must not get the second half of a double tap.
  pushBox.inert = true;
  setTimeout(() => { pushBox.inert = button.disabled = false; }, 500);
});

renew().then(showPush, () => showPush(false));
