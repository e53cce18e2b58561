// Runs in the browser. The server draws everything; this keeps the page current, and the graph easy to explore.

const POLL_MS = 500;
const MAX_POLL_MS = 5000;
/** A server that takes longer than this is said not to be live, although its answer is still awaited. */
const SLOW_SERVER_MS = 3000;
const ZOOM_STEP = 1.3;
const DRAG_PIXELS = 4;
const LEGIBLE_SCALE = 0.5;
const NARROWING = ["namespace", "focus"];

const one = (selector) => document.querySelector(selector);
const picture = () => one(".stage > .mesh");
const all = (selector) => [...document.querySelectorAll(selector)];

/** Each region as the server last sent it. One that is unchanged is left alone, with its scrolling and selection. */
const sent = new Map(all("[data-region]").map((region) => [region.id, region.innerHTML]));
let latestRefresh = 0;

async function refresh() {
  const turn = ++latestRefresh;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (turn !== latestRefresh) return;
  const opened = new Map(all("details[data-id]").map(({ dataset, open }) => [dataset.id, open]));
  const { scrollLeft, scrollTop } = one(".stage") ?? {};
  const zoomed = picture()?.style.width;
  const restoreFocus = rememberFocus();

  for (const region of page.querySelectorAll("[data-region]")) {
    if (sent.get(region.id) === region.innerHTML) continue;
    sent.set(region.id, region.innerHTML);
    document.getElementById(region.id).replaceWith(region);
  }
  for (const details of all("details[data-id]")) details.open = opened.get(details.dataset.id) ?? details.open;
  if (zoomed && picture()) setWidth(Number.parseFloat(zoomed));
  one(".stage")?.scrollTo(scrollLeft, scrollTop);
  document.body.dataset.revision = page.body.dataset.revision;
  decorate();
  restoreFocus();
}

/** A region that is replaced takes the focus with it, so the returned function gives it to the element's successor. */
function rememberFocus() {
  const focused = document.activeElement;
  const region = focused.closest("[data-region]")?.id;
  const identify = (element) =>
    [element.tagName, element.closest("[data-card]")?.dataset.card, element.closest("[data-id]")?.dataset.id]
      .concat(element.closest("[data-id]") && element.tagName !== "A" ? [] : element.textContent.slice(0, 20))
      .join();
  return () => {
    if (focused.isConnected || !region) return;
    const candidates = all(`#${region} :is(a, button, summary)`);
    (candidates.find((each) => identify(each) === identify(focused)) ?? candidates[0])?.focus({ preventScroll: true });
  };
}

function showPulse(textContent, className = "") {
  // A status is read out each time that it is set.
  if (one("#pulse").textContent !== textContent) Object.assign(one("#pulse"), { textContent, className });
}

async function follow() {
  const slowTimer = setTimeout(showPulse, SLOW_SERVER_MS, "Not live: waiting for the server", "lost");
  let readingMs = 0;
  try {
    const revision = await (await fetch("/_/revision")).text();
    const started = performance.now();
    if (revision !== document.body.dataset.revision) await refresh();
    readingMs = performance.now() - started;
    showPulse("Live");
  } catch {
    showPulse("Not live: the server is not answering", "lost");
  }
  clearTimeout(slowTimer);
  // A busy cluster changes all the time, so the slower it is to read, the less often it is read.
  setTimeout(follow, Math.min(Math.max(POLL_MS, 3 * readingMs), MAX_POLL_MS));
}

/** The last answer must not stand under a new question. The next refresh replaces this message. */
function replaceAnswer(text, tone) {
  one("#answer").replaceChildren(
    Object.assign(document.createElement("p"), { textContent: text, className: `verdict ${tone}` }),
  );
  sent.delete("answer");
  document.body.dataset.revision = "";
  decorate();
}

const scaling = new ResizeObserver(([{ target }]) => {
  const scale = target.getBoundingClientRect().width / target.viewBox.baseVal.width;
  const isDistant = target.classList.toggle("distant", scale < LEGIBLE_SCALE);
  // From afar the rows are not drawn, so the keyboard passes over their links.
  for (const row of target.querySelectorAll(".card a:not(:first-of-type)")) row.tabIndex = isDistant ? -1 : 0;
});

