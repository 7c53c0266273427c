// Every page works without this. It adds live updates, drafts, countdowns, Enter to send and the
// time zone.
"use strict";

const root = document.documentElement;
const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const LONGEST_RETRY_MS = 15000;

function reportZone() {
  const cookie = `${root.dataset.cookie}=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  const wasSet = isSet();
  document.cookie = `${cookie}; Path=/; Secure; SameSite=Lax; Max-Age=31536000`;
  const isStale = !wasSet && isSet() && document.querySelector("time");
  if (isStale && root.dataset.reloadable === "True") location.reload();
  else root.dataset.settled = "";
}

// A hidden tab asks for nothing, and nor does one whose reader is pressing or selecting in it.
let pressing = false;
addEventListener("pointerdown", () => (pressing = true));
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => setTimeout(() => (pressing = false), 100));
}

async function idle(element) {
  const selecting = () => !getSelection().isCollapsed && element.contains(getSelection().anchorNode);
  while (document.hidden || pressing || selecting()) await sleep(200);
}

const announcer = Object.assign(document.createElement("p"), { className: "unshown", role: "status" });
document.body.append(announcer);

function replace(element, fresh) {
  countDown(fresh);
  countDown(element);
  for (const open of element.querySelectorAll("details[open]")) {
    fresh.querySelector(`#${CSS.escape(open.id)}`)?.setAttribute("open", "");
  }
  if (fresh.innerHTML === element.innerHTML) {
    element.dataset.live = fresh.dataset.live ?? "";
    element.dataset.pause = fresh.dataset.pause ?? "";
    return element;
  }
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  const atEnd = innerHeight + scrollY >= root.scrollHeight - 80;
  if (fresh.dataset.status !== element.dataset.status) {
    announcer.textContent = fresh.querySelector("[data-announce]").textContent;
  }
  element.replaceWith(fresh);
  restoreDrafts(fresh);
  if (focused) byId(focused)?.focus({ preventScroll: true });
  if (atEnd && fresh.closest("[data-follows]")) showLatest();
  return fresh;
}

// A finished answer that is taller than the window is shown from its start.
function showLatest() {
  scrollTo(0, root.scrollHeight);
  const answer = document.querySelector(".turn:last-child[data-ended] .answer");
  const header = document.querySelector(".top").offsetHeight;
  if (answer?.getBoundingClientRect().top < header) answer.scrollIntoView();
}

// A citation leads to a call, which is folded until then.
function openTarget() {
  const target = byId(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
  return target;
}

// By a part's id: what brings it up to date, if that is not to replace it.
const updaters = {};

// Every request is billed, so a page that nobody touches asks less and less often.
const LONGEST_PAUSE_MS = 60000;
let touchedAt = Date.now();
for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "focus", "visibilitychange"]) {
  addEventListener(type, () => (touchedAt = Date.now()), { capture: true, passive: true });
}

async function rest(ms) {
  const since = Date.now();
  await sleep(ms);
  // A shorter pause belongs to an answer that is being written.
  if (ms < 1000) return;
  while (Date.now() - since < Math.min(LONGEST_PAUSE_MS, (Date.now() - touchedAt) / 20)) await sleep(200);
}

// The server renders each part whole, and says in it when and where to ask again.
async function keepLive(element) {
  for (let failures = 0; element.dataset.live; ) {
    await (failures ? sleep(Math.min(LONGEST_RETRY_MS, 500 * 2 ** failures)) : rest(+element.dataset.pause));
    await idle(element);
    try {
      const response = await fetch(element.dataset.live);
      if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
      byId("stopped").hidden = response.ok;
      if (!response.ok) return;
      // With no content, the server says that the part has not changed.
      if (response.status !== 204) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        await idle(element);
        element = (updaters[element.id] ?? replace)(element, page.getElementById(element.id));
      }
      failures = 0;
    } catch {
      failures += 1;
    }
    byId("offline").hidden = failures < 2;
  }
}

// The reader's clock may be wrong, so time is counted from the server's.
const clockError = Date.now() / 1000 - root.dataset.now;
const wording = JSON.parse(root.dataset.wording);
const say = (name, values) => wording[name].replace(/{(\w+)}/g, (_, blank) => values[blank]);

// The same wording as `Words.left` gives on the server.
function timeLeft(seconds) {
  if (seconds < 60) return say(seconds > 0 ? "soon" : "over");
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const unit = hours < 1 ? "minutes" : hours < 48 ? "hours" : "days";
  const length = say(unit, { minutes: minutes % 60, hours, days: Math.floor(hours / 24) });
  return say("left", { length });
}

function countDown(part) {
  for (const element of part.querySelectorAll("[data-until]")) {
    const seconds = element.dataset.until - (Date.now() / 1000 - clockError);
    const text = timeLeft(seconds);
    if (element.textContent !== text) element.textContent = text;
    element.closest(".when")?.classList.toggle("urgent", seconds < 3600);
  }
}

