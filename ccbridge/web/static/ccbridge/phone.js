// Handles actions and their errors, drafts, attachments and the Enter key on every page.
"use strict";

const words = document.body.dataset;
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Listens on the document, so that it also holds for what a live update brings. */
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  }, true);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function clock(seconds) {
  const whole = Math.max(Math.floor(seconds) || 0, 0);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return [...(hours ? [hours, two(minutes)] : [minutes]), two(whole % 60)].join(":");
}

// Messages

let toastTimer;

/** Returns a sentence as nodes, with what is between backticks as code. */
const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? make("code", {}, part) : part));

/** Shows a toast. An error stays until it is tapped or the next action is sent. */
function toast(text, isError = false) {
  Object.assign($("#toast"), { hidden: !text, className: isError ? "error" : "" }).replaceChildren(...withCode(text));
  clearTimeout(toastTimer);
  if (text && !isError) toastTimer = setTimeout(() => toast(""), 2500);
}

function showError(element, text) {
  const slot = element.matches("form") && $("[data-error]", element);
  if (!slot) return toast(text, true);
  Object.assign(slot, { hidden: !text }).replaceChildren(...withCode(text));
  if (text) slot.scrollIntoView({ block: "nearest" });
}

function errorMessage(xhr) {
  if (!xhr.status || [502, 503, 504].includes(xhr.status)) return words.textUnreachable;
  const isOurSentence = xhr.status < 500 && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  return isOurSentence ? xhr.responseText : words.textFailed;
}

on("click", "#toast", () => toast(""));

// Enter also confirms IME text, so it submits only a search or a login, and not just after composing.

let composedAt = -Infinity;
on("compositionend", "input", (_, event) => { composedAt = event.timeStamp; });
on("keydown", "input:not([type=submit], [type=button], [type=file])", (input, event) => {
  if (event.key !== "Enter" || !input.form) return;
  const isComposing = event.isComposing || event.keyCode === 229 || event.timeStamp - composedAt < 500;
  const maySubmit = input.form.getAttribute("method") !== "post" || $("[type=password]", input.form);
  if (isComposing || !maySubmit) event.preventDefault();
});

// Drafts. The request id is kept with one, so that it still acts once after a reload.

const draftKey = (form) => `draft:${form.dataset.draft}`;
const draftFields = (form) => [...form.elements].filter((field) =>
  field.matches("textarea, select:not([data-no-draft]), [type=text], [type=checkbox], [name=request_id]"));
const valueName = (field) => (field.type === "checkbox" ? "checked" : "value");

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // It is full, or switched off.
  }
}

function saveDraft(form) {
  const draft = Object.fromEntries(draftFields(form).map((field) => [field.name, field[valueName(field)]]));
  const hasContent = $$("textarea, [type=text], [type=file]", form).some((field) => field.value);
  withStorage((storage) =>
    hasContent ? storage.setItem(draftKey(form), JSON.stringify(draft)) : storage.removeItem(draftKey(form)));
}

function restoreDrafts(root) {
  for (const form of $$("form[data-draft]", root)) {
    const draft = withStorage((storage) => JSON.parse(storage.getItem(draftKey(form)))) ?? {};
    for (const field of draftFields(form).filter((each) => each.name in draft)) {
      field[valueName(field)] = draft[field.name];
      // What will be sent must be in sight.
      if (draft[field.name]) field.closest("details")?.setAttribute("open", "");
    }
  }
}

/** Adds text to the reply without focusing it, since a keyboard would cover what is being quoted. */
function addToReply(text) {
  const box = $("#reply-text");
  box.value += (box.value && !box.value.endsWith("\n") ? "\n" : "") + text;
  saveDraft(box.form);
}

on("input", "textarea, select, input", (field) => field.form?.dataset.draft && saveDraft(field.form));
restoreDrafts(document);

// Attachments

const MAX_UPLOAD_BYTES = 500 * 1024 * 1024;
const chosenFiles = new WeakMap();
const filesOf = (form) => [...(form.elements.files?.files ?? [])];

function choose(input, files) {
  showChosen(input, files);
  if (input.form.dataset.draft) keepFiles(input.form, files);
}

function showChosen(input, files) {
  const transfer = new DataTransfer();
  files.forEach((file) => transfer.items.add(file));
  input.files = transfer.files;
  chosenFiles.set(input, files);
  $(".chosen", input.form).replaceChildren(...files.map((file) => make("button", {
    type: "button",
    ariaLabel: `${words.textRemove}: ${file.name}`,
    onclick: () => choose(input, files.filter((other) => other !== file)),
  }, make("span", {}, file.name), "✕")));
}

// A draft's files are in IndexedDB, which may be cut short by a page that is leaving. So a mark in
// localStorage says which of its entries still count.

const filesKey = (form) => `files:${form.dataset.draft}`;
const markOf = (key) => withStorage((storage) => storage.getItem(key));

function withFileStore(use) {
  const opening = indexedDB.open("drafts");
  opening.onupgradeneeded = () => opening.result.createObjectStore("files");
  opening.onsuccess = () => {
    use(opening.result.transaction("files", "readwrite").objectStore("files"));
    opening.result.close();
  };
}

