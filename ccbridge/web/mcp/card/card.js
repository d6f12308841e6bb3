// Draws a job inside a chat. It speaks JSON-RPC with the host, which makes its tool calls with the chat's token.

const CARD_KEY = "cc-bridge/card";
const FRESH_MS = 60_000;
const PRELOADED = 6;
const MARKS = { pending: "○", in_progress: "▸", completed: "✓" };
const WORDS = JSON.parse(document.getElementById("words").textContent);

let words = WORDS.en;
let job;
let jobId;
let isOnScreen = true;
let isFollowing = false;
let lastAsked = 0;
let lastDrawn = 0;
const told = [];

// The host

const pending = new Map();
let lastId = 0;
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
const ask = (method, params) => new Promise((resolve) => {
  pending.set(++lastId, resolve);
  post({ id: lastId, method, params });
});

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (!data.method) {
    pending.get(data.id)?.(data.result);
    pending.delete(data.id);
  } else if (data.method === "ui/notifications/tool-input") {
    jobId = data.params.arguments?.job_id;
  } else if (data.method === "ui/notifications/tool-result") {
    receive(data.params);
  } else if (data.method === "ui/notifications/host-context-changed") {
    adopt(data.params);
  } else if ("id" in data) {
    if (data.method === "ui/resource-teardown") isOnScreen = false;
    post({ id: data.id, result: {} });
  }
});

function adopt({ theme, locale }) {
  const root = document.documentElement;
  if (theme) root.dataset.theme = theme;
  if (!locale) return;
  const language = locale.slice(0, 2).toLowerCase();
  root.lang = language in WORDS ? language : "en";
  words = WORDS[root.lang];
  if (job) draw(job);
}

function receive(result) {
  const card = result._meta?.[CARD_KEY];
  if (result.isError) return complain(result);
  if (card) draw(card);
  // A conversation that is opened again replays its old results, whose links have expired.
  if (card ? isStale() : jobId) reread().then(follow);
  else follow();
}

const isStale = () => Date.now() - Date.parse(job.at) > FRESH_MS;
const isActive = () => job && (["queued", "running"].includes(job.status) || job.merge_pending);

// Resolves to whether the card is now current.
async function reread(wait = 0) {
  const read = ++lastAsked;
  const result = await ask("tools/call", { name: "get_job", arguments: { job_id: job?.id ?? jobId, wait } });
  const card = result?._meta?.[CARD_KEY];
  if (!card) complain(result);
  if (card && read > lastDrawn) {
    lastDrawn = read;
    draw(card);
  }
  return Boolean(card);
}

async function follow() {
  if (isFollowing) return;
  isFollowing = true;
  while (isActive() && isOnScreen && !document.hidden && await reread(5)) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  isFollowing = false;
}

async function answer(decision, label, reply) {
  const buttons = [...parts.decisions.querySelectorAll("button:enabled")];
  for (const button of buttons) button.disabled = true;
  parts.problem.textContent = "";
  const given = { decision_id: decision.id, expect_version: decision.version, ...reply };
  const result = await ask("tools/call", { name: "answer_decision", arguments: given });
  if (result && !result.isError) {
    const text = `On the card of job ${job.id}, the owner answered decision ${decision.id}: ${label}`;
    told.push({ type: "text", text });
    ask("ui/update-model-context", { content: told }); // Each update replaces the one before.
  } else {
    complain(result);
  }
  await reread();
  for (const button of buttons) button.disabled = false;
  follow();
}

// Drawing. A job's words only ever become text nodes.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const paragraph = (className, ...children) => make("p", { className }, ...children);

const inline = (text) => text.split(/(\*\*[^*\n]+\*\*|`[^`\n]+`)/).map((piece, index) => {
  if (index % 2 === 0) return piece;
  return piece[0] === "`" ? make("code", {}, piece.slice(1, -1)) : make("strong", {}, piece.slice(2, -2));
});

// A sandboxed frame may not navigate, so the host opens a link.
function link(className, label, href, currentHref = () => href) {
  const onclick = async (event) => {
    event.preventDefault();
    ask("ui/open-link", { url: await currentHref() });
  };
  return make("a", { className, href, onclick }, label);
}

const parts = {
  state: make("div"),
  decisions: make("div"),
  problem: make("p", { className: "notice failed", role: "alert" }),
  artifacts: make("div"),
  footer: make("div"),
};
document.querySelector("main").append(...Object.values(parts));

function complain(result) {
  const [, sentence, code] = (result?.isError && result.content[0].text.match(/^(.*)\ncode: (\w+)/s)) || [];
  parts.problem.textContent = words.refusal[code] ?? sentence ?? words.noAnswer;
}

function draw(card) {
  job = card;
  const { decisions, artifacts, at, ...state } = card;
  if (parts.problem.textContent === words.noAnswer) parts.problem.textContent = "";
  fill(parts.state, [state], drawState);
  fill(parts.decisions, decisions, drawDecision);
  fill(parts.artifacts, artifacts.map(({ link, ...rest }) => rest), drawArtifact);
  fill(parts.footer, [{ url: card.url, more: card.more }], drawFooter);
}

