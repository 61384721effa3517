import { FLEET_API_VERSION, isFleetKind } from "../../api/fleet-object.ts";
import { PATH_ROOT_ID, unitRefOf } from "../../api/unit-id.ts";
import type { Diagnostic, FieldPath, ObjectName } from "../../diagnostics/diagnostic.ts";
import { InputError, unlessThrown } from "../../diagnostics/errors.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import { KINDS } from "../../kinds/registry.ts";
import { Documents, type Position } from "../../render/documents.ts";
import { loadContent } from "../../resolve/sources/load-content.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import { withoutIgnored } from "../../sources/composite/source-ignore.ts";
import type { Content } from "../../store/values/composite.ts";
import type { Artifact } from "../../store/values/mirror.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { remembered } from "../../system/cache.ts";
import { locatedOf } from "../order/unit-info.ts";
import type { DeployTurn } from "./turn.ts";

/** The files of one build, among those of its revision. */
interface Build {
  readonly documents: Documents;
  readonly inputs: ReadonlySet<string>;
}

/** Each search parses YAML, and a message has room for few faults. */
const MAX_SEARCHES = 30;
const NOT_STORED: Waiting = { for: "fetch", message: "the snapshot is not stored" };

/** A unit that is not being run has no `concealment`, and no build of its own. */
type Site = Pick<DeployTurn, "id" | "ledger" | "ports" | "assignment" | "readUnits"> &
  Partial<Pick<DeployTurn, "kind" | "unit" | "located" | "concealment">>;

/** Finds the files and lines of one turn's faults, as `check` does. It reads nothing until it is asked. */
export class Citations {
  readonly #turn: Site;
  readonly #builds = new Map<string, Promise<Build | undefined>>();
  #searches = 0;

  constructor(turn: Site) {
    this.#turn = turn;
  }

  /**
   * The faults with their positions. What names no file or object is about `subject`, which the unit has rendered, or else
   * about the unit's own spec. What a chart, a generator or a remote base yields is put down to the unit that asks for it.
   */
  async of(faults: readonly Diagnostic[], subject?: ObjectName): Promise<Diagnostic[]> {
    const cited: Diagnostic[] = [];
    for (const fault of faults) {
      const isOpen = fault.line === undefined && fault.code !== "Internal" && this.#searches++ < MAX_SEARCHES;
      const position = isOpen ? await this.#find({ ...fault, object: fault.object ?? subject }) : undefined;
      // The file may be in another repository than the unit's own.
      if (position) this.#turn.concealment?.addClear(async () => [position.file]);
      cited.push({ ...fault, ...position });
    }
    return cited;
  }

  async #find(fault: Diagnostic): Promise<Position | undefined> {
    const { id } = this.#turn;
    const { file, object, field } = fault;
    if (file === undefined && object === undefined) return field && this.#findUnit(id, field);
    // Its message names the ConfigMap or the Secret that holds the object, which says more than the line of the set.
    if (this.#turn.kind?.rendersFleetPath) return undefined;
    const build = await this.#buildOf(id);
    const position = build?.documents.positionOf(fault, build.inputs);
    return position ?? (file === undefined ? this.#findUnit(id, undefined) : undefined);
  }

  /** A unit is written in the files of its parent, and a root in the fleet repository. */
  async #findUnit(first: string, field: FieldPath | undefined): Promise<Position | undefined> {
    const lineage = lineageOf(first, (id) => this.#turn.ledger.declarations.get(id)?.parent);
    for (const [at, id] of lineage.entries()) {
      const [parent, own] = [lineage[at + 1], at === 0 ? field : undefined];
      if (parent === undefined) return this.#findRoot(id, own);
      const build = await this.#buildOf(parent);
      const position = build?.documents.find(unitRefOf(id), own, build.inputs);
      if (position) return position;
    }
    return undefined;
  }

  async #findRoot(id: string, field: FieldPath | undefined): Promise<Position | undefined> {
    const { ledger, assignment } = this.#turn;
    const documents = new Documents((await this.#load(assignment.artifact)) ?? new Map());
    const ref = unitRefOf(id);
    const placed = isFleetKind(ref.kind) ? ref : { ...ref, kind: "Placement" };
    const origin = id === PATH_ROOT_ID ? { kind: "Cluster", namespace: "", name: ledger.cluster } : placed;
    // Cluster API has a kind named Cluster too.
    const isOurs = (text: string): boolean => origin.kind !== "Cluster" || text.includes(FLEET_API_VERSION);
    const inputs = new Set([...documents.texts].flatMap(([file, text]) => (isOurs(text) ? file : [])));
    return inputs.size > 0 ? documents.find(origin, field, inputs) : undefined;
  }

  #buildOf(id: string): Promise<Build | undefined> {
    return remembered(this.#builds, id, async () => {
      const turn = this.#turn;
      const info = id === turn.id ? undefined : turn.readUnits(turn.ports.clock.now(), [id]).get(id);
      const [unit, located] = id === turn.id ? [turn.unit, turn.located] : [info?.unit, info && locatedOf(info)];
      const filesOf = unit && KINDS.of(unit).filesOf;
      const snapshot = filesOf && located && (await this.#load(located.artifact));
      if (!snapshot) return undefined;
      const plan = async (): Promise<Iterable<string>> => filesOf(unit, withoutIgnored(snapshot, located.ignore));
      return { documents: new Documents(snapshot), inputs: new Set(await unlessThrown(InputError, plan())) };
    });
  }

  /** A position is not worth a fetch, nor a failure in place of the one that it is for. */
  async #load(content: Content): Promise<Snapshot | undefined> {
    const load = async ({ mirror, pin }: Artifact): Promise<Snapshot | Waiting> =>
      (await this.#turn.ports.snapshots.load(mirror, pin)) ?? NOT_STORED;
    const files = await loadContent({ load }, content).catch(() => NOT_STORED);
    return "for" in files ? undefined : files;
  }
}
