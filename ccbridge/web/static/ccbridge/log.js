// Adds each event to the job's log once, folds runs of tool calls, and follows the end while the owner does.
"use strict";

const logBox = $("#log-box");
const log = $("#events");
const MOST_EVENTS = 600;
const seqOf = (event) => Number(event?.dataset.seq ?? 0);
const allEvents = () => $$(".event", log);
let following = true;

function foldTools() {
  const changed = new Set();
  for (const event of $$(":scope > :is(.tool_call, .tool_result)", log)) {
    if (!event.previousElementSibling?.matches(".tool-run")) {
      event.before(make("details", { className: "fold tool-run" }, make("summary")));
    }
    const run = event.previousElementSibling;
    run.append(event);
    changed.add(run);
  }
  // "Earlier" may bring the first half of a run.
  for (const run of $$(".tool-run + .tool-run", log)) {
    const first = run.previousElementSibling;
    run.firstElementChild.after(...$$(".event", first));
    first.remove();
    changed.add(run);
  }
  changed.forEach(summarise);
  $("#earlier").hidden = seqOf($(".event", log)) <= 1;
}

/** Folds the message that ended a turn, since the page shows it as that turn's report. */
function foldReports() {
  for (const ending of $$("[data-became=done], [data-became=waiting_decision]", log)) {
    let said = ending.previousElementSibling;
    while (said?.matches(".notice, .error")) said = said.previousElementSibling;
    if (!said?.matches(".agent") || $("details", said)) continue;
    said.append(make("details", { className: "fold" }, make("summary", {}, logBox.dataset.textReport), ...said.children));
  }
}

function summarise(run) {
  const counts = new Map();
  for (const { dataset } of $$("[data-tool]", run)) counts.set(dataset.tool, (counts.get(dataset.tool) ?? 0) + 1);
  const tools = [...counts].map(([tool, count]) => `${tool} ×${count}`).join(" · ");
  const failed = $$("[data-failed]", run).length;
  run.firstElementChild.replaceChildren(
    make("span", {}, tools || logBox.dataset.textResults),
    failed ? make("span", { className: "badge error" }, `${logBox.dataset.textFailed} ×${failed}`) : "",
  );
}

function append(events) {
  const last = seqOf(allEvents().at(-1));
  const fresh = events.filter((event) => seqOf(event) > last);
  if (!fresh.length) return;
  if (seqOf(fresh[0]) > last + 1) log.replaceChildren(); // Far behind: the rest is under "Earlier".
  log.append(...fresh);
  fresh.forEach((event) => htmx.process(event));
  if (following) dropOldest();
  foldTools();
  foldReports();
}

/** Hides a message in the log while it is still shown below the log as not delivered. */
function hideUndelivered() {
  for (const event of $$("[data-message]", log)) {
    event.hidden = Boolean($(`[data-undelivered="${event.dataset.message}"]`));
  }
}

function dropOldest() {
  allEvents().slice(0, -MOST_EVENTS).forEach((event) => event.remove());
  $$(".tool-run:not(:has(.event))", log).forEach((run) => run.remove());
  $$(".tool-run:first-child", log).forEach(summarise);
}

function prepend(events) {
  const first = seqOf($(".event", log));
  const older = events.filter((event) => seqOf(event) < first);
  if (seqOf(older.at(-1)) !== first - 1) return;
  const fromEnd = logBox.scrollHeight - logBox.scrollTop;
  following = false;
  log.prepend(...older);
  older.forEach((event) => htmx.process(event));
  foldTools();
  foldReports();
  logBox.scrollTop = logBox.scrollHeight - fromEnd;
}

function follow() {
  if (following) logBox.scrollTop = logBox.scrollHeight;
}

const isAtEnd = () => logBox.scrollHeight - logBox.scrollTop - logBox.clientHeight < 24;
logBox.addEventListener("scroll", () => { following = isAtEnd(); });
on("toggle", ".tool-run", () => { following = isAtEnd(); });
new ResizeObserver(follow).observe(logBox);

live.addEventListener("htmx:configRequest", ({ detail }) => { detail.parameters.after = seqOf(allEvents().at(-1)); });
live.addEventListener("answer", ({ detail }) => {
  append($$("#events > .event", detail));
  hideUndelivered();
  follow();
});
on("htmx:configRequest", "#earlier", (_, { detail }) => { detail.parameters.before = seqOf($(".event", log)); });
on("htmx:afterRequest", "#earlier", (_, { detail: { xhr } }) => {
  if (xhr.status === 200) prepend($$(".event", parse(xhr.responseText)));
});

foldTools();
foldReports();
hideUndelivered();
follow();
