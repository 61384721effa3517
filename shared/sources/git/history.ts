import { InputError } from "../../diagnostics/errors.ts";
import type { Finding } from "../../store/records/mirrors.ts";
import { gitRefsOf, type Selector } from "../../store/values/mirror.ts";
import { parentsIn } from "./pack.ts";
import type { GitRefs } from "./refs.ts";
import { type GitTransport, packet } from "./transport.ts";

/** Nearly every question is about the last few commits. */
const DEPTHS = [50, 500, 5000];

/** The parents of each commit that has been fetched. */
type Graph = ReadonlyMap<string, readonly string[]>;

/** The commit and its ancestors, including the first on each line that has not been fetched. */
function pastOf(graph: Graph, commit: string): Set<string> {
  const past = new Set([commit]);
  for (const at of past) for (const parent of graph.get(at) ?? []) past.add(parent);
  return past;
}

/** Undefined if only more of the history can tell. @throws InputError if `prefix` fits several commits. */
function findIn(graph: Graph, commit: string, prefix: string): Finding | undefined {
  const past = pastOf(graph, commit);
  const [sought, other] = [...new Set([...graph.keys(), ...past])].filter((id) => id.startsWith(prefix));
  if (other !== undefined) throw new InputError(`several commits start with ${prefix}; give more of it`);
  if (sought !== undefined && past.has(sought)) return "inHistory";
  if (sought !== undefined && pastOf(graph, sought).has(commit)) return "elsewhere";
  if (past.values().some((id) => !graph.has(id))) return undefined;
  return sought === undefined ? "notFound" : "elsewhere";
}

/**
 * isomorphic-git can only fetch commits together with their files. This asks for the commits alone, which a host that
 * does not advertise `filter` would refuse.
 */
async function graphFetcher(transport: GitTransport): Promise<(tips: string[], depth: number) => Promise<Graph>> {
  const filters = /\0[^\n]*\bfilter\b/.test((await transport({}, undefined)).toString("latin1"));
  const capabilities = ` side-band-64k shallow no-progress${filters ? " filter" : ""}`;
  const headers = {
    "content-type": "application/x-git-upload-pack-request",
    accept: "application/x-git-upload-pack-result",
  };
  return async (tips, depth) => {
    const wants = tips.map((id, index) => `want ${id}${index === 0 ? capabilities : ""}\n`);
    const lines = [...wants, `deepen ${depth}\n`, ...(filters ? ["filter tree:0\n"] : [])];
    const graph = parentsIn(
      await transport(headers, Buffer.from(`${lines.map(packet).join("")}0000${packet("done\n")}`)),
    );
    if (graph.size === 0) throw new InputError(`the repository no longer has the commit ${tips[0]}`);
    return graph;
  };
}

/**
 * Looks for a commit or a tag in the history of `commit`. It starts from the selectors' refs, because over SSH a host
 * gives only what a ref points at, and because a commit that is found ahead of `commit` ends the search.
 */
export async function searchHistory(
  transport: GitTransport,
  refs: GitRefs,
  selectors: readonly Selector[],
  commit: string,
  sought: Selector,
): Promise<Finding> {
  const tipOf = (selector: Selector) => gitRefsOf(selector).flatMap((ref) => refs.get(ref) ?? [])[0];
  const prefix = sought.by === "commit" ? sought.value : tipOf(sought)?.commit;
  if (prefix === undefined) return "notFound";
  const tips = [...new Set(selectors.flatMap((one) => tipOf(one) ?? []).map((tip) => tip.tag ?? tip.commit))];
  const fetchGraph = await graphFetcher(transport);
  let graph: Graph = new Map();
  for (const depth of DEPTHS) {
    if (tips.length > 0) graph = await fetchGraph(tips, depth);
    // After a force push, no ref leads to the commit.
    const isWhole = graph.values().every((parents) => parents.every((id) => graph.has(id)));
    const isLost = tips.length === 0 || (!graph.has(commit) && (isWhole || depth === DEPTHS.at(-1)));
    if (isLost) graph = new Map([...graph, ...(await fetchGraph([commit], depth))]);
    const finding = findIn(graph, commit, prefix);
    if (finding) return finding;
  }
  return graph.keys().some((id) => id.startsWith(prefix)) ? "elsewhere" : "notFound";
}
