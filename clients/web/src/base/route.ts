// The page's state lives in the address's fragment, as "#/session/ID?view=1,2", so that every
// view can be bookmarked and survives a reload. The query belongs to the server's token.

import { between, type Range } from "./range";
import { Store, useStore } from "./store";

export interface Route {
  readonly path: string;
  readonly params: URLSearchParams;
}

/** Parameters to set; undefined removes one. */
export type Params = Record<string, string | readonly string[] | undefined>;

/** Safari refuses more than 100 changes of history in 10 s, which a zoom would pass. */
const WRITE_DELAY_MS = 120;

function read(fragment = location.hash): Route {
  const [path = "", ...query] = fragment.slice(1).split("?");
  return { path, params: new URLSearchParams(query.join("?")) };
}

export function withParams(old: URLSearchParams, changes: Params): URLSearchParams {
  const params = new URLSearchParams(old);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const item of [value ?? []].flat()) params.append(name, item);
  }
  return params;
}

export function addressOf({ path, params }: Route): string {
  const query = params.toString().replaceAll("%2C", ",");
  return `#${path}${query && "?"}${query}`;
}

const route = new Store(read());
let pendingWrite: number | undefined;
/** The fragment that was last read or written. */
let known = location.hash;

function write(): void {
  if (pendingWrite === undefined) return;
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  // The user may have gone to an address whose hashchange has not come yet.
  if (location.hash !== known) return;
  history.replaceState(null, "", addressOf(route.value));
  known = location.hash;
}

/** The address that each view had when the user left it. */
const left = new Map<string, string>();

// Back must find the view as it was when a link was followed.
addEventListener("click", ({ target }) => (target as Element).closest("a") && write(), true);
addEventListener("hashchange", () => {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  left.set(route.value.path || "/", addressOf(route.value));
  known = location.hash;
  route.set(read());
});

/** The address that leads back to a view as it was left. */
export const returnHref = (path: string) =>
  (route.value.path || "/") === path ? addressOf(route.value) : (left.get(path) ?? href(path));

export const useRoute = () => useStore(route);

export const href = (path: string, params: Params = {}) =>
  addressOf({ path, params: withParams(new URLSearchParams(), params) });

/** Changes the present view's parameters, without adding to the history. */
export function setParams(changes: Params): void {
  const next = { path: route.value.path, params: withParams(route.value.params, changes) };
  route.set(next);
  clearTimeout(pendingWrite);
  pendingWrite = window.setTimeout(write, WRITE_DELAY_MS);
}

/** Goes to the view of a fragment, unless the address names one itself. */
export function openAt(fragment: string): void {
  if (location.hash) return;
  route.set(read(fragment));
}

export function timeParam(text: string | null | undefined): number | undefined {
  const time = text ? Number(text) : NaN;
  return Number.isFinite(time) ? time : undefined;
}

export function rangeParam(text: string | null): Range | undefined {
  const [from, to] = (text ?? "").split(",").map(timeParam);
  return from === undefined || to === undefined || from === to ? undefined : between(from, to);
}

export const timeText = (time: number | undefined) =>
  time === undefined ? undefined : String(Number(time.toFixed(4)));

export const rangeText = (range: Range | undefined) =>
  range && `${timeText(range.from)},${timeText(range.to)}`;
