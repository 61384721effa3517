import { useEffect, useState } from "preact/hooks";

export const SECTIONS = [
  { page: "", label: "Fleet" },
  { page: "rollouts", label: "Rollouts" },
  { page: "mirrors", label: "Mirrors" },
  { page: "dead-letters", label: "Dead letters" },
] as const;

export interface Route {
  readonly page: string;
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

export function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(2).split("?");
  const [page = "", cluster = "", ...unit] = path.split("/");
  return { page, cluster, unit: unit.join("/"), query: new URLSearchParams(query) };
}

/** Changes the fleet's filters without adding to the browser's history. */
export function setQuery(name: string, value: string): void {
  const { query } = currentRoute();
  if (value === "") query.delete(name);
  else query.set(name, value);
  history.replaceState(null, "", `#/?${query}`);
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
  return route;
}
