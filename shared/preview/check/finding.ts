import { describeObject } from "../../api/manifest.ts";
import { type Code, type Diagnostic, describe, type ObjectName } from "../../diagnostics/diagnostic.ts";
import type { Position } from "../../render/documents.ts";

export interface Finding {
  /** An error stops something from being deployed. A warning is deployed otherwise than written. A note was not checked. */
  readonly severity: "error" | "warning" | "note";
  /** Null where no file of the checkout is to blame. */
  readonly file: string | null;
  readonly line: number | null;
  /** As messages name it: `Kustomization flux-system/apps`. */
  readonly object: string | null;
  readonly message: string;
  /** No root leads to its file. */
  readonly unreached: boolean;
  /** Where a bug in Fairlead arose. */
  readonly stack: string | undefined;
}

export interface Checked {
  readonly findings: Finding[];
  /** The files that were read for it, and so need no check of their own. */
  readonly files: string[];
}

/** A diagnostic, with a severity where its code does not decide that. */
export type Fault = Diagnostic & Partial<Pick<Finding, "severity">>;

const SEVERITIES: Readonly<Partial<Record<Code, Finding["severity"]>>> = {
  LeftOut: "warning",
  Caveat: "warning",
  MissingValues: "warning",
  NotFetched: "note",
};

/** The fault as a finding at this position, and about this object. Those take the place of its own in its words. */
export function findingAt(position: Position | undefined, object: ObjectName | undefined, fault: Fault): Finding {
  const { code, message, fix, isPredicate, stack } = fault;
  return {
    severity: fault.severity ?? SEVERITIES[code] ?? "error",
    file: position?.file ?? null,
    line: position?.line ?? null,
    object: object ? describeObject(object) : null,
    message: describe({ code, message: isPredicate ? `it ${message}` : message, fix }),
    unreached: false,
    stack,
  };
}

/** A fault that is about a file, or about nothing in the checkout. */
export function findingOf(fault: Fault): Finding {
  const { file, line = 1, object } = fault;
  return findingAt(file === undefined ? undefined : { file, line }, object, fault);
}

/** In the order of files and lines. Of what several roots or objects share, the first is kept. */
export function distinctOf(findings: readonly Finding[]): Finding[] {
  const keyOf = ({ file, line, object, message }: Finding): string => JSON.stringify([file ?? object, line, message]);
  const distinct = [...Map.groupBy(findings, keyOf).values()].flatMap((same) => same.slice(0, 1));
  return distinct.sort((a, b) => (a.file ?? "").localeCompare(b.file ?? "") || (a.line ?? 0) - (b.line ?? 0));
}
