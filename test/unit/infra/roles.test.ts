import { expect, it } from "vitest";
import { allows, arnOf, readableSecrets, statementSchema } from "../../../infra/aws/policy.ts";
import { readStack } from "../../../infra/aws/stack.ts";
import { kubeconfigsOf } from "../../../shared/store/records/imports.ts";
import { MIRROR_KEY, SEALING_KEY, WEBHOOK_KEY } from "../../../shared/store/secrets/sealing.ts";

const stack = readStack("test");
const who = (may) => [...stack.policies].filter(([, policy]) => may(policy)).map(([name]) => name);
const reads = (name) => (policy) => new RegExp(readableSecrets(policy, stack.custom.secrets)).test(name);
const onTable = (action, partition) => (policy) =>
  allows(policy, {
    action: `dynamodb:${action}`,
    resource: arnOf("Table"),
    context: { "dynamodb:LeadingKeys": [partition], "dynamodb:Attributes": ["pk", "sk", "data"] },
  });
const onObject = (action, name) => (policy) =>
  allows(policy, { action: `s3:${action}`, resource: `${arnOf("Bucket")}/${name}` });
const uses = (service) => (policy) =>
  policy.some(({ Effect, Action }) => Effect === "Allow" && Action.some((it) => it === "*" || it.startsWith(service)));
const opensSealedKubeconfigs = (policy) =>
  reads(SEALING_KEY)(policy) &&
  ["GetItem", "Query", "UpdateItem", "DeleteItem"].some((action) => onTable(action, kubeconfigsOf("m/i").pk)(policy));

it.each([
  ["read a kubeconfig", reads("kubeconfigs/prod"), ["apply"]],
  ["open a sealed kubeconfig", opensSealedKubeconfigs, ["apply"]],
  ["open a sealed spec", reads(SEALING_KEY), ["apply"]],
  ["open a sealed URL", reads(MIRROR_KEY), ["fetch", "apply", "notify"]],
  ["ask EKS for a cluster", uses("eks:"), ["apply"]],
  ["assume another role", uses("sts:"), ["apply"]],
  ["read a tenant's Git credentials", reads("sources/team/git"), ["fetch", "apply", "notify"]],
  ["read the webhook's secret", reads("webhook"), ["webhook"]],
  ["open a Receiver", reads(WEBHOOK_KEY), ["webhook", "apply"]],
  ["store a Receiver", onTable("PutItem", "hook/a"), ["plan", "apply"]],
  ["replace a cluster's records", onTable("PutItem", "cluster/a"), ["plan", "apply"]],
  ["write an assignment", onTable("PutItem", "fleet/0"), ["plan", "apply"]],
  ["list assignments", onTable("Query", "fleet/0"), ["plan", "apply", "collect"]],
  ["alter a cluster's records", onTable("UpdateItem", "cluster/a"), ["plan", "apply"]],
  ["read notices", onTable("Query", "recipient/a"), ["plan", "apply", "notify"]],
  ["store a snapshot", onObject("PutObject", "snapshots/a/b"), ["fetch"]],
  ["store a build", onObject("PutObject", "builds/1/a"), ["apply"]],
  ["delete a snapshot", onObject("DeleteObject", "snapshots/a/b"), ["collect"]],
  ["scan the table", onTable("Scan", "fleet"), []],
])("limits who may %s", (_, may, functions) => {
  expect(who(may)).toEqual(functions);
});

it("gives each function a role of its own, with which Lambda can poll its queues", () => {
  const functions = Object.entries(stack.functions);
  expect(new Set(functions.map(([, { role }]) => role)).size).toBe(functions.length);
  for (const [name, { events }] of functions) {
    for (const { sqs } of events.filter((event) => "sqs" in event)) {
      for (const action of ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]) {
        expect(who((policy) => allows(policy, { action, resource: arnOf(sqs.arn) }))).toEqual([name]);
      }
    }
  }
});

const allow = { Effect: "Allow", Action: "s3:Get*", Resource: "a.b/?" };
it.each([
  ["wildcards", [allow], "a.b/c", true],
  ["a dot as a dot", [allow], "axb/c", false],
  ["the whole resource", [allow], "a.b/cd", false],
  ["a denial above all", [allow, { ...allow, Effect: "Deny", Resource: "*" }], "a.b/c", false],
  ["every value of a set", [{ ...allow, Condition: { "ForAllValues:StringLike": { key: "x*" } } }], "a.b/c", false],
  ["a missing key as no match", [{ ...allow, Condition: { StringLike: { other: "*" } } }], "a.b/c", false],
])("evaluates %s", (_, statements, resource, verdict) => {
  const policy = statements.map((statement) => statementSchema.parse(statement));
  expect(allows(policy, { action: "s3:GetObject", resource, context: { key: ["x1", "y"] } })).toBe(verdict);
});

it("knows that a secret's ARN is longer than its name", () => {
  const statement = { Effect: "Allow", Action: "secretsmanager:*", Resource: ["arn:exact", "arn:suffixed-??????"] };
  const readable = new RegExp(readableSecrets([statementSchema.parse(statement)], "arn:"));
  expect(["exact", "suffixed", "suffixed-more"].filter((name) => readable.test(name))).toEqual(["suffixed"]);
});
