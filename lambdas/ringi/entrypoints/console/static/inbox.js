// Keeps the inbox up to date without moving a row, since the reader may be about to press one.
// It builds on console.js.
"use strict";

const rowsIn = (part) => [...part.querySelectorAll("[data-place]")];
const pickable = () => [...document.querySelectorAll(".pick input:enabled")];
const MOST_PICKED = 100;

function showPicked() {
  const button = byId("review");
  if (!button) return;
  const picked = pickable().filter((box) => box.checked).length;
  button.dataset.plain ??= button.textContent;
  button.textContent = picked ? button.dataset.counted.replace("#", picked) : button.dataset.plain;
  button.disabled = !picked;
  byId("pick-all").hidden = false;
  const all = byId("pick-all").control;
  all.checked = picked > 0 && picked >= Math.min(MOST_PICKED, pickable().length);
  all.indeterminate = picked > 0 && !all.checked;
}

addEventListener("change", ({ target }) => {
  if (target === byId("pick-all")?.control) {
    for (const [number, box] of pickable().entries()) {
      box.checked = target.checked && number < MOST_PICKED;
      saveDraft({ target: box });
    }
  }
  showPicked();
});

// The row keeps its place and its size, and can no longer be ticked.
function strikeOut(row, note) {
  row.dataset.note = note;
  const box = row.querySelector(".pick input");
  if (!box) return;
  Object.assign(box, { checked: false, disabled: true });
  saveDraft({ target: box });
}

// Returns whether the fresh list has something to show that this one could not take in.
function mergeList(list, fresh, notes, isLast) {
  let isBehind = false;
  for (const row of rowsIn(list)) {
    const now = fresh?.querySelector(`#${CSS.escape(row.id)}`);
    // More urgent rows may only have pushed it on to the next page.
    const isOutOfReach = fresh?.dataset.reaches && row.dataset.place > fresh.dataset.reaches;
    if (!now && !isOutOfReach) strikeOut(row, notes.gone);
    else if (now && now.dataset.digest !== row.dataset.digest) strikeOut(row, notes.edited);
    if (now && row.dataset.note) isBehind = true;
  }
  for (const item of [...(fresh?.children ?? [])]) {
    const rows = item.dataset.place ? [item] : rowsIn(item);
    const unseen = rows.filter((row) => !byId(row.id));
    const canBePicked = byId("review") || !item.querySelector(".pick");
    if (isLast && canBePicked && unseen.length === rows.length) list.append(item);
    else if (rows.some((row) => !list.contains(byId(row.id)))) isBehind = true;
  }
  return isBehind;
}

updaters.inbox = (inbox, fresh) => {
  const freshly = (id) => fresh.querySelector(`#${id}`);
  document.title = fresh.dataset.title;
  for (const part of inbox.querySelectorAll("[data-mirrors]")) {
    part.textContent = freshly(part.id).textContent;
  }
  if (!rowsIn(inbox).length) {
    if (rowsIn(fresh).length) byId("rows").replaceWith(freshly("rows"));
  } else {
    let isBehind = Boolean(freshly("more") && !byId("more"));
    for (const id of ["found", "others"]) {
      const list = byId(id);
      // Rows can be added at the end of a list only if nothing comes after it.
      if (list) isBehind = mergeList(list, freshly(id), inbox.dataset, !list.nextElementSibling) || isBehind;
      else if (freshly(id)) isBehind = true;
    }
    byId("refresh").hidden = !isBehind;
  }
  showPicked();
  return inbox;
};

showPicked();
// On a phone the tabs scroll sideways, and the current one may be out of view.
document.querySelector("#inbox .tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
