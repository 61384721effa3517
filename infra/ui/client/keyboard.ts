import { currentRoute, parentLink } from "./routes.ts";

const DIRECTIONS: Readonly<Record<string, readonly [x: number, y: number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  h: [-1, 0],
  l: [1, 0],
  k: [0, -1],
  j: [0, 1],
};

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

export function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if (localStorage.getItem("theme") === null) localStorage.setItem("theme", system === "dark" ? "light" : "dark");
  else localStorage.removeItem("theme");
  applyTheme();
}

/** Focuses the nearest item in a direction on the screen, favouring those in line. */
function move([x, y]: readonly [number, number]): void {
  const items = [...document.querySelectorAll<HTMLElement>("[data-item]")];
  const from = items.find((item) => item === document.activeElement)?.getBoundingClientRect();
  if (from === undefined) {
    items[0]?.focus();
    return;
  }
  const ahead = items.flatMap((item) => {
    const { left, top } = item.getBoundingClientRect();
    const along = (left - from.left) * x + (top - from.top) * y;
    const across = Math.abs((left - from.left) * y + (top - from.top) * x);
    return along > 2 ? [{ item, distance: along + across * 4 }] : [];
  });
  ahead.sort((a, b) => a.distance - b.distance)[0]?.item.focus();
}

function goUp(): void {
  const route = currentRoute();
  if (route.page !== "") location.hash = parentLink(route);
}

/** Of each thing that the filter has left, its link. A filter in a panel is for that panel's rows, and any other for the clusters. */
function resultsOf(filter: HTMLElement): HTMLElement[] {
  const rows = filter.closest(".panel")?.querySelectorAll("tbody tr");
  if (rows === undefined) return [...document.querySelectorAll<HTMLElement>("a.card, a.tile")];
  return [...rows].flatMap((row) => row.querySelector<HTMLElement>("[data-item]") ?? []);
}

/** Of several results the first is only focused, so that a second Enter opens it. */
function openResult(filter: HTMLElement): void {
  const [first, ...others] = resultsOf(filter);
  if (others.length === 0) first?.click();
  else first?.focus();
}

/** The arrow keys belong to a box that has the focus and more content than room. */
function isScrolling(target: EventTarget | null): boolean {
  if (!(target instanceof HTMLElement) || !target.matches(".scroll, .callout")) return false;
  return target.scrollWidth > target.clientWidth || target.scrollHeight > target.clientHeight;
}

function commandFor(key: string, field: HTMLElement | undefined): (() => void) | undefined {
  if (field) {
    if (key === "Escape") return () => field.blur();
    if (!(field instanceof HTMLInputElement)) return undefined;
    if (key === "Enter") return () => openResult(field);
    return key === "ArrowDown" ? () => resultsOf(field)[0]?.focus() : undefined;
  }
  const direction = DIRECTIONS[key];
  if (direction) return () => move(direction);
  if (key === "Escape") return goUp;
  const owner = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (owner) return () => (owner instanceof HTMLInputElement ? owner.focus() : owner.click());
  return undefined;
}

/** A control gives itself a key with `aria-keyshortcuts`, and joins the arrow keys' round with `data-item`. */
export function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const { target } = event;
  if (event.key.startsWith("Arrow") && isScrolling(target)) return;
  const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  const command = commandFor(event.key, isField ? target : undefined);
  if (command === undefined) return;
  event.preventDefault();
  command();
}
