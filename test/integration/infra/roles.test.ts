import { tmpdir } from "node:os";
import { GetCommand, UpdateCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it, onTestFinished, vi } from "vitest";
import { redrive } from "../../../shared/scheduling/dead-letters.ts";
import { wake } from "../../../shared/scheduling/wake.ts";
import { deadLetters } from "../../../shared/store/records/dead-letters.ts";
import { planRef } from "../../../shared/store/records/fleet.ts";
import { createDocumentClient } from "../../../shared/store/table/table.ts";
import { sourcePorts } from "../../../shared/wiring/source-ports.ts";
import { asFunction } from "../../support/roles.ts";
import { useStores } from "../../support/stores.ts";

const local = useStores();

it("refuses a call to the table, a queue, the bucket or a secret that the function's role does not allow", async () => {
  vi.stubEnv("FAIRLEAD_SECRETS_FOLDER", tmpdir());
  onTestFinished(() => void vi.unstubAllEnvs());
  const denied = await asFunction(local.stores, "webhook", async () => {
    const ports = sourcePorts("test");
    const refusal = "the role of webhook does not allow";
    await wake(ports, "mirror/a");
    await expect(ports.keys.wake("plan", 1)).rejects.toThrow(refusal);
    await expect(ports.keys.handOver({ key: "mirror/a", token: "t" })).rejects.toThrow(refusal);
    await expect(ports.records.overwrite(planRef, {})).rejects.toThrow(refusal);
    await expect(ports.records.partition("fleet")).rejects.toThrow(refusal);
    await expect(ports.queues.send([{ key: "plan" }])).rejects.toThrow(refusal);
    await expect(ports.bucket.put("snapshots/a", Buffer.from("a"))).rejects.toThrow(refusal);
    await expect(ports.secrets.get("kubeconfigs/a")).rejects.toThrow("role does not allow");
  });
  expect(denied.join(" ")).toBe(
    "dynamodb:GetItem dynamodb:UpdateItem dynamodb:PutItem dynamodb:Query sqs:SendMessage s3:PutObject",
  );
  expect(await local.ports.bucket.get("snapshots/a")).toBeUndefined();
  expect(await local.ports.keys.get("plan")).toBeUndefined();
});

it("lets fetch store a snapshot in parts, and redrive postpone a key", async () => {
  const { keys, records } = local.ports;
  const claim = { key: "cluster/dead", token: "t" };
  const { wakes: handled } = await keys.wake(claim.key, 1);
  await keys.acquire(claim, "m", 1, 2);
  await keys.release(claim, { dueAt: 3, handled, failure: { reason: "down", messageId: "m" } });
  const store = () => sourcePorts("test").bucket.put("snapshots/large", Buffer.alloc(9 * 2 ** 20));
  const postpone = () => redrive(sourcePorts("test"), JSON.stringify({ key: claim.key, id: "m" }));
  expect(await asFunction(local.stores, "fetch", store)).toEqual([]);
  expect(await asFunction(local.stores, "redrive", postpone)).toEqual([]);
  expect((await records.read(deadLetters.ref(claim.key))).value).toMatchObject({ reason: "down", deaths: 1 });
});

it.each([
  ["webhook", "mirror/a"],
  ["schedule", "cluster/a"],
  ["fetch", "cluster/a"],
  ["redrive", "cluster/a"],
])("lets %s neither read a record of %s nor raise its format", async (name, pk) => {
  const item = { TableName: process.env.FAIRLEAD_TABLE, Key: { pk, sk: "record" } };
  const set = (attribute, more) =>
    new UpdateCommand({
      ...item,
      UpdateExpression: "SET #it = :it",
      ExpressionAttributeNames: { "#it": attribute },
      ExpressionAttributeValues: { ":it": 9 },
      ...more,
    });
  await asFunction(local.stores, name, async () => {
    const client = createDocumentClient();
    await client.send(set("dueAt"));
    for (const command of [
      new GetCommand(item),
      new GetCommand({ ...item, ProjectionExpression: "#it", ExpressionAttributeNames: { "#it": "data" } }),
      set("dueAt", { ReturnValues: "ALL_NEW" }),
      set("dueAt", { ReturnValuesOnConditionCheckFailure: "ALL_OLD" }),
      set("format"),
    ]) {
      await expect(client.send(command)).rejects.toThrow(`the role of ${name} does not allow`);
    }
  });
});
