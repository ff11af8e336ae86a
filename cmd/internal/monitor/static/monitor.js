// Every page works without this file. It adds refreshing, "select all" and a shortcut.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const controls = (region) => all("a, button, input, summary, [tabindex]", region);
const place = (control) => control.form?.getAttribute("action").replace(/(pause|resume)$/, "") ?? control.getAttribute("href");

// replace keeps the focus, the open attempts, any selected text and a click under way.
function replace(region, fresh) {
  if (region.querySelector(":active")) return;
  if (!getSelection().isCollapsed && region.contains(getSelection().anchorNode)) return;
  for (const details of all("details[id]", region)) {
    fresh.querySelector("#" + details.id)?.toggleAttribute("open", details.open);
  }
  if (region.isEqualNode(fresh)) return;
  const focused = document.activeElement;
  // A row that has moved must not hand its focus to another flow's button.
  const twins = () => controls(region).filter((c) => c.tagName === focused.tagName && place(c) === place(focused));
  const index = twins().indexOf(focused);
  region.replaceChildren(...fresh.childNodes);
  twins()[index]?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
  if (response.status === 401) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of all("[data-live]")) replace(region, page.getElementById(region.id));
  document.body.dataset.refresh = page.body.dataset.refresh;
}

async function keepFresh() {
  const stale = document.getElementById("stale");
  while (Number(document.body.dataset.refresh) > 0) {
    await new Promise((resume) => setTimeout(resume, document.body.dataset.refresh));
    if (document.hidden) {
      await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
    }
    stale.hidden = await refresh().then(() => true, () => false);
  }
}

function offerSelection(master) {
  const boxes = all("input[name=id]", master.form);
  const show = () => {
    const chosen = boxes.filter((box) => box.checked).length;
    master.checked = chosen === boxes.length;
    master.indeterminate = chosen > 0 && !master.checked;
    document.getElementById("chosen").textContent = chosen ? `${chosen} selected` : "Select this page";
    for (const button of all("[data-needs-choice]")) button.disabled = chosen === 0;
  };
  master.addEventListener("change", () => boxes.forEach((box) => (box.checked = master.checked)));
  master.form.addEventListener("change", show);
  addEventListener("pageshow", show);
  master.hidden = false;
  show();
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea")) {
    event.preventDefault();
    document.getElementById("find").focus();
  }
});

all("#all").forEach(offerSelection);
// A search that has found nothing in its time goes on by itself.
all("a[data-follow]").forEach((link) => location.replace(link.href));
keepFresh();
