/** Ways to undo what the deletion gate does, in the form of `../mutations.ts`. */
export const DELETION_MUTATIONS = [
  {
    name: "nothing waits for a unit that has not rendered",
    file: "units/deletion/moves.ts",
    from: "if (left === undefined) return undefined;",
    to: "return undefined;",
    seed: 1,
  },
  {
    name: "a broken unit stays broken before, whatever is done to its files",
    file: "units/deletion/unrendered.ts",
    from: "digestOf([stated, files])",
    to: "digestOf([stated])",
    seed: 1,
  },
  {
    name: "a claim is no data",
    file: "cluster/data-at-risk.ts",
    from: '? "it claims a volume"',
    to: "? undefined",
    seed: 1,
  },
  {
    name: "only a claim's own owner counts",
    file: "cluster/data-at-risk.ts",
    from: "if (live) reached.push(live);",
    to: "",
    seed: 1,
  },
  {
    name: "a Namespace goes although another unit renders something in it",
    file: "units/deletion/inspection.ts",
    from: "return this.#outlook.needOf(unit, entry.name);",
    to: "return undefined;",
    seed: 1,
  },
  {
    name: "a Kustomization that is saved empty means it",
    file: "units/deletion/inspection.ts",
    from: "if (!this.#outlook.isEmptied(id)) return undefined;",
    to: "return undefined;",
    seed: 1,
  },
  {
    name: "an approval covers whatever is held next",
    file: "units/deletion/holds.ts",
    from: "approved.has(keyOf(one))",
    to: "approved.size > 0",
    seed: 1,
  },
].map((mutation) => ({ rule: "Careful", ...mutation }));
