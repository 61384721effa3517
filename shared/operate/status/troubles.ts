import type { ClusterState } from "../../api/unit-id.ts";
import { type Tally, TROUBLED } from "../../store/records/summaries.ts";
import type { StateReport } from "./cluster-state.ts";

/** One thing that needs a person, with what each cluster that it affects says of it. */
export interface Trouble {
  readonly state: ClusterState;
  /** Absent where the cluster itself is at fault. */
  readonly unit: string | undefined;
  readonly cases: { readonly cluster: string; readonly message: string }[];
}

type Tallied = StateReport & Pick<Tally, "troubled"> & { readonly name: string };

function troublesOn({ name: cluster, state, message, dueTo, troubled }: Tallied): Trouble[] {
  const own = { state, unit: undefined, cases: [{ cluster, message }] };
  // The units of a cluster that is not being visited show only how they were left.
  if (state === "Unreachable" || state === "Invalid") return [own];
  const isOwn = TROUBLED.includes(state) ? !troubled.some((unit) => unit.id === dueTo?.unit) : dueTo?.wave?.command;
  const isTold = troubled.some((unit) => message.includes(unit.message));
  const ofUnits = troubled.map((unit) => ({
    state: unit.state,
    unit: unit.id,
    cases: [{ cluster, message: unit.message }],
  }));
  return isOwn && !isTold ? [own, ...ofUnits] : ofUnits;
}

/** What differs from cluster to cluster in one and the same trouble. */
const INCIDENTAL = [
  /\b\d+ of \d+\b/g,
  /(?<=^|[\s(])\d+\/\d+(?=$|[\s),;])/g,
  /(?<=\s)(\d+(ms|[hms]))+(?=$|[\s),;:])/g,
  /\b\d{1,3}(\.\d{1,3}){3}(:\d+)?/g,
  // The generated end of a Pod's name.
  /(?<=\bPod \S+?)(-[a-z0-9]{8,10})?-[a-z0-9]{5}(?=$|[\s),;:])/gi,
];

/** A cluster's name is left out only of commands and of hosts. Elsewhere it may be a folder's, and tell files apart. */
function gistOf(cluster: string, message: string): string {
  const unnamed = message.replace(/`fairlead [^`]*`|:\/\/[^/\s]+/g, (part) => part.replaceAll(cluster, ""));
  return INCIDENTAL.reduce((text, pattern) => text.replace(pattern, ""), unnamed);
}

/** What needs a person, widest first. Messages that name different files, lines, objects or codes stay apart. */
export function troublesOf(clusters: readonly Tallied[]): Trouble[] {
  const groups = Map.groupBy(clusters.flatMap(troublesOn), ({ state, unit, cases }) =>
    [state, unit, ...cases.map(({ cluster, message }) => gistOf(cluster, message))].join("\n"),
  );
  return [...groups.values()]
    .flatMap((group) => (group[0] ? [{ ...group[0], cases: group.flatMap(({ cases }) => cases) }] : []))
    .sort((a, b) => b.cases.length - a.cases.length);
}
