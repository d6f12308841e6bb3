// On iOS, a home-screen app that follows a link to a file has no way back, so the file goes to the share sheet.
"use strict";

const MAX_SHARED_BYTES = 300 * 1024 * 1024;
/** Holds the latest file, since after a slow fetch the share sheet opens only for a second tap. */
let fetched = {};

async function fetchFile(url, signal) {
  const response = await fetchOurs(url, { signal });
  if (response.headers.get("Content-Length") > MAX_SHARED_BYTES) throw new RangeError();
  const [, encoded, quoted] = /filename(?:\*=utf-8''(.+)|="(.+)")/i.exec(response.headers.get("Content-Disposition")) ?? [];
  const name = encoded ? decodeURIComponent(encoded) : quoted?.replace(/\\(.)/g, "$1") ?? "file";
  const blob = await response.blob();
  return new File([blob], name, { type: blob.type.split(";")[0] });
}

async function shareFile(url) {
  if (fetched.url === url && !fetched.file) return;
  if (fetched.url !== url) {
    fetched.stop?.abort();
    fetched = { url, stop: new AbortController() };
  }
  const mine = fetched;
  try {
    if (!mine.file) {
      toast(appData.textFetching);
      mine.file = await fetchFile(url, mine.stop.signal);
    }
    if (!navigator.canShare?.({ files: [mine.file] })) throw new RangeError();
    toast("");
    await navigator.share({ files: [mine.file] });
  } catch (error) {
    if (mine !== fetched || error.name === "InvalidStateError") return;
    if (error.name === "NotAllowedError") return toast(appData.textTapAgain, true);
    if (error.name !== "AbortError") toast(error.sentence ?? (error instanceof RangeError ? appData.textUseBrowser : words.textUnreachable), true);
  }
  mine.stop.abort();
  if (mine === fetched) fetched = {};
}

function showPicture(url, alt) {
  const dialog = make("dialog", { className: "lightbox", onclick: () => dialog.remove(), onclose: () => dialog.remove() },
    make("button", {}, appData.textClose), make("img", { src: url, alt }));
  document.body.append(dialog);
  dialog.showModal();
}

on("click", 'a[download], a[href^="/admin/file/"]', (link, event) => {
  event.preventDefault();
  const picture = !link.hasAttribute("download") && $("img", link);
  picture ? showPicture(link.href, picture.alt) : shareFile(link.href);
});
