import { createServer } from "node:https";
import { join } from "node:path";
import { CreateClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { CreateSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { secretsManagerEditor } from "../../../infra/aws/secret-editor.ts";
import { installTools } from "../../../infra/tools/install.ts";
import { connect } from "../../../shared/cluster/connection/connect.ts";
import { openEks } from "../../../shared/cluster/connection/eks.ts";
import { InputError, UnreachableError } from "../../../shared/diagnostics/errors.ts";
import { credentialsFor } from "../../../shared/sources/mirror/check-remote.ts";
import { findStored } from "../../../shared/sources/remote/credentials.ts";
import { ABSENCE_MS, secretsManagerSecrets } from "../../../shared/store/secrets/secrets.ts";
import { listenOnLoopback } from "../../../shared/system/listen.ts";
import { createLoopbackCertificate } from "../../servers/certificate.ts";
import { startMoto } from "../../servers/moto.ts";
import { fairleadWith } from "../../support/command.ts";
import { serve } from "../../support/remotes.ts";
import { enterEnvironment, loopbackEnvironment } from "../../support/stage.ts";
import { run } from "../../support/world.ts";

const signal = AbortSignal.timeout(600_000);
let moto;

beforeAll(async () => {
  moto = await startMoto();
  enterEnvironment(loopbackEnvironment(moto.url));
});
afterEach(() => vi.useRealTimers().unstubAllEnvs());
afterAll(() => moto?.stop());

describe("Secrets Manager", () => {
  const clock = { at: 0, now: () => clock.at };

  it("serves what `fairlead secret set` stored, and its successor a few minutes later", async () => {
    const secrets = secretsManagerSecrets("fairlead/prod/", clock);
    const set = (stage, input, ...args) => fairleadWith({ input }, "secret", "set", ...args, "--stage", stage);
    expect(await secrets.get("sources/web/absent")).toBeUndefined();
    await Promise.all([set("prod", "first", "webhook"), set("prod-2", "password: x", "sources/web/git")]);
    expect(await secrets.get("webhook")).toBe("first");
    await set("prod", "second\n", "webhook", "--keep-current");
    expect(await secrets.get("webhook")).toBe("first");
    clock.at += 180_000;
    expect(await secrets.get("webhook")).toBe("second\nfirst");
    const { stdout } = await fairleadWith({}, "secret", "list", "--stage", "prod", "-o", "json");
    expect(JSON.parse(stdout)).toEqual({ secrets: [{ name: "webhook", changedAt: expect.any(String) }] });
  });

  it("finds a new secret within moments, although it has just seen that there was none", async () => {
    const secrets = secretsManagerSecrets("other/", clock);
    expect(await secrets.get("new")).toBeUndefined();
    await new SecretsManagerClient().send(new CreateSecretCommand({ Name: "other/new", SecretString: "text" }));
    clock.at += ABSENCE_MS;
    expect(await secrets.get("new")).toBe("text");
  });

  it("reads a binary secret as text", async () => {
    const binary = new CreateSecretCommand({ Name: "other/binary", SecretBinary: Buffer.from("text") });
    await new SecretsManagerClient().send(binary);
    expect(await secretsManagerSecrets("other/", clock).get("binary")).toBe("text");
  });

  it("reads a deleted secret as absent, and restores it when it is set, but a generated key with its old value", async () => {
    const editor = secretsManagerEditor("deleted/");
    for (const name of ["webhook", "sealing-key"]) {
      await editor.set(name, "old");
      await editor.delete(name);
      expect(await editor.get(name)).toBeUndefined();
    }
    await editor.set("webhook", "new");
    await expect(editor.set("sealing-key", "new")).rejects.toThrow("restored with its old value");
    expect([await editor.get("webhook"), await editor.get("sealing-key")]).toEqual(["new", "old"]);
  });

  it("finds the secrets of a hundred clusters without asking after each one's own", async () => {
    const editor = secretsManagerEditor("fleet/");
    for (const name of ["sources/web/git", "sources/c7/web/git"]) await editor.set(name, "text");
    const secrets = secretsManagerSecrets("fleet/", clock);
    const calls = vi.spyOn(SecretsManagerClient.prototype, "send");
    onTestFinished(() => calls.mockRestore());
    const found = [];
    for (let at = 0; at < 100; at++) found.push(await findStored(secrets, `c${at}`, { namespace: "web", name: "git" }));
    expect(found).toEqual(Array(100).fill("sources/web/git").with(7, "sources/c7/web/git"));
    expect(calls).toHaveBeenCalledTimes(3);

    for (const name of ["sources/c1/web/git", "sources/c1/web/only"]) await editor.set(name, "text");
    expect(await findStored(secrets, "c1", { namespace: "web", name: "only" })).toBe("sources/c1/web/only");
    clock.at += 180_000;
    expect(await findStored(secrets, "c1", { namespace: "web", name: "git" })).toBe("sources/c1/web/git");
  });
});

it("logs in to ECR with the function's role, and nowhere else", async () => {
  const login = (url) => credentialsFor({}, { kind: "oci", url, awsRole: true }, signal);
  expect(await login("oci://123456789012.dkr.ecr.eu-west-1.amazonaws.com/app")).toEqual({
    username: "AWS",
    password: "123456789012-auth-token",
  });
  await expect(login("oci://127.0.0.1/app")).rejects.toThrow("not in a private ECR registry");
});

describe("EKS", () => {
  const region = "eu-west-1";
  const roleArn = "arn:aws:iam::111122223333:role/fairlead-access";
  const urlOf = (token) => new URL(Buffer.from(token.replace(/^(Bearer )?k8s-aws-v1\./, ""), "base64url").toString());

  /** Answers every request to one AWS service in moto's place. */
  async function standIn(service, status, body) {
    const url = await serve((_, response) => response.writeHead(status).end(body));
    vi.stubEnv(`AWS_ENDPOINT_URL_${service}`, url);
  }

  it("finds a cluster of another account only through the role", async () => {
    const session = await new STSClient().send(new AssumeRoleCommand({ RoleArn: roleArn, RoleSessionName: "owner" }));
    const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey } = session.Credentials;
    const owner = new EKSClient({ region, credentials: { accessKeyId, secretAccessKey } });
    const { cluster } = await owner.send(new CreateClusterCommand({ name: "prod", roleArn, resourcesVpcConfig: {} }));
    expect(await openEks({ name: "prod", region, roleArn }, signal)).toMatchObject({
      server: cluster.endpoint,
      caData: cluster.certificateAuthority.data,
    });
    await expect(openEks({ name: "prod", region }, signal)).rejects.toThrow("set roleArn if it is in another account");
  });

  it("signs a token as botocore, and so the AWS CLI, does", async () => {
    vi.stubEnv("AWS_SESSION_TOKEN", "a+b/c=");
    await standIn("EKS", 200, '{"cluster":{"endpoint":"https://127.0.0.1","certificateAuthority":{"data":"AA"}}}');
    const token = await (await openEks({ name: "prod", region }, signal)).token();
    expect(token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
    const script = `
import sys, datetime, botocore.auth as auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
auth.get_current_datetime = lambda: datetime.datetime.strptime(sys.argv[1], "%Y%m%dT%H%M%SZ")
url = "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15"
request = AWSRequest("GET", url, {"x-k8s-aws-id": "prod"})
auth.SigV4QueryAuth(Credentials("local", "local", "a+b/c="), "sts", "eu-west-1", 60).add_auth(request)
print(request.url)`;
    const python = join(await installTools("moto"), "python");
    const { stdout } = await run(python, ["-c", script, urlOf(token).searchParams.get("X-Amz-Date")]);
    const partsOf = ({ origin, pathname, searchParams }) => [origin, pathname, Object.fromEntries(searchParams)];
    expect(partsOf(urlOf(token))).toEqual(partsOf(new URL(stdout.trim())));
  });

  it("renews the token, and the role's session, on one connection", async () => {
    const certificate = await createLoopbackCertificate();
    const server = createServer(certificate, ({ url, headers }, response) =>
      response.writeHead(url === "/denied" ? 401 : 200).end(JSON.stringify(headers.authorization)),
    );
    onTestFinished(() => server.close().closeAllConnections());
    const endpoint = `https://127.0.0.1:${await listenOnLoopback(server)}`;
    const cluster = { endpoint, certificateAuthority: { data: btoa(certificate.cert) } };
    await standIn("EKS", 200, JSON.stringify({ cluster }));
    const api = await connect({}, { eks: { name: "prod", region, roleArn } }, signal);
    const signedAfter = async (minutes) => {
      vi.setSystemTime(Date.now() + minutes * 60_000);
      const { searchParams } = urlOf(await api.request({ method: "GET", path: "/" }));
      return { date: searchParams.get("X-Amz-Date"), session: searchParams.get("X-Amz-Security-Token") };
    };
    const [first, soon, late] = [await signedAfter(0), await signedAfter(2), await signedAfter(55)];
    expect(new Set([first.date, soon.date, late.date]).size).toBe(3);
    expect([soon.session === first.session, late.session === first.session]).toEqual([true, false]);
    await expect(api.request({ method: "GET", path: "/denied" })).rejects.toThrow(`an access entry for ${roleArn}`);
  });

  const denied = "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>";
  it.each([
    ["STS", 403, denied, InputError, "trusts the role of Fairlead's apply function"],
    ["EKS", 403, '{"code":"AccessDeniedException"}', InputError, "allow eks:DescribeCluster"],
    ["EKS", 200, '{"cluster":{"status":"CREATING"}}', UnreachableError, "has no endpoint yet: it is CREATING"],
  ])("explains an answer of %s with %i", async (service, status, body, type, advice) => {
    await standIn(service, status, body);
    const cluster = { name: "prod", region, roleArn: `${roleArn}-${service}` };
    const error = await openEks(cluster, signal).catch((caught) => caught);
    expect(error).toBeInstanceOf(type);
    expect(error.message).toContain(advice);
  });
});
