import { DELETION_MUTATIONS } from "./deletions/mutations.ts";
import { HANG_MUTATIONS } from "./hangs/mutations.ts";
import { OPERATION_MUTATIONS } from "./operations/mutations.ts";

/**
 * Ways to break each rule: in one file under `shared/`, the text `from` becomes `to`. The search for a seed
 * that shows it begins at `seed`, and goes on among those with the same story.
 */
export const MUTATIONS = [
  {
    rule: "Fresh",
    name: "a changed source spec takes the last check that there is",
    file: "sources/mirror/subscriber.ts",
    from: "state !== undefined && state.served >= ticket",
    to: "state !== undefined",
    seed: 52,
  },
  {
    rule: "Isolated",
    name: "a failed unit holds up the others",
    file: "pass/order/deploy-steps.ts",
    from: "if (!this.#isDue(info))",
    to: 'if (!this.#isDue(info) || this.#units.values().some((one) => one !== info && isCurrent(one) && one.status.state === "Failed"))',
    seed: 195,
  },
  {
    rule: "Quiet",
    name: "an upgrade whose end was not recorded is made again",
    file: "kinds/helm-release/apply.ts",
    from: "record: release.record, history",
    to: "record: { ...release.record, redeploy: hasDeployed ? undefined : release.record.attempt?.revision }, history",
    seed: 437,
  },
  {
    rule: "Convergent",
    name: "a change in the middle of a pass is overlooked",
    file: "scheduling/lease.ts",
    from: "return woken;",
    to: "return false;",
    seed: 7,
  },
  {
    rule: "Convergent",
    name: "what valuesFrom points to is no input",
    file: "kinds/helm-release/release.ts",
    from: "values: digestOf(values),",
    to: "values: digestOf(unit.spec.values),",
    seed: 549,
  },
  {
    rule: "Convergent",
    name: "a build that fails is read as empty",
    file: "render/kustomize/builds.ts",
    from: "await this.buildUncached(plan, signal);",
    to: 'await this.buildUncached(plan, signal).catch(() => "");',
    seed: 118,
  },
  {
    rule: "Careful",
    name: "the cluster need not confirm that an object is ours",
    file: "cluster/changes/prune.ts",
    from: 'return keep("not ours");',
    to: 'return { action: "delete", live };',
    seed: 7,
  },
  {
    rule: "Restartable",
    name: "the inventory is stored only after the apply",
    file: "pass/unit/write-objects.ts",
    from: "await intend(objects.map((manifest) => entryBeforeApply({ known, ignore }, manifest)));",
    to: "",
    seed: 1,
  },
  {
    rule: "Restartable",
    name: "the schedule trusts that an overdue key has a message",
    file: "scheduling/schedule.ts",
    from: "queues.send(due.map(",
    to: "queues.send(due.filter(({ dueAt }) => dueAt > clock.now()).map(",
    seed: 11,
  },
  {
    rule: "Secret",
    name: "nothing is masked",
    file: "pass/secrets/concealment.ts",
    from: "async outside(text: string): Promise<string> {",
    to: "async outside(text: string): Promise<string> {\nif (text) return text;",
    seed: 23,
  },
  {
    rule: "Contained",
    name: "a source's credential is looked up in another namespace",
    file: "resolve/sources/source-spec.ts",
    from: "{ namespace: source.namespace, name: ref.name }",
    to: '{ namespace: "default", name: ref.name }',
    seed: 1,
  },
  ...DELETION_MUTATIONS,
  ...HANG_MUTATIONS,
  ...OPERATION_MUTATIONS,
];
