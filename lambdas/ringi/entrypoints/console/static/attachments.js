// Files for a chat message. API Gateway would garble a multipart form, so they go as base64 in a
// field. The form is then sent from here, because a page load would lose the files on a refusal.
"use strict";

// A phone's photo is often larger than a model takes, and far more detailed than it can use.
const SHRINK_ABOVE_BYTES = 1_000_000;
const LONGEST_SIDE = 2000;

async function shrunk(file) {
  const image = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d");
  // JPEG has no transparency, and would make it black.
  context.fillStyle = "#fff";
  context.fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0, width, height);
  const smaller = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
  return smaller.size < file.size ? smaller : file;
}

function base64(content) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = reject;
    reader.readAsDataURL(content);
  });
}

function offerAttachments(list) {
  const form = list.closest("form");
  const words = JSON.parse(list.dataset.wording);
  const most = +list.dataset.most;
  const files = new Set();
  // Files are read one after another, and a message waits for those that are still being read.
  let reading = Promise.resolve();

  const tell = (key, name) =>
    words[key].replace(/{(\w+)}/g, (_, blank) => ({ name, most: most / 1e6 })[blank]);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const complain = (textContent) =>
    byId("refusal").append(make("p", { className: "notice danger", role: "alert", textContent }));

  async function add(file) {
    const isLargeImage = file.type.startsWith("image/") && file.size > SHRINK_ABOVE_BYTES;
    const content = isLargeImage ? await shrunk(file) : file;
    const size = [...files].reduce((sum, each) => sum + each.size, content.size);
    if (size > most) return complain(tell("too_large", file.name));
    const attached = { name: file.name, data: await base64(content), size: content.size };
    const item = make("li");
    const remove = make("button", { type: "button", className: "small", textContent: "×" });
    remove.ariaLabel = tell("remove", file.name);
    remove.addEventListener("click", () => {
      files.delete(attached);
      item.remove();
      byId("attach").focus();
    });
    item.append(make("bdi", { textContent: file.name }));
    if (content !== file) item.append(make("small", { textContent: words.shrunk }));
    item.append(remove);
    files.add(attached);
    list.append(item);
  }

  function addAll(chosen) {
    byId("refusal").replaceChildren();
    for (const file of chosen) {
      reading = reading.then(() => add(file)).catch(() => complain(tell("unreadable", file.name)));
    }
    form.dataset.hasFiles = "";
  }

  async function send() {
    const before = byId("refusal").childElementCount;
    await reading;
    // A file was refused just now, and the message should not leave without it unnoticed.
    if (byId("refusal").childElementCount > before) return;
    const body = new URLSearchParams(new FormData(form));
    const uploads = [...files].map(({ name, data }) => ({ name, data }));
    if (uploads.length) body.set("attachments", JSON.stringify(uploads));
    byId("refusal").replaceChildren();
    const response = await fetch(form.action, { method: "POST", body });
    if (response.redirected) {
      forget([...form.elements].filter(holdsDraft).map(keyOf));
      return location.assign(response.url);
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const refusal = page.querySelector("main [role=alert]");
    if (refusal) byId("refusal").append(refusal);
    else complain(words.unsent);
  }

  form.addEventListener("submit", (event) => {
    if (!("hasFiles" in form.dataset)) return;
    event.preventDefault();
    event.stopPropagation();
    const button = form.querySelector(".primary");
    if (button.disabled) return;
    button.disabled = true;
    send()
      .catch(() => complain(words.unsent))
      .finally(() => (button.disabled = false));
  });
  byId("attach").hidden = false;
  byId("attach").addEventListener("click", () => byId("chosen").click());
  byId("chosen").addEventListener("change", ({ target }) => {
    addAll([...target.files]);
    target.value = "";
  });
  form.addEventListener("paste", ({ clipboardData }) => {
    // A spreadsheet puts a picture of the copied cells beside their text.
    if (clipboardData.files.length && !clipboardData.getData("text")) addAll([...clipboardData.files]);
  });
  addEventListener("dragover", (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    addAll([...event.dataTransfer.files]);
  });
}

document.querySelectorAll("#files").forEach(offerAttachments);
