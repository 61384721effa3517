import { randomUUID } from "node:crypto";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { printableUrl, repositoryOf } from "../../formats/repository-url.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { wake } from "../../scheduling/wake.ts";
import { mirrorStateRef, type Question, questionsOf } from "../../store/records/mirrors.ts";
import { mirrorKey } from "../../store/values/key.ts";
import { type Artifact, mirrorIdOf, type Selector } from "../../store/values/mirror.ts";
import { isSought, type Sought, splitRevision } from "./sought.ts";

/** Whether something is on the sought revision or a later one or, while that is not known, why not. */
export type Reach = boolean | { readonly unknown: string };

export type Commit = Pick<Artifact, "mirror" | "revision">;

export function repositoryIdOf({ mirror }: Commit): string {
  return repositoryOf(mirror.url) ?? mirror.url;
}

/** Asks `fetch` whether commits have the sought one in their history. It never waits for an answer. */
export class GitHistory {
  readonly #ports: Ports;
  readonly #sought: Sought;
  /** A tag can move, so the answers about one are not shared with other commands. */
  readonly #asker = randomUUID();
  readonly #settled = new Map<string, boolean>();
  /** The repository that has the sought commit, once that is known. No other is asked from then on. */
  home: string | undefined;

  constructor(ports: Ports, sought: Sought) {
    this.#ports = ports;
    this.#sought = sought;
  }

  async reaches(artifact: Commit): Promise<Reach> {
    const { hash, algorithm = "sha1", name = "" } = this.#sought;
    const { name: ref, hash: commit } = splitRevision(artifact.revision);
    if (commit === undefined || algorithm !== "sha1") return false;
    if (hash === undefined && name === "HEAD") throw new InputError("--revision is HEAD; give its commit");
    if (hash !== undefined && isSought(this.#sought, artifact.revision)) {
      this.home = repositoryIdOf(artifact);
      return true;
    }
    const sought: Selector = hash === undefined ? { by: "tag", value: name } : { by: "commit", value: hash };
    const id = digestOf([commit, sought, hash === undefined && this.#asker]);
    const key = `${repositoryIdOf(artifact)} ${id}`;
    const known = this.#settled.get(key);
    if (known !== undefined) return known;
    if (this.home !== undefined && this.home !== repositoryIdOf(artifact)) return false;

    const answer = await this.#ask(id, { mirror: artifact.mirror, commit, ref, sought });
    if (typeof answer === "object") {
      const why = answer.error === "" ? "is being read" : `cannot be read: ${answer.error}`;
      return { unknown: `the history of ${printableUrl(artifact.mirror.url)} ${why}` };
    }
    if (answer === "notFound" && hash === undefined && ref?.replace(/^refs\/heads\//, "") === name)
      throw new InputError(`--revision is the branch ${name}, which moves; give a commit or a tag`);
    if (answer !== "notFound" && hash !== undefined) this.home = repositoryIdOf(artifact);
    // A tag that is missing may yet be pushed.
    if (answer !== "notFound" || hash !== undefined) this.#settled.set(key, answer === "inHistory");
    return answer === "inHistory";
  }

  /** The error is empty while the question is only waiting for its turn. */
  async #ask(id: string, question: Omit<Question, "at">): Promise<NonNullable<Question["answer"]>> {
    const { records, clock, timing } = this.#ports;
    const mirrorId = mirrorIdOf(question.mirror);
    const ref = questionsOf(mirrorId).ref(id);
    const { answer, at } = (await records.get(ref)) ?? {};
    const mayChange = typeof answer !== "string" || (answer === "notFound" && question.sought.by === "tag");
    if (at === undefined || (mayChange && clock.now() - at > timing.tickMs)) {
      await records.overwrite(ref, { ...question, at: clock.now() });
      await wake(this.#ports, mirrorKey(mirrorId));
    }
    return answer ?? { error: (await records.get(mirrorStateRef(mirrorId)))?.error ?? "" };
  }
}
