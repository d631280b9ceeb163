const EQUATOR = 40075016.686; // metres
const TILE = 256; // pixels
const DEEPEST_TILES = 17;
const CROWD = 150; // pins in view beyond which they are small and have no numbers
const NAME = [44, 16]; // pixels that a name on the map needs to itself
const REACH = 24; // pixels from a pin within which a tap chooses it

function svg(parent, tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

/** The map, in Web Mercator about its first place: x to the east and y to the south. */
class FlightMap {
  constructor(root, ruler, { layers, alerts, tiles }, choose) {
    Object.assign(this, { root, ruler, tiles, choose, online: false, moved: false });
    const placed = alerts.filter((alert) => alert.place);
    const first = layers.seen?.[0]?.[0] ?? layers.path?.[0]?.[0];
    this.origin = first ?? (placed.length ? [...placed[0].place].reverse() : null);
    root.replaceChildren();
    if (!this.origin) return;
    this.metre = 1 / Math.cos((this.origin[1] * Math.PI) / 180);
    this.tileLayer = svg(root, "g");
    this.ground = svg(root, "g");
    const gaps = layers.gaps ?? [];
    const drawn = { ...layers, gap: gaps.flatMap((gap) => gap.rings) };
    for (const name of ["seen", "searched", "gap", "assigned", "path"]) {
      const lines = (drawn[name] ?? []).map((line) => line.map((at) => this.project(at)));
      svg(this.ground, "path", { class: name, d: lines.map((line) => `M${line.join(" ")}`).join("") });
    }
    this.error = svg(root, "circle", { class: "error" });
    this.gaps = gaps.map((gap, index) => {
      const element = svg(root, "text", { class: "gap-name" });
      element.textContent = `Gap ${index + 1}`;
      return { element, xy: this.project(gap.middle) };
    });
    this.pins = new Map(placed.map((alert) => [alert, this.pin(alert)]));
    // An oblique camera sees far more than it searches, and that need not fit.
    const shown = ["searched", "assigned", "path", ...(layers.searched?.length ? [] : ["seen"])];
    const points = shown.flatMap((name) => layers[name] ?? []).flat();
    this.everything = (points.length ? points : [this.origin]).map((at) => this.project(at));
    this.everything.push(...[...this.pins.values()].map((pin) => pin.xy));
    this.listen();
    this.fit();
  }

  static northing(latitude) {
    const radians = (Math.max(-89, Math.min(89, latitude)) * Math.PI) / 180;
    return (EQUATOR * Math.asinh(Math.tan(radians))) / (2 * Math.PI);
  }

  project([longitude, latitude]) {
    const east = ((longitude - this.origin[0] + 540) % 360) - 180;
    const south = FlightMap.northing(this.origin[1]) - FlightMap.northing(latitude);
    return [(east * EQUATOR) / 360, south].map((value) => Math.round(value * 100) / 100);
  }

  pin(alert) {
    const element = svg(this.root, "g", { class: "pin" });
    svg(element, "circle", { r: 6 });
    svg(element, "path", { d: "M-3,0 -1,2.5 3,-2.5" }); // so that colour is not all that tells
    const name = svg(element, "text", { x: 5, y: -6 });
    name.textContent = alert.number;
    return { element, name, xy: this.project([...alert.place].reverse()) };
  }

  get size() {
    return [this.root.clientWidth, this.root.clientHeight];
  }

  onScreen(xy) {
    return xy.map((value, axis) => (value - this.centre[axis]) * this.zoom + this.half[axis]);
  }

  inView(xy) {
    return this.onScreen(xy).every((value, axis) => value >= 0 && value <= 2 * this.half[axis]);
  }

  fit(points = this.everything) {
    const ends = [0, 1].map((axis) => {
      const values = points.map((xy) => xy[axis]).sort((a, b) => a - b);
      return [values[0], values.at(-1)];
    });
    this.centre = ends.map(([low, high]) => (low + high) / 2);
    const spans = ends.map(([low, high]) => Math.max(high - low, 40 * this.metre));
    this.zoom = 0.86 * Math.min(...this.size.map((side, axis) => Math.max(side, 1) / spans[axis]));
    this.moved = points !== this.everything;
    this.draw();
  }

  /** Zoom by a factor about a point of the screen, and then shift by some pixels. */
  move(factor, about = this.half, shift = [0, 0]) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1e-5), 100);
    this.centre = this.centre.map((value, axis) => {
      const offset = about[axis] - this.half[axis];
      return value + offset / this.zoom - (offset + shift[axis]) / zoom;
    });
    Object.assign(this, { zoom, moved: true });
    this.draw();
  }

  setStatus(alert, status) {
    this.pins?.get(alert)?.element.setAttribute("data-status", status);
  }

  show(alert) {
    if (!this.origin) return;
    this.chosen?.element.classList.remove("chosen");
    this.chosen = this.pins.get(alert);
    this.radius = this.chosen ? (alert.error ?? 0) * this.metre : 0;
    if (this.chosen) {
      this.root.append(this.chosen.element);
      this.chosen.element.classList.add("chosen");
      if (!this.inView(this.chosen.xy)) this.centre = [...this.chosen.xy];
    }
    this.draw();
  }

  draw() {
    this.half = this.size.map((side) => side / 2);
    this.ground.setAttribute("transform", `translate(${this.onScreen([0, 0])}) scale(${this.zoom})`);
    const [pins, named] = [[...this.pins.values()], []];
    const crowded = pins.filter((pin) => this.inView(pin.xy)).length > CROWD;
    this.root.classList.toggle("crowded", crowded);
    for (const mark of new Set([this.chosen ?? [], this.gaps, pins].flat())) {
      const { element, name, xy } = mark;
      const [x, y] = this.onScreen(xy);
      const clear = ([left, top]) => Math.abs(x - left) > NAME[0] || Math.abs(y - top) > NAME[1];
      const wanted = !(crowded && name) || mark === this.chosen;
      const shown = wanted && this.inView(xy) && named.every(clear);
      if (shown) named.push([x, y]);
      element.setAttribute("transform", `translate(${x},${y})`);
      (name ?? element).toggleAttribute("hidden", !shown);
    }
    const [cx, cy] = this.onScreen(this.chosen?.xy ?? [0, 0]);
    const r = (this.radius ?? 0) * this.zoom;
    for (const [name, value] of Object.entries({ cx, cy, r })) this.error.setAttribute(name, value);
    this.drawRuler();
    this.drawTiles();
  }

  drawRuler() {
    const longest = 120 / (this.zoom * this.metre);
    const power = 10 ** Math.floor(Math.log10(longest));
    const metres = power * [5, 2, 1].find((step) => step * power <= longest);
    this.ruler.style.width = `${metres * this.metre * this.zoom}px`;
    this.ruler.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }

  drawTiles() {
    this.root.classList.toggle("online", this.online);
    const unused = new Map([...this.tileLayer.children].map((one) => [one.dataset.tile, one]));
    const fitting = Math.round(Math.log2((EQUATOR * this.zoom) / TILE));
    const z = Math.max(0, Math.min(fitting, DEEPEST_TILES));
    const [count, side] = [2 ** z, EQUATOR / 2 ** z];
    const corner = [(-0.5 - this.origin[0] / 360) * EQUATOR, FlightMap.northing(this.origin[1]) - EQUATOR / 2];
    const [columns, rows] = [0, 1].map((axis) => {
      const at = (sign) => this.centre[axis] + (sign * this.half[axis]) / this.zoom - corner[axis];
      const [low, high] = [-1, 1].map((sign) => Math.floor(at(sign) / side));
      return Array.from({ length: this.online ? high - low + 1 : 0 }, (_, index) => low + index);
    });
    for (const column of columns) {
      for (const y of rows.filter((row) => row >= 0 && row < count)) {
        const [key, x] = [`${z}/${column}/${y}`, ((column % count) + count) % count];
        const href = this.tiles.replace(/\{([zxy])\}/g, (_, name) => ({ z, x, y })[name]);
        const tile = unused.get(key) ?? svg(this.tileLayer, "image", { href, "data-tile": key });
        const [left, top] = this.onScreen([corner[0] + column * side, corner[1] + y * side]);
        const width = side * this.zoom + 0.5;
        for (const [name, value] of Object.entries({ x: left, y: top, width, height: width })) {
          tile.setAttribute(name, value);
        }
        unused.delete(key);
      }
    }
    for (const tile of unused.values()) tile.remove();
  }

  /** One finger or the mouse drags, two fingers or the wheel zoom, and a tap chooses an alert. */
  listen() {
    const { root } = this;
    const fingers = new Map();
    let dragged = 0;
    const at = (event) => {
      const { left, top } = root.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    root.onpointerdown = (event) => {
      dragged = fingers.size ? Infinity : 0;
      fingers.set(event.pointerId, at(event));
      root.setPointerCapture(event.pointerId);
    };
    root.onpointermove = (event) => {
      const [before, now] = [fingers.get(event.pointerId), at(event)];
      if (!before) return;
      const other = [...fingers.values()].find((finger) => finger !== before);
      fingers.set(event.pointerId, now);
      dragged += apart(before, now);
      if (other) this.move(apart(now, other) / Math.max(apart(before, other), 1), other);
      else this.move(1, now, [now[0] - before[0], now[1] - before[1]]);
    };
    root.onpointercancel = (event) => fingers.delete(event.pointerId);
    root.onpointerup = (event) => {
      if (!fingers.delete(event.pointerId) || dragged > REACH / 3) return;
      const tapped = at(event);
      const near = [...this.pins].map(([alert, pin]) => [apart(this.onScreen(pin.xy), tapped), alert]);
      const [distance, alert] = near.sort((a, b) => a[0] - b[0])[0] ?? [];
      if (distance <= REACH) this.choose(alert);
    };
    root.onwheel = (event) => {
      event.preventDefault();
      this.move(2 ** (-Math.max(-100, Math.min(100, event.deltaY)) / 250), at(event));
    };
    new ResizeObserver(() => (this.moved ? this.draw() : this.fit())).observe(root.parentNode);
  }
}
