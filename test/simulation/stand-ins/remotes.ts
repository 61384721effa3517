import { InputError, UnreachableError } from "../../../shared/diagnostics/errors.ts";
import { fileOf } from "../../../shared/formats/snapshot.ts";
import { highestInRange } from "../../../shared/formats/version-range.ts";
import { resolveGitRef } from "../../../shared/sources/git/refs.ts";

class MemoryRemote {
  isDown = false;
  /** If set, a login must have one of these. */
  passwords;
  /** Files by commit or version. */
  contents = new Map();

  constructor(name) {
    this.name = name;
    this.url = `https://${name}.invalid/repository`;
  }

  assertUp() {
    if (this.isDown) throw new UnreachableError(`${this.url} does not answer`);
  }

  download({ value }) {
    this.assertUp();
    if (!this.serves(value)) throw new InputError(`${this.url} does not have ${value}`);
    return new Map(Object.entries(this.contents.get(value)).map(([path, text]) => [path, fileOf(text)]));
  }
}

/** A Git host that serves only the commits which a branch reaches. */
export class MemoryGit extends MemoryRemote {
  /** The commits of each branch, oldest first. */
  #branches = new Map();

  /** With `dropped`, it is a force-push that takes so many commits off the branch first. */
  push(branch, commit, files, dropped = 0) {
    const commits = this.commitsOf(branch);
    this.contents.set(commit, files);
    this.#branches.set(branch, [...commits.slice(0, Math.max(0, commits.length - dropped)), commit]);
  }

  commitsOf(branch) {
    return this.#branches.get(branch) ?? [];
  }

  serves(commit) {
    return this.#branches.values().some((commits) => commits.includes(commit));
  }

  /** Answers what resolves selectors as of now. */
  list() {
    this.assertUp();
    const refs = new Map([...this.#branches].map(([name, all]) => [`refs/heads/${name}`, { commit: all.at(-1) }]));
    return (selector) => resolveGitRef(refs, selector);
  }
}

/** A chart repository with the versions of one chart. */
export class MemoryCharts extends MemoryRemote {
  publish(version, files) {
    this.contents.set(version, files);
  }

  serves(version) {
    return this.contents.has(version);
  }

  /** Answers what resolves selectors as of now. */
  list() {
    this.assertUp();
    const versions = [...this.contents.keys()];
    return ({ chart, value }) => {
      const version = highestInRange(versions, value).at(-1);
      if (version === undefined) throw new InputError(`no version of ${chart} lies in ${value}`);
      return { revision: version, pin: { by: "chart", chart, value: version } };
    };
  }
}