function keepFiles(form, files) {
  const [key, mark] = [filesKey(form), String(Math.random())];
  withStorage((storage) => (files.length ? storage.setItem(key, mark) : storage.removeItem(key)));
  withFileStore((store) => (files.length ? store.put({ mark, files }, key) : store.delete(key)));
  saveDraft(form);
}

function restoreFiles(input) {
  withFileStore((store) => {
    store.openCursor().onsuccess = ({ target: { result: entry } }) => {
      if (!entry) return;
      if (markOf(entry.key) !== entry.value.mark) entry.delete();
      else if (entry.key === filesKey(input.form)) showChosen(input, entry.value.files);
      entry.continue();
    };
  });
}

$$(".attach input").filter((input) => input.form.dataset.draft).forEach(restoreFiles);

// A phone's picker gives one photo or recording at a time, and the field alone would forget the last.
on("change", ".attach input", (input) => choose(input, [...(chosenFiles.get(input) ?? []), ...input.files]));

on("htmx:xhr:progress", "form", (form, { detail }) => {
  const bar = $("progress", form);
  if (bar && detail.total && filesOf(form).length) Object.assign(bar, { hidden: false, value: detail.loaded / detail.total });
});

// Actions

const SECOND_TAP_MS = 500;
const TAP_TIMEOUT_MS = 45_000;
const isUpdating = () => Boolean($("#live"));

on("htmx:confirm", "form", (form, event) => {
  if (form.matches(".htmx-request, .sent")) return event.preventDefault();
  const files = filesOf(form);
  if (files.reduce((sum, file) => sum + file.size, 0) > MAX_UPLOAD_BYTES) {
    event.preventDefault();
    showError(form, words.textTooLarge);
  } else if (form.id === "reply" && !files.length && !form.elements.text.value.trim()) {
    event.preventDefault();
    form.elements.text.focus();
  }
});

on("htmx:configRequest", "[hx-get], [hx-post]", (element, { detail }) => {
  // An upload takes as long as it takes.
  if (!(element.matches("form") && filesOf(element).length)) detail.timeout ||= TAP_TIMEOUT_MS;
});

on("htmx:beforeSend", "form", (form) => {
  toast("");
  showError(form, "");
  Object.assign(form, { sentText: $("textarea", form)?.value, sentFiles: filesOf(form) });
  // The page is about to shift, and the second half of a double tap must not land on another button.
  document.body.classList.add("tapped");
  setTimeout(() => document.body.classList.remove("tapped"), SECOND_TAP_MS);
});

function clearSent(form) {
  const box = $("textarea", form);
  const typedMeanwhile = box && box.value !== form.sentText ? box.value.replace(form.sentText, "").trimStart() : "";
  const chosenMeanwhile = filesOf(form).filter((file) => !form.sentFiles.includes(file));
  form.reset();
  if (form.elements.files) choose(form.elements.files, chosenMeanwhile);
  if (box) box.value = typedMeanwhile;
  form.elements.request_id.value = crypto.getRandomValues(new BigUint64Array(2)).join("");
  if (form.dataset.draft) saveDraft(form);
}

on("htmx:afterRequest", "[hx-get]:not(#live), [hx-post]", (element, { detail }) => {
  if (detail.elt !== element || detail.xhr.getResponseHeader("HX-Refresh")) return;
  const succeeded = detail.xhr.status >= 200 && detail.xhr.status < 300;
  if (!succeeded) showError(element, errorMessage(detail.xhr));
  if (!element.matches("form") || !element.elements.request_id) return;
  $("progress", element)?.setAttribute("hidden", "");
  if (succeeded) clearSent(element);
  if (!element.dataset.action) return;
  // Until the page shows what it did, the form stays spent.
  // A form that is being typed in is not updated, and after a refusal it must show what has changed.
  if (detail.xhr.status === 409) $("textarea:focus", element)?.blur();
  if (succeeded && element.id !== "reply") element.classList.add("sent");
  if (isUpdating()) document.dispatchEvent(new Event("look-again"));
  else if (succeeded) location.reload();
});

// A plain form rests while the next page loads. It wakes by itself, since loading can be stopped.

const PLAIN_FORM = "form[method=post]:not([hx-post])";
const REST_MS = 4000;

on("submit", PLAIN_FORM, (form, event) => {
  if (form.matches(".sent")) return event.preventDefault();
  form.classList.add("sent");
  setTimeout(() => form.classList.remove("sent"), REST_MS);
});
addEventListener("pageshow", () => $$(PLAIN_FORM).forEach((form) => form.classList.remove("sent")));

// A fold fetches its content when it is first opened, and again if that failed.

on("htmx:confirm", "[data-lazy]", (fold, event) => {
  if (event.target === fold && (!fold.open || fold.lastElementChild.hasChildNodes())) event.preventDefault();
});

// Miscellaneous

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // Only a secure address has the clipboard API.
  await (navigator.clipboard?.writeText(source.textContent) ?? document.execCommand("copy"));
  toast(words.textCopied);
});

on("click", "[data-select-all]", (button) => {
  const boxes = $$(".pick input", button.form);
  const checked = boxes.some((box) => !box.checked);
  boxes.forEach((box) => { box.checked = checked; });
});

document.addEventListener("click", (event) => {
  if (!event.target.closest("#menu")) $("#menu")?.removeAttribute("open");
});
