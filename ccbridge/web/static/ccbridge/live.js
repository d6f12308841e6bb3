// Keeps a page up to date by polling, without disturbing typing, scrolling or a playing file.
"use strict";

const live = $("#live");
const POLL_TIMEOUT_MS = 10_000;
const clockError = Date.now() - Date.parse(live.dataset.now);
/** Holds updates until the owner has finished with a fragment: element → next version, or null to remove it. */
const postponed = new Map();
const GUARD_MS = 1200;
/** Maps the meaning of a button that has just changed to the time until which it ignores taps. */
const guardedUntil = new Map();
let failedPolls = 0;

function parse(html) {
  return make("template", { innerHTML: html }).content.firstElementChild;
}

// Updating fragments

function isInUse(fragment, { leaving }) {
  const isListenedTo = (media) => !media.paused || (!leaving && media.currentTime > 0 && !media.ended);
  const selection = getSelection();
  const box = document.activeElement;
  return $$("audio, video", fragment).some(isListenedTo)
    || $("form.htmx-request", fragment)
    || (fragment.contains(box) && box.matches("textarea") && box.value !== "")
    || (!leaving && !selection.isCollapsed && fragment.id === "report" && fragment.contains(selection.anchorNode));
}

const holdsOnlyFragments = (fragment) => [...fragment.childNodes].every((node) =>
  node.nodeType === Node.TEXT_NODE ? !node.data.trim() : node.dataset?.fragment);

function update(fragment, next) {
  postponed.delete(fragment);
  if (fragment.dataset.fragment === next?.dataset.fragment) return;
  if (next && fragment.hasChildNodes() && holdsOnlyFragments(fragment) && holdsOnlyFragments(next)) return updateEach(fragment, next);
  if (isInUse(fragment, { leaving: !next })) return postponed.set(fragment, next);
  rescueAnswers(fragment, next);
  if (!next) return fragment.remove();
  const foldName = (fold) => fold.id || fold.dataset.path || fold.className;
  const opened = new Set($$("details[open]", fragment).map(foldName));
  fragment.replaceWith(next);
  adopt(next);
  for (const fold of $$("details", next)) fold.open ||= opened.has(foldName(fold));
}

/** Moves text typed for a question that was settled in another way to the reply box. */
function rescueAnswers(fragment, next) {
  for (const form of $$("form[data-draft]", fragment)) {
    const stays = next && $(`[data-draft="${form.dataset.draft}"]`, next);
    if (stays || !form.elements.text.value || !$("#reply")) continue;
    addToReply(form.elements.text.value);
    form.reset();
    saveDraft(form);
  }
}

function updateEach(group, next) {
  const wanted = [...next.children];
  const present = new Map([...group.children].map((fragment) => [fragment.id, fragment]));
  let previous = null;
  for (const fragment of wanted) {
    if (present.has(fragment.id)) update(present.get(fragment.id), fragment);
    else {
      previous ? previous.after(fragment) : group.prepend(fragment);
      adopt(fragment);
    }
    present.delete(fragment.id);
    previous = document.getElementById(fragment.id);
  }
  group.dataset.fragment = next.dataset.fragment;
  for (const fragment of present.values()) {
    update(fragment, null);
    // A take that is playing must not vanish at the pause in which it is commented on. It goes next time.
    if ($("audio, video", fragment) && postponed.delete(fragment)) group.dataset.fragment = "outdated";
  }
  if (!group.children.length) group.replaceChildren();
}

function adopt(element) {
  htmx.process(element);
  restoreDrafts(element);
}

/** Applies a change and keeps the scroll position by hand, since Safari has no scroll anchoring. */
function preserveScroll(change) {
  const isOnScreen = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight && bottom > top;
  };
  const typing = $$("textarea:focus");
  const reading = scrollY > 0 ? $$("[data-fragment]:not(:has([data-fragment])), #reply-box, #log") : [];
  const marks = [...typing, ...reading].filter(isOnScreen).map((element) => ({
    find: () => (element.isConnected ? element : document.getElementById(element.id)),
    top: element.getBoundingClientRect().top,
  }));
  change();
  const mark = marks.find((each) => each.find()?.offsetHeight);
  const moved = mark ? mark.find().getBoundingClientRect().top - mark.top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

/** Describes what a tap on a button does, leaving out the values that differ each time it is drawn. */
function meaningOf(button) {
  const hidden = $$("[type=hidden]:not([name=request_id], [name=csrfmiddlewaretoken])", button.form);
  const fields = [button, ...hidden].map((field) => [field.name, field.value]);
  return JSON.stringify([button.form.getAttribute("action"), button.textContent, button.disabled, fields]);
}

/** Applies a change, and has each button that it brings, alters or moves ignore a tap that was on its way. */
function guardButtons(change) {
  const buttons = () => $$("form[data-action] button:not([type=button]), button[form]");
  const topOf = (button) => button.getBoundingClientRect().top;
  const before = new Map(buttons().map((button) => [meaningOf(button), topOf(button)]));
  change();
  for (const button of buttons()) {
    const meaning = meaningOf(button);
    const stayed = before.has(meaning) && Math.abs(before.get(meaning) - topOf(button)) <= button.offsetHeight / 2;
    if (!stayed) guardedUntil.set(meaning, performance.now() + GUARD_MS);
    guard(button);
  }
}

function guard(button) {
  const left = (guardedUntil.get(meaningOf(button)) ?? 0) - performance.now();
  button.classList.toggle("just-changed", left > 0);
  if (left > 0) setTimeout(() => button.isConnected && guard(button), left);
  else guardedUntil.delete(meaningOf(button));
}

function apply(answer) {
  for (const [fragment, next] of [...postponed]) fragment.isConnected ? update(fragment, next) : postponed.delete(fragment);
  if (!answer) return;
  for (const next of $$(":scope > [data-fragment]", answer)) update(document.getElementById(next.id), next);
  live.dispatchEvent(new CustomEvent("answer", { detail: answer }));
  live.dataset.stamp = answer.dataset.stamp ?? "";
}

// Polling

live.addEventListener("htmx:confirm", (event) => {
  if (document.hidden || live.matches(".htmx-request")) event.preventDefault();
});

live.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.timeout = POLL_TIMEOUT_MS;
  if (live.dataset.stamp) detail.parameters.stamp = live.dataset.stamp;
});

live.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  const answered = xhr.status === 200 || xhr.status === 204;
  failedPolls = answered ? 0 : failedPolls + 1;
  $("#offline").hidden = failedPolls < 3;
  if (xhr.status === 404) location.assign($("#tab-inbox").href);
  if (!answered) return;
  if (xhr.status === 200 || postponed.size) guardButtons(() => preserveScroll(() => apply(parse(xhr.responseText))));
  $$("form.sent").forEach((form) => form.classList.remove("sent"));
  showElapsed();
});

/** Drops a poll that is under way, whose answer may be out of date, and asks for everything. */
function refreshAll() {
  htmx.trigger(live, "htmx:abort");
  live.dataset.stamp = "";
  htmx.trigger(live, "refresh");
}

document.addEventListener("look-again", refreshAll);
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
addEventListener("online", refreshAll);
addEventListener("pageshow", (event) => event.persisted && refreshAll());
on("click", "[data-look-again]", refreshAll);

// Elapsed time

function showElapsed() {
  for (const element of $$("[data-since]")) {
    element.textContent = clock((Date.now() - clockError - Date.parse(element.dataset.since)) / 1000);
  }
}

showElapsed();
setInterval(showElapsed, 1000);