// Whatever is typed or chosen in a form that posts is kept in this tab, until the server accepts it.
// A draft belongs to its form's action. `data-draft` on a field names another scope, which lets
// several pages share a draft, or several pages with one action keep theirs apart.
// An action's `list` only says which page of the inbox the reader came from.
const prefixOf = (scope) => `${document.body.dataset.reader} ${scope.replace(/[?&]list=[^&]*/, "")} `;
const keysIn = (scope) => Object.keys(sessionStorage).filter((key) => key.startsWith(prefixOf(scope)));
const forget = (keys) => keys.forEach((key) => sessionStorage.removeItem(key));
const isTicked = (field) => field.type === "checkbox" || field.type === "radio";
// A checkbox often confirms what is on this one page, so it is kept only if it has `data-draft`.
const holdsDraft = (field) =>
  field.form?.getAttribute("method") === "post" &&
  (field.type !== "checkbox" || "draft" in field.dataset) &&
  field.matches("textarea, select, input:not([type=hidden], [type=password], [type=file])");

function keyOf(field) {
  const scope = field.dataset.draft ?? field.form.getAttribute("action");
  return prefixOf(scope) + (isTicked(field) ? `${field.name}=${field.value}` : field.id || field.name);
}

const stateOf = (field) => (isTicked(field) ? String(field.checked) : field.value);

function defaultOf(field) {
  if (isTicked(field)) return String(field.defaultChecked);
  if (!field.options) return field.defaultValue;
  return (field.querySelector("[selected]") ?? field.options[0]).value;
}

function saveDraft({ target }) {
  if (!holdsDraft(target)) return;
  // Choosing one radio button clears the others, and they get no event.
  const group = [...target.form.elements].filter((each) => each.name === target.name);
  for (const field of isTicked(target) ? group : [target]) {
    // After a refusal, a field's default is what was typed, and no longer what is stored.
    const isUndone = root.dataset.reloadable === "True" && stateOf(field) === defaultOf(field);
    if (isUndone) forget([keyOf(field)]);
    else sessionStorage.setItem(keyOf(field), stateOf(field));
  }
}

// Returns the fields that now differ from what the server sent.
function restoreDrafts(part) {
  return [...part.querySelectorAll("input, textarea, select")].filter(holdsDraft).filter((field) => {
    const draft = sessionStorage.getItem(keyOf(field));
    if (draft === null || draft === stateOf(field)) return false;
    if (isTicked(field)) field.checked = draft === "true";
    else if (!field.options || [...field.options].some((each) => each.value === draft)) field.value = draft;
    return draft === stateOf(field);
  });
}

// A restored amount could pass for the call's own, so the form says where it came from.
function offerToDiscard(form) {
  const notice = byId("restored").content.firstElementChild.cloneNode(true);
  notice.querySelector("button").addEventListener("click", () => {
    forget([...form.elements].filter(holdsDraft).map(keyOf));
    form.reset();
    notice.remove();
  });
  form.prepend(notice);
}

// `data-completes` names a scope whose values this form carries in hidden fields.
function noteSubmission({ target: form }) {
  if ("forgets" in form.dataset) return sessionStorage.clear();
  const own = [...form.elements].filter(holdsDraft).map(keyOf);
  const carried = form.dataset.completes ? keysIn(form.dataset.completes) : [];
  sessionStorage.setItem("submitted drafts", JSON.stringify([...own, ...carried]));
}

function keepDrafts() {
  // The server redirects after a form that it accepts, and answers any other with a page.
  const [arrival] = performance.getEntriesByType("navigation");
  if (arrival?.type === "navigate" && arrival.redirectCount) {
    forget(JSON.parse(sessionStorage.getItem("submitted drafts")) ?? []);
  }
  forget(["submitted drafts"]);
  const unexpected = restoreDrafts(document).filter((field) => !field.dataset.draft);
  new Set(unexpected.map((field) => field.form)).forEach(offerToDiscard);
  // These tell of a draft whose own form is not on this page.
  for (const element of document.querySelectorAll("[data-if-draft]")) {
    const drafts = keysIn(element.dataset.ifDraft).map((key) => sessionStorage.getItem(key));
    const quote = element.querySelector("[data-quotes]");
    if (quote) quote.textContent = drafts.join("\n");
    element.hidden = quote ? !quote.textContent.trim() : !drafts.length;
  }
  addEventListener("input", saveDraft);
  addEventListener("submit", noteSubmission);
}

// A browser cuts pasted text off at `maxlength` and says nothing, so the limit is checked instead.
function liftLengthLimit({ target }) {
  if (!(target.maxLength > 0)) return;
  const limit = target.maxLength;
  target.removeAttribute("maxlength");
  target.addEventListener("input", () => {
    const length = [...target.value].length;
    target.setCustomValidity(length > limit ? say("too_long", { limit, length }) : "");
  });
  target.form?.addEventListener("reset", () => target.setCustomValidity(""));
}

function sendOnEnter(field) {
  if (matchMedia("(pointer: coarse)").matches) return;
  field.focus({ preventScroll: true });
  field.addEventListener("keydown", (event) => {
    // Safari ends a composition before this event, and leaves only the key code to tell.
    const confirmsJapanese = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || event.shiftKey || confirmsJapanese) return;
    event.preventDefault();
    if (field.value.trim()) field.form.requestSubmit();
  });
}

// Reload and Back then open this page, and never send a form a second time.
history.replaceState(null, "", root.dataset.here + location.hash);
// A page that Back takes from the browser's memory may be out of date, or from an ended sign-in.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("focusin", liftLengthLimit);
setInterval(countDown, 1000, document);
keepDrafts();
reportZone();
document.querySelectorAll("[data-live]").forEach(keepLive);
document.querySelectorAll("[data-sends]").forEach(sendOnEnter);
addEventListener("hashchange", openTarget);
if (!openTarget()?.matches(".turn, .call") && document.querySelector("[data-follows]")) showLatest();
