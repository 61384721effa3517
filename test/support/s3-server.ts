import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { buildApp } from "fauxqs";
import { onTestFinished } from "vitest";

/** An S3 with the bucket `files`, which stops when the test ends. It checks no signature, and notes each. */
export async function startS3() {
  const app = buildApp({ logger: false });
  const authorizations = [];
  app.server.on("request", ({ method, headers }) => method === "GET" && authorizations.push(headers.authorization));
  const endpoint = await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => {
    app.server.closeAllConnections();
    return app.close();
  });
  const credentials = { accessKeyId: "writer", secretAccessKey: "writer" };
  const client = new S3Client({ region: "us-east-1", endpoint, credentials });
  await client.send(new CreateBucketCommand({ Bucket: "files" }));
  const put = (Key, Body) => client.send(new PutObjectCommand({ Bucket: "files", Key, Body }));
  return { url: `${endpoint}/files`, host: new URL(endpoint).host, authorizations, put };
}
