import { useEffect, useState } from "preact/hooks";

export const SECTIONS = [
  { page: "", label: "Fleet" },
  { page: "rollouts", label: "Rollouts" },
  { page: "mirrors", label: "Mirrors" },
  { page: "dead-letters", label: "Dead letters" },
  { page: "apps", label: "Apps" },
] as const;

export interface Route {
  /** The address without its query. */
  readonly path: string;
  readonly page: string;
  /** What follows the page's name: an app's id, or a mirror's. */
  readonly subject: string;
  readonly cluster: string;
  readonly unit: string;
  readonly query: URLSearchParams;
}

export function clusterLink(cluster: string): string {
  return `#/clusters/${cluster}`;
}

export function unitLink(cluster: string, unit: string): string {
  return `${clusterLink(cluster)}/${unit}`;
}

export function appLink(unit: string): string {
  return `#/apps/${unit}`;
}

export function mirrorLink(id: string): string {
  return `#/mirrors/${id}`;
}

/** The filters that each path was last seen with. */
const lastQueries = new Map<string, string>();

function addressOf(path: string, query: string | undefined): string {
  return query ? `#/${path}?${query}` : `#/${path}`;
}

/** The page above, as it was left. */
export function parentLink({ page, subject, cluster, unit }: Route): string {
  const section = page === "clusters" || subject === "" ? "" : page;
  const path = page === "clusters" && unit ? `clusters/${cluster}` : section;
  return addressOf(path, lastQueries.get(path));
}

export function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(2).split("?");
  const [page = "", cluster = "", ...unit] = path.split("/");
  return {
    path,
    page,
    subject: path.slice(page.length + 1),
    cluster,
    unit: unit.join("/"),
    query: new URLSearchParams(query),
  };
}

/** Changes the page's filters without adding to the browser's history. */
export function setQuery(name: string, value: string): void {
  const { path, query } = currentRoute();
  if (value === "") query.delete(name);
  else query.set(name, value);
  history.replaceState(null, "", addressOf(path, String(query)));
  dispatchEvent(new Event("hashchange"));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  lastQueries.set(route.path, String(route.query));
  return route;
}
