// Runs the job page's players and A/B comparison, and quotes a moment or a line into the reply.
"use strict";

function quote(text, label) {
  addToReply(text);
  keepQuestionsOpen();
  toast(`${$("#job").dataset.textQuoted} ${label}`);
}

on("click", ".diff [data-line]", (line) => {
  if (!getSelection().isCollapsed) return;
  const place = `${line.closest("[data-path]").dataset.path}:${line.dataset.line}`;
  const sign = line.matches(".added") ? "+ " : line.matches(".removed") ? "- " : "";
  quote(`${place}\n> ${sign}${$("code", line).textContent.trim().slice(0, 300)}\n`, place);
  line.classList.add("quoted");
});

const KEEP_OPEN = "#keep-open [type=checkbox]";
const QUOTED_LINE = /:\d+\n> /;

/** Returns whether the text quotes a line of the diff, or a moment in one of the page's files. */
function hasQuote(text) {
  const names = $$(".player [data-name]").map((take) => take.dataset.name);
  return QUOTED_LINE.test(text) || names.some((name) => text.split(`${name} `).slice(1).some((rest) => /^\d+:\d\d/.test(rest)));
}

/** Ticks "Only asking back" for a reply with a quote, unless the owner has set it by hand. */
function keepQuestionsOpen() {
  const box = $(KEEP_OPEN);
  if (!box || box.setByHand || !hasQuote($("#reply-text").value)) return;
  box.checked = true;
  saveDraft(box.form);
}

on("input", KEEP_OPEN, (box) => { box.setByHand = true; });
on("reset", "#reply", () => $$(KEEP_OPEN).forEach((box) => { box.setByHand = false; }));
on("input", "#reply-text", keepQuestionsOpen);
live.addEventListener("answer", keepQuestionsOpen);
keepQuestionsOpen();

// What was written in the reply box is the revision, if the plan's own box is empty.
on("click", "#revise", ({ form }) => {
  const reply = $("#reply-text");
  if (form.elements.text.value.trim()) return;
  [form.elements.text.value, reply.value] = [reply.value, ""];
  [form, reply.form].forEach(saveDraft);
});

// Players

const MEDIA = ".player :is(audio, video)";
const playerOf = (element) => element.closest(".player");
const mediaOf = (element) => $(MEDIA, playerOf(element));
/** Returns the playback position, or the pending one while a source loads. */
const positionOf = (media) => media.wantedTime ?? media.currentTime;

function seek(media, time) {
  if (media.readyState) media.currentTime = time;
  else media.wantedTime = time;
}

on("loadedmetadata", MEDIA, (media) => {
  const time = media.wantedFraction === undefined ? media.wantedTime : media.wantedFraction * media.duration;
  media.wantedTime = media.wantedFraction = undefined;
  if (time !== undefined) media.currentTime = Math.min(time, media.duration);
  if (time >= media.duration && media.own) {
    // Playing on would start it again from the beginning, and lose the place in the longer take.
    setOverrun(media, { time, wasPlaying: !media.paused });
    media.pause();
  }
  $("[data-unplayable]", playerOf(media)).hidden = true;
});

on("error", MEDIA, (media) => { $("[data-unplayable]", playerOf(media)).hidden = false; });
on("click", "[data-unplayable] button", (button) => {
  const media = mediaOf(button);
  media.wantedTime = positionOf(media);
  media.load();
  play(media);
});
on("play", "audio, video", (media) => $$("audio, video").forEach((other) => other === media || other.pause()));

function showPosition(media) {
  $(".position", playerOf(media)).textContent = clock(positionOf(media));
  if (media.duration) playerOf(media).style.setProperty("--played", `${100 * media.currentTime / media.duration}%`);
}

on("timeupdate", MEDIA, showPosition);
on("seeking", MEDIA, showPosition);

on("click", ".wave", (wave, event) => {
  const media = mediaOf(wave);
  const { left, width } = wave.getBoundingClientRect();
  const fraction = (event.clientX - left) / width;
  if (media.duration) media.currentTime = fraction * media.duration;
  else media.wantedFraction = fraction;
  play(media);
});

function play(media) {
  // It is refused when the source changes again first; a real failure comes as an `error` event.
  media.play().catch(() => {});
}

on("click", "[data-quote-time]", (button) => {
  const media = mediaOf(button);
  const moment = `${media.dataset.name} ${clock(positionOf(media))} (${media.dataset.take})`;
  quote(`${moment} `, moment);
});

// A/B swaps the source of one element, since iOS lets only an element that was tapped play.

/** Holds the place that lies past the end of the shorter take, or forgets it. */
function setOverrun(media, place) {
  media.overrun = place;
  $("[data-overrun]", playerOf(media)).hidden = !place;
}

on("seeking", MEDIA, (media) => media.overrun && media.currentTime < media.duration - 0.1 && setOverrun(media, null));

function playSide(player, side) {
  const media = $("audio", player);
  const wave = $(".wave img", player);
  const option = $(".compare-with select", player).selectedOptions[0];
  media.own ??= { source: media.getAttribute("src"), name: media.dataset.name, take: media.dataset.take };
  if (wave) wave.own ??= wave.getAttribute("src");
  const take = side === "a" ? media.own : { source: option.value, ...option.dataset };
  for (const button of $$("[data-side]", player)) button.setAttribute("aria-pressed", button.dataset.side === side);
  if (take.source === media.getAttribute("src")) return;
  const { time, wasPlaying } = media.overrun ?? { time: positionOf(media), wasPlaying: !media.paused };
  setOverrun(media, null);
  Object.assign(media, { preload: "auto", src: take.source });
  Object.assign(media.dataset, { name: take.name, take: take.take });
  seek(media, time);
  if (wasPlaying) play(media);
  const picture = side === "a" ? wave?.own : option.dataset.wave;
  wave?.classList.toggle("unknown", !picture);
  if (wave && picture) wave.src = picture;
}

on("click", "[data-side]", (button) => playSide(playerOf(button), button.dataset.side));
on("change", ".compare-with select", (select) => playSide(playerOf(select), "b"));
