// Keeps a page up to date by polling, without disturbing typing, scrolling or a playing file.
"use strict";

const live = $("#live");
const POLL_TIMEOUT_MS = 10_000;
const clockError = Date.now() - Date.parse(live.dataset.now);
/** Changes that wait until the owner has finished with a part: element → its next version, or null to go. */
const postponed = new Map();
let failedPolls = 0;

function parse(html) {
  return make("template", { innerHTML: html }).content.firstElementChild;
}

// Updating parts

function isInUse(part, { leaving }) {
  const isListenedTo = (media) => !media.paused || (!leaving && media.currentTime > 0 && !media.ended);
  const selection = getSelection();
  const box = document.activeElement;
  return $$("audio, video", part).some(isListenedTo)
    || $("form.htmx-request", part)
    || (part.contains(box) && box.matches("textarea") && box.value !== "")
    || (!leaving && !selection.isCollapsed && part.id === "report" && part.contains(selection.anchorNode));
}

const holdsOnlyParts = (part) => [...part.childNodes].every((node) =>
  node.nodeType === Node.TEXT_NODE ? !node.data.trim() : node.dataset?.part);

function update(part, next) {
  postponed.delete(part);
  if (part.dataset.part === next?.dataset.part) return;
  if (next && part.hasChildNodes() && holdsOnlyParts(part) && holdsOnlyParts(next)) return updateEach(part, next);
  if (isInUse(part, { leaving: !next })) return postponed.set(part, next);
  rescueAnswers(part, next);
  if (!next) return part.remove();
  const foldName = (fold) => fold.id || fold.dataset.path || fold.className;
  const opened = new Set($$("details[open]", part).map(foldName));
  part.replaceWith(next);
  adopt(next);
  for (const fold of $$("details", next)) fold.open ||= opened.has(foldName(fold));
}

/** Words typed for a question that has been settled in another way move to the reply box. */
function rescueAnswers(part, next) {
  for (const form of $$("form[data-draft]", part)) {
    const stays = next && $(`[data-draft="${form.dataset.draft}"]`, next);
    if (stays || !form.elements.text.value || !$("#reply")) continue;
    addToReply(form.elements.text.value);
    form.reset();
    saveDraft(form);
  }
}

function updateEach(group, next) {
  const wanted = [...next.children];
  const present = new Map([...group.children].map((part) => [part.id, part]));
  let previous = null;
  for (const part of wanted) {
    if (present.has(part.id)) update(present.get(part.id), part);
    else {
      previous ? previous.after(part) : group.prepend(part);
      adopt(part);
    }
    present.delete(part.id);
    previous = document.getElementById(part.id);
  }
  group.dataset.part = next.dataset.part;
  for (const part of present.values()) {
    update(part, null);
    // A take that is playing must not vanish at the pause in which it is commented on. It goes next time.
    if ($("audio, video", part) && postponed.delete(part)) group.dataset.part = "outdated";
  }
  if (!group.children.length) group.replaceChildren();
}

function adopt(element) {
  htmx.process(element);
  restoreDrafts(element);
}

/** Safari has no scroll anchoring, so what the owner is at is held in place by hand. */
function keepingPlace(change) {
  const isOnScreen = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight && bottom > top;
  };
  const typing = $$("textarea:focus");
  const reading = scrollY > 0 ? $$("[data-part]:not(:has([data-part])), #reply-box, #log") : [];
  const marks = [...typing, ...reading].filter(isOnScreen).map((element) => ({
    find: () => (element.isConnected ? element : document.getElementById(element.id)),
    top: element.getBoundingClientRect().top,
  }));
  change();
  const mark = marks.find((each) => each.find()?.offsetHeight);
  const moved = mark ? mark.find().getBoundingClientRect().top - mark.top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

function apply(answer) {
  for (const [part, next] of [...postponed]) part.isConnected ? update(part, next) : postponed.delete(part);
  if (!answer) return;
  for (const next of $$(":scope > [data-part]", answer)) update(document.getElementById(next.id), next);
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
  if (xhr.status === 200 || postponed.size) keepingPlace(() => apply(parse(xhr.responseText)));
  $$("form.sent").forEach((form) => form.classList.remove("sent"));
  showElapsed();
});

/** Drops a poll that is under way, whose answer may be out of date, and asks for everything. */
function lookAgain() {
  htmx.trigger(live, "htmx:abort");
  live.dataset.stamp = "";
  htmx.trigger(live, "refresh");
}

document.addEventListener("look-again", lookAgain);
document.addEventListener("visibilitychange", () => document.hidden || lookAgain());
addEventListener("online", lookAgain);
addEventListener("pageshow", (event) => event.persisted && lookAgain());
on("click", "[data-look-again]", lookAgain);

// Elapsed time

function showElapsed() {
  for (const element of $$("[data-since]")) {
    element.textContent = clock((Date.now() - clockError - Date.parse(element.dataset.since)) / 1000);
  }
}

showElapsed();
setInterval(showElapsed, 1000);