// Keeps the elements whose item is unchanged, so that an update stops no player and moves no focus.
function fill(part, items, drawItem) {
  const keys = items.map((item) => JSON.stringify([document.documentElement.lang, item]));
  for (const child of [...part.children]) if (!keys.includes(child.key)) child.remove();
  keys.forEach((key, index) => {
    if (part.children[index]?.key === key) return;
    const element = [...part.children].find((child) => child.key === key) ?? drawItem(items[index], index);
    part.insertBefore(Object.assign(element, { key }), part.children[index] ?? null);
  });
}

function drawState({ id, repo, title, status, merge_pending, reverted, waiting_on, fail_type, error, checklist }) {
  const shown = merge_pending ? "merging" : reverted ? "reverted" : status;
  const failure = [words.cause[fail_type] ?? fail_type, error].filter(Boolean).join("\n");
  return make("section", {},
    paragraph("meta", make("span", { className: `badge ${shown}` }, words.status[shown] ?? shown), `  ${repo} #${id}`),
    make("h1", {}, title),
    waiting_on && paragraph("meta", words.wait[waiting_on] ?? waiting_on),
    status === "failed" && paragraph("notice failed", failure),
    checklist.length && make("ol", {}, checklist.map(drawStep)),
  );
}

function drawStep({ text, status }) {
  const said = words.step[status] ? { ariaLabel: words.step[status] } : { ariaHidden: "true" };
  return make("li", { className: status }, make("span", { role: "img", ...said }, MARKS[status]), make("span", {}, text));
}

function choicesOf({ kind, options }) {
  const decline = [words.decline, { decline: true }];
  if (kind === "permission") return [[words.allow, {}], decline];
  if (kind === "request") return [[words.doneIt, {}], decline];
  return options.map((option) => [option, { text: option }]);
}

function drawDecision(decision) {
  const { kind, title, body, recommended, may_answer } = decision;
  const buttons = choicesOf(decision).map(([label, reply]) => make("button",
    { className: label === recommended ? "recommended" : "", disabled: !may_answer, onclick: () => answer(decision, label, reply) },
    make("span", {}, inline(label)),
    label === recommended && make("span", { className: "badge" }, words.recommended),
  ));
  const hint = !may_answer ? words.mayNotAnswer
    : !buttons.length ? words.inChat
    : job.planning && kind === "question" && words.acceptsPlan;
  return make("section", {},
    kind === "request" && paragraph("meta", words.request),
    kind === "permission" ? [make("h2", {}, words.permission), make("pre", {}, title)] : make("h2", {}, inline(title)),
    body && paragraph("meta", kind === "permission" ? body : inline(body)),
    buttons,
    paragraph("meta", hint),
  );
}

const linkOf = (id) => job.artifacts.find((artifact) => artifact.id === id)?.link;

async function freshLinkOf(id) {
  if (isStale()) await reread();
  return linkOf(id) ?? job.url;
}

function drawArtifact({ id, kind, name, note, problem, changed }, index) {
  const tag = !problem && { audio: "audio", video: "video", image: "img" }[kind];
  return make("section", {},
    problem || tag ? make("h2", {}, name) : link("", name, linkOf(id), () => freshLinkOf(id)),
    note && paragraph("meta", inline(note)),
    paragraph("notice", problem ? words.problem[problem] ?? problem : (changed && words.changed)),
    tag && drawPlayer(tag, id, name, index),
  );
}

function drawPlayer(tag, id, name, index) {
  const properties = tag === "img" ? { alt: name, loading: "lazy" }
    : { ariaLabel: name, controls: true, playsInline: true, preload: index < PRELOADED ? "metadata" : "none" };
  const player = make(tag, { ...properties, src: linkOf(id) });
  const notice = paragraph("notice");
  let renewedAt = 0;
  // A link that has expired is renewed, and playing goes on from where it was.
  player.onerror = async () => {
    const { currentTime, paused } = player;
    if (Date.now() - renewedAt < FRESH_MS || !await reread() || !linkOf(id)) {
      notice.textContent = words.unplayable;
      return;
    }
    renewedAt = Date.now();
    player.src = linkOf(id);
    if (currentTime) player.currentTime = currentTime;
    if (paused === false) player.play().catch(() => {}); // Some browsers want another tap.
  };
  player.onload = player.onloadedmetadata = () => { notice.textContent = ""; };
  player.onplay = () => {
    for (const other of document.querySelectorAll("audio, video")) if (other !== player) other.pause();
  };
  return [player, notice];
}

const drawFooter = ({ url, more }) => make("section", {}, more && paragraph("meta", words.more), link("page", words.openJob, url));

// Starting

// The card comes up to date whenever the owner comes back to it.
function wake() {
  if (job && isOnScreen && !document.hidden) (isStale() ? reread() : Promise.resolve()).then(follow);
}

adopt({ locale: navigator.language, theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light" });
ask("ui/initialize", { protocolVersion: "2026-01-26", appInfo: { name: "cc-bridge", version: "1" }, appCapabilities: {} })
  .then((host) => {
    adopt(host?.hostContext ?? {});
    post({ method: "ui/notifications/initialized" });
    document.addEventListener("visibilitychange", wake);
    new IntersectionObserver((entries) => {
      isOnScreen = entries.at(-1).isIntersecting;
      wake();
    }).observe(document.body);
    new ResizeObserver(() => {
      post({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
    }).observe(document.body);
  });
