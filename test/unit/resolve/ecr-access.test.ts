import { expect, it } from "vitest";
import { ecrRegionOf } from "../../../shared/api/ecr.ts";
import { settingsSchema } from "../../../shared/api/settings.ts";
import { KINDS } from "../../../shared/kinds/registry.ts";
import { remoteSourceOf } from "../../../shared/pass/sources/remote-sources.ts";
import { SourceNotes } from "../../../shared/pass/sources/source-notes.ts";
import { mirrorOf, rewriteRemote, selectFrom, withAwsRole } from "../../../shared/resolve/sources/source-spec.ts";
import { mirrorIdOf } from "../../../shared/store/values/mirror.ts";
import { ociRepository } from "../../support/releases.ts";
import { within } from "../../support/tenants.ts";

const ECR = "oci://111122223333.dkr.ecr.eu-west-1.amazonaws.com";
const settings = settingsSchema.parse({
  ecrAccess: [
    { namespaces: ["web"], url: `${ECR}/web/` },
    { namespaces: ["*"], url: `${ECR}/shared` },
  ],
  urlRewrites: [
    { from: `${ECR}/web/copied`, to: "oci://registry.test/copied" },
    { from: `${ECR}/web/moved`, to: `${ECR}/db` },
  ],
});

async function mirror(namespace, url, fields = {}, kind = "OCIRepository") {
  const apiVersion = "source.toolkit.fluxcd.io/v1";
  const spec = { url, provider: "aws", ...fields };
  const source = KINDS.decode({ apiVersion, kind, metadata: { namespace, name: "app" }, spec });
  const remote = rewriteRemote(selectFrom(source, { chart: "app" }).remote, settings.urlRewrites);
  return withAwsRole(await mirrorOf({ find: async ({ name }) => ({ name }) }, source, remote), source, settings);
}

it.each([
  [`${ECR}/app`, "eu-west-1"],
  ["oci://111122223333.dkr.ecr-fips.us-gov-west-1.amazonaws.com", "us-gov-west-1"],
  ["oci://111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn/app", "cn-north-1"],
  ["oci://111122223333.dkr-ecr.eu-west-1.on.aws/app", "eu-west-1"],
  [`${ECR}.example.test/app`, undefined],
  [`${ECR}@example.test/app`, undefined],
  [`${ECR}/web/../db`, undefined],
  ["oci://example.test/111122223333.dkr.ecr.eu-west-1.amazonaws.com", undefined],
])("the ECR region of %s is %s", (url, region) => {
  expect(ecrRegionOf(url)).toBe(region);
});

it.each([
  ["flux-system", `${ECR}/db`],
  ["web", `${ECR}/web`],
  ["web", `${ECR}/web/app`],
  ["db", `${ECR}/shared/app`],
])("lends the role to %s for %s", async (namespace, url) => {
  expect((await mirror(namespace, url)).awsRole).toBe(true);
  expect((await mirror(namespace, url, { type: "oci" }, "HelmRepository")).awsRole).toBe(true);
});

it.each([
  ["db", `${ECR}/web/app`],
  ["web", `${ECR}/webshop`],
  ["web", `${ECR}/web/moved`],
])("refuses the role to %s for %s", async (namespace, url) => {
  await expect(mirror(namespace, url)).rejects.toThrow("grant it under ecrAccess");
});

it("gives a grant for some charts no say over the registry that holds them", async () => {
  await expect(mirror("web", ECR, { type: "oci" }, "HelmRepository")).rejects.toThrow("grant it under ecrAccess");
});

it.each([
  ["another host", "oci://public.ecr.aws/team/app", {}],
  ["a host that a rewrite chose", `${ECR}/web/copied`, {}],
  ["a source with a secret", `${ECR}/db`, { secretRef: { name: "own" } }],
  ["a source with no provider", `${ECR}/web`, { provider: "generic" }],
])("keeps the role from %s", async (_, url, fields) => {
  expect((await mirror("web", url, fields)).awsRole).toBeUndefined();
});

it("judges a URL that holds secret text as any other, and does not quote it", async () => {
  const around = {
    ports: { secrets: { get: async () => "0".repeat(64) } },
    subscriber: { locate: async (want) => want },
    assignment: { settings },
    notes: new SourceNotes(),
  };
  const locate = async (namespace) => {
    const source = KINDS.decode(within(namespace, ociRepository("app", `${ECR}/web`, { provider: "aws" })));
    return (await remoteSourceOf(around, { id: "app", source }, { secrets: ["111122223333"] })).locate({});
  };
  expect((await locate("web")).mirror).toMatchObject({ url: expect.stringMatching(/^sealed:/), awsRole: true });
  await expect(locate("db")).rejects.toThrow(/may not read sealed:\/\/\w+ with/);
});

it("keeps what the role fetched apart, and its login off plain HTTP", async () => {
  const [lent, plain] = await Promise.all(
    ["aws", "generic"].map((provider) => mirror("web", `${ECR}/web`, { provider })),
  );
  expect(mirrorIdOf(lent)).not.toBe(mirrorIdOf(plain));
  await expect(mirror("flux-system", `${ECR}/web`, { insecure: true })).rejects.toThrow("remove insecure");
});
