import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { expect, it } from "vitest";
import { installTools } from "../../infra/tools/install.ts";
import { chartFiles, under } from "../support/charts.ts";
import { yaml } from "../support/manifests.ts";
import { fleetOf, helmRelease, inGit, releasesIn } from "../support/releases.ts";
import { run, useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const releases = releasesIn(world);

/** A certificate like Helm's, and its key, that is near expiry from `nearAt` on. Helm's own last for a day at least. */
async function ageingCertificate(nearAt) {
  const stamp = (hours) => new Date(nearAt + hours * 3_600_000).toISOString().replace(/[-:T]|\.\d+/g, "");
  const { stdout } = await run(join(await installTools("test"), "openssl"), [
    ..."req -x509 -newkey ed25519 -noenc -keyout - -subj /CN=web -config /dev/null".split(" "),
    ...["-addext", "extendedKeyUsage=serverAuth,clientAuth", "-not_before", stamp(-16), "-not_after", stamp(8)],
  ]);
  return stdout.slice(stdout.indexOf("-----BEGIN CERTIFICATE"));
}

it("renews a certificate near expiry by one upgrade, and keeps the password through that and a rename", async () => {
  const chart = chartFiles("ageing", undefined, {
    "old.crt": await ageingCertificate(Date.now() + 20_000),
    "templates/all.yaml": `{{- $ca := genCA "ca" 1 }}
{{- $cert := (genSignedCert "web" nil nil 1 $ca).Cert }}
{{- if or .Release.IsInstall .Values.stuck }}{{ $cert = .Files.Get "old.crt" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Values.name | default .Release.Name }}}
stringData: {password: "{{ randAlphaNum 16 }}", tls.crt: {{ quote $cert }}, ca.crt: {{ quote $ca.Cert }}}
{{- if and .Release.IsUpgrade .Values.broken }}
type: example.com/immutable
{{- end }}`,
  });
  const release = (name, values, spec, metadata) =>
    helmRelease(name, { chart: inGit("ageing"), values, ...spec }, metadata);
  const root = (values) => ({
    "root/all.yaml": yaml(
      release("renewed", values),
      release("stuck", { stuck: true }),
      release("broken", { broken: true }, { upgrade: { remediation: { remediateLastFailure: true } } }),
      release("manual", {}, {}, { annotations: { "fairlead.dev/keep-generated": "false" } }),
    ),
  });
  const pipeline = await world.pipeline({ ...fleetOf("a"), ...under("ageing", chart), ...root({}) });
  await expect.poll(() => releases.secret("renewed")).toBeDefined();
  const { password } = await releases.secret("renewed");

  await expect.poll(() => releases.history("renewed")).toEqual(["superseded", "deployed"]);
  const renewed = await releases.secret("renewed");
  const [certificate, ca] = ["tls.crt", "ca.crt"].map((key) => new X509Certificate(atob(renewed[key])));
  expect([renewed.password, certificate.verify(ca.publicKey)]).toEqual([password, true]);
  const warned = {
    state: "Ready",
    warnings: expect.arrayContaining([expect.stringMatching(/expires on .* not renewed/)]),
  };
  await pipeline.unitIs("a", "stuck", warned);
  await pipeline.unitIs("a", "broken", { state: "Failed", message: expect.stringContaining("rolled back") });
  // No renewal is due for this one, so its warning comes with its next check.
  await pipeline.sync();
  await pipeline.unitIs("a", "manual", warned);

  await pipeline.push(root({ name: "renamed" }));
  await expect.poll(() => releases.secret("renamed")).toEqual(renewed);
  const revisions = ["renewed", "stuck", "broken", "manual"].map(async (name) => (await releases.history(name)).length);
  expect(await Promise.all(revisions)).toEqual([3, 2, 3, 1]);
});
