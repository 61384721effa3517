import { randomBytes } from "node:crypto";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CreateMultipartUploadCommand, S3Client, UploadPartCommand } from "@aws-sdk/client-s3";
import { afterAll, expect, it } from "vitest";
import { readStack } from "../../../infra/aws/stack.ts";
import { startStores } from "../../../infra/local/stores.ts";
import { s3Bucket } from "../../../shared/store/bucket/bucket.ts";
import { asAccount, enterEnvironment } from "../../support/stage.ts";

const data = await mkdtemp(join(tmpdir(), "fairlead-test-"));
afterAll(() => rm(data, { recursive: true }));

async function start() {
  const stores = await startStores(readStack("test"), data);
  enterEnvironment(asAccount(stores));
  return { bucket: s3Bucket("bucket"), contents: s3Bucket("bucket"), [Symbol.asyncDispose]: stores.stop };
}

it("keeps whole objects across a restart, and nothing of an upload that was cut short", async () => {
  const large = randomBytes(9 * 2 ** 20);
  {
    await using first = await start();
    await first.bucket.put("snapshots/a/large", large);
    await first.bucket.put("builds/a", Buffer.from("1"));
    await first.bucket.put("builds/a", Buffer.from("2"));
    const [client, object] = [new S3Client(), { Bucket: "bucket", Key: "snapshots/a/half" }];
    const { UploadId } = await client.send(new CreateMultipartUploadCommand(object));
    await client.send(new UploadPartCommand({ ...object, UploadId, PartNumber: 1, Body: Buffer.from("half") }));
    expect(await readdir(join(data, "bucket", "uploads"))).toHaveLength(1);
  }
  await using second = await start();
  expect((await second.bucket.get("snapshots/a/large")).equals(large)).toBe(true);
  expect(String(await second.bucket.get("builds/a"))).toBe("2");
  expect(await second.bucket.get("snapshots/a/half")).toBeUndefined();
  expect(await readdir(join(data, "bucket", "uploads"))).toEqual([]);
});

it("gives a name to one writer, lists by age, deletes, and goes on after its folder is removed", async () => {
  await using stores = await start();
  const { bucket, contents } = stores;
  await rm(join(data, "bucket"), { recursive: true });
  const name = "builds/a <b> & c%";
  const won = await Promise.all(["1", "2", "3"].map((text) => bucket.putIfAbsent(name, Buffer.from(text))));
  expect(won.filter(Boolean)).toHaveLength(1);
  expect(String(await bucket.get(name))).toBe(String(won.indexOf(true) + 1));

  await bucket.put("snapshots/empty", Buffer.of());
  expect(await bucket.get("snapshots/empty")).toHaveLength(0);
  expect(await contents.olderThan("builds/", Date.now() + 60_000)).toEqual([name]);
  expect(await contents.olderThan("builds/", Date.now() - 600_000)).toEqual([]);
  await contents.delete(name);
  expect(await bucket.get(name)).toBeUndefined();
  expect(await contents.olderThan("builds/", Date.now() + 60_000)).toEqual([]);
});
