import { KINDS } from "../../kinds/registry.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { historiesOf } from "../../store/records/history.ts";
import { factsOf } from "../../store/records/kind-state.ts";
import type { Artifact } from "../../store/values/mirror.ts";
import { GitHistory, type Reach, repositoryIdOf } from "./git-history.ts";
import { artifactsOf, type Look } from "./look.ts";
import { isSought, reachesWithoutGit, type Sought, splitRevision } from "./sought.ts";

const COMMIT_LENGTH = 40;

/** Tells which of a cluster's units have got to the sought revision, whatever the kind of their sources. */
export class Progress {
  readonly git: GitHistory;
  readonly sought: Sought;
  readonly #ports: Ports;
  readonly #isForOneUnit: boolean;

  /** A version says nothing of which chart it is of, so a later one counts only where a unit was named. */
  constructor(ports: Ports, sought: Sought, isForOneUnit: boolean) {
    this.#ports = ports;
    this.sought = sought;
    this.#isForOneUnit = isForOneUnit;
    this.git = new GitHistory(ports, sought);
  }

  /** Whether it is from the repository that has the sought commit. */
  isFromHome(artifact: Artifact): boolean {
    return artifact.mirror.kind === "git" && repositoryIdOf(artifact) === this.git.home;
  }

  async ofAssignment({ assignment }: Look): Promise<Reach> {
    return assignment.membership?.withheld ? false : this.git.reaches(assignment.artifact);
  }

  /** Whether the unit's last result, good or bad, is about the sought revision or a later one. */
  async ofUnit(look: Look, id: string): Promise<Reach> {
    const status = look.statuses.get(id);
    const artifacts = artifactsOf(id, status);
    // A chart has a version of its own, also where its source's revision is a commit or a digest.
    const { chart } = status?.attempted ? {} : factsOf(KINDS.ofId(id), status);
    const others = artifacts.filter(({ mirror }) => mirror.kind !== "git");
    const digests = others.flatMap(({ pin }) => (pin.by === "chart" && pin.digest) || []);
    const composite = (status?.attempted ?? status?.artifact)?.revision ?? "";
    const revisions = [
      ...others.map(({ revision }) => revision),
      ...digests.map((digest) => (digest.includes(":") ? digest : `sha256:${digest}`)),
      ...(splitRevision(composite).algorithm === "sha256" ? [composite] : []),
      ...(chart ? [chart.version] : []),
    ];
    for (const revision of new Set(revisions)) if (await this.#reaches(look, id, revision)) return true;
    let unknown: Reach = false;
    for (const artifact of artifacts.filter(({ mirror }) => mirror.kind === "git")) {
      const reach = await this.git.reaches(artifact);
      if (reach === true) return true;
      unknown ||= reach;
    }
    return unknown;
  }

  async #reaches({ cluster }: Look, id: string, revision: string): Promise<boolean> {
    const { hash, algorithm, name } = this.sought;
    if (isSought(this.sought, revision)) return true;
    if (algorithm === "sha1" || this.git.home !== undefined || hash?.length === COMMIT_LENGTH) return false;
    if (hash === undefined) return this.#isForOneUnit && reachesWithoutGit(this.sought, revision, []);
    if (splitRevision(revision).hash === undefined) return false;
    const history = (await this.#ports.records.get(historiesOf(cluster).ref(id))) ?? [];
    return reachesWithoutGit({ hash, algorithm, name: this.#isForOneUnit ? name : undefined }, revision, history);
  }
}