/** Gives each link to another view the question that is in the address. */
function keepQuestionInLinks() {
  const question = [...new URLSearchParams(location.search)].filter(([name]) => !NARROWING.includes(name));
  for (const link of all('main a[href="/"], main a[href^="/?"]')) {
    const view = [...new URLSearchParams(link.getAttribute("href").slice(1))].filter(([name]) =>
      NARROWING.includes(name),
    );
    const query = new URLSearchParams([...view, ...question]).toString().replaceAll("%2F", "/");
    link.setAttribute("href", query ? `/?${query}` : "/");
  }
}

/** Follows the picture's scale, and marks the cards of the objects that the explanation names. */
function decorate() {
  keepQuestionInLinks();
  scaling.disconnect();
  if (picture()) scaling.observe(picture());
  const named = new Set(all(".steps [data-id]").map(({ dataset }) => dataset.id));
  for (const card of all(".card")) {
    card.classList.toggle(
      "chain",
      [...card.querySelectorAll("a")].some(({ dataset }) => named.has(dataset.id)),
    );
  }
}

/** Dims all but a card and its neighbours. */
function trace(id) {
  const lit = new Set([id]);
  for (const arrow of all(".mesh [data-from]")) {
    const { from, to } = arrow.dataset;
    if (arrow.classList.toggle("lit", from === id || to === id)) lit.add(from).add(to);
  }
  for (const card of all(".card")) card.classList.toggle("lit", lit.has(card.dataset.card));
  picture()?.classList.toggle("tracing", id !== undefined);
}

function setWidth(width) {
  Object.assign(picture().style, { width: `${width}px`, height: "auto" });
}

/** Keeps the point under the pointer, or the middle of the stage, where it is. */
function zoom(factor, pointer) {
  const [stage, mesh] = [one(".stage"), picture()];
  if (!mesh) return;
  const [frame, before] = [stage.getBoundingClientRect(), mesh.getBoundingClientRect()];
  const { x, y } = pointer ?? { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };
  setWidth(Math.min(Math.max(before.width * factor, 200), 3 * mesh.viewBox.baseVal.width));
  const after = mesh.getBoundingClientRect();
  const scale = after.width / before.width;
  stage.scrollBy(after.x + (x - before.x) * scale - x, after.y + (y - before.y) * scale - y);
}

let dragged = 0;

document.addEventListener("pointerdown", () => {
  dragged = 0;
});
document.addEventListener("pointermove", ({ target, buttons, movementX, movementY, pointerType }) => {
  if (buttons !== 1 || pointerType !== "mouse" || !target.closest(".stage")) return;
  dragged += Math.hypot(movementX, movementY);
  one(".stage").scrollBy(-movementX, -movementY);
});
document.addEventListener("dragstart", (event) => event.target.closest?.(".stage") && event.preventDefault());
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => trace(target.closest(".card")?.dataset.card));
}

document.addEventListener("click", (event) => {
  if (dragged > DRAG_PIXELS && event.target.closest(".stage")) event.preventDefault();
  const how = event.target.dataset.zoom;
  if (how === "fit") picture()?.removeAttribute("style");
  else if (how) zoom(how === "in" ? ZOOM_STEP : 1 / ZOOM_STEP);
});

document.addEventListener(
  "wheel",
  (event) => {
    // A pinch on a touchpad arrives as this too.
    if (!event.ctrlKey || !event.target.closest(".stage")) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 300), event);
  },
  { passive: false },
);

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const filled = [...new FormData(event.target)].filter(([, value]) => value !== "");
  history.replaceState(null, "", `/?${new URLSearchParams(filled)}`);
  replaceAnswer("Asking the server…", "note");
  refresh().catch(() => replaceAnswer("There is no answer, since the server cannot be reached.", "error"));
});

decorate();
follow();
