const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { alerts } = data;
const marks = new Marks(JSON.parse($("review").textContent));
const cards = [...$("list").children];
$("alert").hidden = !alerts.length;
const map = new FlightMap($("map"), $("scale"), data, (alert) => choose(alerts.indexOf(alert)));
const statusOf = (alert) => marks.of(alert.number) || alert.state;
let chosen = 0;

function showStatus(index) {
  cards[index].dataset.status = statusOf(alerts[index]);
  map.setStatus(alerts[index], statusOf(alerts[index]));
}

function showProgress() {
  const count = (review) => alerts.filter((alert) => marks.of(alert.number) === review).length;
  const counts = `${count("confirmed")} confirmed, ${count("false")} false, ${count("")} to review`;
  $("progress").textContent = counts + (marks.unsaved ? " (not saved)" : "");
}

function showPicture(image, source, holder = image) {
  holder.hidden = !source;
  if (source) image.src = source;
}

function choose(index) {
  cards[chosen].classList.remove("chosen");
  chosen = Math.max(0, Math.min(index, alerts.length - 1));
  const [alert, card] = [alerts[chosen], cards[chosen]];
  card.classList.add("chosen");
  if ($("all").scrollHeight > $("all").clientHeight) card.scrollIntoView({ block: "nearest" });
  const moved = alert.place_time && alert.place_time !== alert.time;
  const within = alert.error === null ? "Place" : `Place ± ${alert.error.toFixed(1)} m`;
  const texts = {
    title: alert.title,
    status: statusOf(alert),
    answered: marks.of(alert.number) && alert.state !== "new" ? `${alert.state} in flight` : "",
    time: alert.time,
    count: `${chosen + 1} of ${alerts.length}`,
    error: !alert.place ? "No place is known." : within + (moved ? `, as at ${alert.place_time}` : ""),
    degrees: alert.degrees,
    grid: alert.grid,
  };
  for (const [id, text] of Object.entries(texts)) {
    $(id).textContent = text;
    $(id).classList.remove("copied");
  }
  $("status").dataset.status = statusOf(alert);
  $("place").hidden = !alert.place;
  $("navigate").href = `geo:${alert.place}?q=${alert.place}`;
  showPicture($("close-up"), card.querySelector("img")?.src);
  showPicture($("frame").firstChild, $(`frame-${alert.frame}`)?.textContent, $("frame"));
  const [left, top, width, height] = (alert.box ?? []).map((share) => `${100 * share}%`);
  Object.assign($("box").style, { left, top, width, height });
  map.show(alert);
}

/** Mark the chosen alert and go on to the next; taking a mark back stays. */
function mark(review) {
  marks.set(alerts[chosen].number, review);
  showStatus(chosen);
  showProgress();
  choose(review ? chosen + 1 : chosen);
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  marks.unsaved = false;
  showProgress();
}

function saveReview() {
  download("review.json", "application/json", `${JSON.stringify(marks, null, 1)}\n`);
}

function savePage() {
  const copy = document.documentElement.cloneNode(true);
  copy.querySelector("#review").textContent = JSON.stringify(marks).replaceAll("<", "\\u003c");
  copy.querySelector("#map").replaceChildren(); // or the copy would fetch the online map unasked
  copy.querySelector("#list .chosen").classList.remove("chosen");
  download("report-reviewed.html", "text/html", `<!doctype html>\n${copy.outerHTML}`);
}

/** The Clipboard API is missing from a file that a phone opens, and this works everywhere. */
function copy(button) {
  getSelection().selectAllChildren(button);
  button.classList.toggle("copied", document.execCommand("copy"));
}

function listGaps(gaps) {
  $("gaps").hidden = !gaps.length;
  const rows = gaps.map((gap, index) => {
    const [row, show, place] = ["li", "button", "button"].map((tag) => document.createElement(tag));
    show.textContent = `Gap ${index + 1}: ${gap.area}`;
    show.onclick = () => {
      map.fit(gap.rings.flat().map((at) => map.project(at)));
      $("chart").scrollIntoView({ block: "nearest" });
    };
    place.className = "copy";
    place.textContent = gap.degrees;
    row.append(show, place);
    return row;
  });
  $("gaps").lastChild.replaceChildren(...rows);
}

const reviewing = {
  previous: [() => choose(chosen - 1), "arrowleft", "arrowup", "k"],
  next: [() => choose(chosen + 1), "arrowright", "arrowdown", "j"],
  "mark-confirmed": [() => mark("confirmed"), "c"],
  "mark-false": [() => mark("false"), "f"],
  "mark-clear": [() => mark(""), "u"],
  "save-review": [saveReview, "s"],
  "save-page": [savePage],
};
const zooming = {
  "zoom-in": [() => map.move(2), "+", "="],
  "zoom-out": [() => map.move(0.5), "-"],
  "zoom-all": [() => map.fit(), "0"],
};
const actions = { ...(alerts.length && reviewing), ...(map.origin && zooming) };
for (const [id, [act]] of Object.entries(actions)) $(id).onclick = act;

document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const [act] = Object.values(actions).find((action) => action.includes(key)) ?? [];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!(event.repeat && "cfs".includes(key))) act(); // a held key must not mark alerts unseen
};
document.onclick = ({ target }) => {
  if (target.matches(".copy")) copy(target);
  if (target.closest("#list li")) {
    choose(cards.indexOf(target.closest("li")));
    $("alert").scrollIntoView({ block: "nearest" });
  }
};
window.onbeforeunload = (event) => {
  if (marks.unsaved) event.preventDefault();
};
$("online")?.addEventListener("change", ({ target }) => {
  map.online = target.checked;
  $("credit").hidden = !target.checked;
  if (map.origin) map.draw();
});

$("credit").hidden = true;
$("no-map").hidden = Boolean(map.origin);
$("zoom").hidden = $("ruler").hidden = !map.origin;
listGaps(data.layers.gaps ?? []);
alerts.forEach((_, index) => showStatus(index));
showProgress();
if (alerts.length) choose(0);
