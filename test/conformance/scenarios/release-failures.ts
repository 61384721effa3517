import { configMap } from "../../support/manifests.ts";
import { job, namespaced, podSpec, withMetadata } from "../objects.ts";
import { BRIEF, hook, releasing, server, task, text, web } from "../releases.ts";

const refused = configMap("refused", { "no key": "" });
const briefly = (upgrade = {}) => ({ upgrade: { timeout: BRIEF, ...upgrade } });
const test = (image, name = "check") =>
  hook(namespaced("v1", "Pod", name, { spec: podSpec({ image }, { restartPolicy: "Never" }) }), "test", {
    "helm.sh/hook-delete-policy": "hook-succeeded,hook-failed",
  });

export const batch = "releases";
export const batches = { shared: ["release-bad-template"] };

/** What follows a failed hook, apply, wait or test. */
export const scenarios = {
  async *"release-unready"(s) {
    const charts = await releasing(s);
    const first = charts.of(text("1"));
    charts.render({ app: { chart: first } });
    yield "install";
    charts.deploy(briefly(), text("2"), text("2", "added"), server("broken"));
    yield "break";
    charts.render({ app: { chart: first } });
    yield "revert";
  },

  async *"release-unready-install"(s) {
    const charts = await releasing(s);
    charts.deploy({ timeout: BRIEF }, text("{{ .Release.IsInstall }}"), server("broken"));
    yield "install";
    charts.deploy({}, text("{{ .Release.IsInstall }}"));
    yield "mend";
  },

  async *"release-rollback"(s) {
    const charts = await releasing(s);
    const spec = briefly({ remediation: { remediateLastFailure: true } });
    charts.deploy(spec, text("1"), hook(text("1", "rolled-back"), "post-rollback"));
    yield "install";
    charts.deploy(spec, text("2"), text("2", "added"), server("broken"));
    yield "break";
    charts.deploy({}, text("3"));
    yield "mend";
  },

  async *"release-retries"(s) {
    const charts = await releasing(s);
    const spec = { maxHistory: 3, upgrade: { remediation: { retries: 2 } } };
    const first = charts.of(text("1"));
    charts.render({ app: { ...spec, chart: first } });
    yield "install";
    charts.deploy(spec, text("2"), refused);
    yield "break";
    charts.render({ app: { ...spec, chart: first } });
    yield "revert";
  },

  async *"release-install-retries"(s) {
    const charts = await releasing(s);
    const failing = (remediation) => ({
      chart: charts.of(text("{{ .Release.Revision }}", "{{ .Release.Name }}"), refused),
      install: { remediation },
    });
    charts.render({ kept: failing({ retries: 1 }), removed: failing({ retries: 1, remediateLastFailure: true }) });
    yield "install";
  },

  async *"release-uninstall-strategy"(s) {
    const charts = await releasing(s);
    const spec = { upgrade: { remediation: { retries: 1, strategy: "uninstall" } } };
    charts.deploy(spec, text("1"));
    yield "install";
    charts.deploy(spec, text("2"), task("pre-upgrade", "broken"));
    yield "break";
  },

  async *"release-uninstall-last"(s) {
    const charts = await releasing(s);
    const spec = { upgrade: { remediation: { remediateLastFailure: true, strategy: "uninstall" } } };
    charts.deploy(spec, text("1"));
    yield "install";
    charts.deploy(spec, text("2"), task("pre-upgrade", "broken"));
    yield "break";
  },

  async *"release-cleanup-on-fail"(s) {
    const charts = await releasing(s);
    const spec = briefly({ cleanupOnFail: true });
    charts.deploy(spec, text("1"));
    yield "install";
    charts.deploy(spec, text("2"), text("2", "added"), server("broken"));
    yield "unready";
    charts.deploy({ upgrade: { cleanupOnFail: true } }, text("3"), text("3", "added"), task("post-upgrade", "broken"));
    yield "failed-hook";
  },

  async *"release-half-applied"(s) {
    const charts = await releasing(s);
    charts.deploy({}, text("1"));
    yield "install";
    charts.deploy({}, text("2"), text("2", "added"), task("post-upgrade", "broken"));
    yield "break";
    charts.deploy({}, text("3"));
    yield "mend";
  },

  async *"release-install-hook-fails"(s) {
    const charts = await releasing(s);
    const objects = [text("1"), hook(text("1", "prepared"), "post-install")];
    charts.deploy({}, ...objects, task("pre-install", "broken"));
    yield "install";
    charts.deploy({}, ...objects, task("pre-install"));
    yield "mend";
  },

  async *"release-bad-template"(s) {
    const charts = await releasing(s);
    const spec = { upgrade: { remediation: { retries: 1 } } };
    charts.deploy(spec, text("1"));
    yield "install";
    charts.deploy(spec, text("2"), '{{ fail "no" }}');
    yield "break";
    charts.deploy(spec, text("3"), namespaced("absent.example.com/v1", "Widget", "unknown"));
    yield "unknown-kind";
  },

  async *"release-tests"(s) {
    const charts = await releasing(s);
    const spec = { test: { enable: true }, upgrade: { remediation: { remediateLastFailure: true } } };
    charts.deploy(spec, text("1"), test("check:1"));
    yield "pass";
    charts.deploy(spec, text("2"), test("broken"));
    yield "fail";
    charts.deploy({ ...spec, test: { enable: true, ignoreFailures: true } }, text("3"), test("broken"));
    yield "ignore";
    const filters = [{ name: "flaky", exclude: true }];
    charts.deploy({ ...spec, test: { enable: true, filters } }, text("4"), test("check:1"), test("broken", "flaky"));
    yield "filter";
  },

  async *"release-tests-later"(s) {
    const charts = await releasing(s);
    const passing = { chart: charts.of(hook(text("1", "tested"), "test")) };
    const failing = { chart: charts.of(test("broken")) };
    const render = (spec) =>
      charts.render({
        [`passing-${"long-".repeat(10)}name`]: { ...passing, ...spec },
        failing: { ...failing, ...spec },
      });
    render({});
    yield "install";
    render({ test: { enable: true } });
    yield "enable";
    render({});
    yield "disable";
  },

  async *"release-waits"(s) {
    const charts = await releasing(s);
    const slow = (name) => job(name, "task:1", {}, { annotations: { "sandbox.fairlead.dev/run-seconds": "3600" } });
    const of = (object, install) => ({ chart: charts.of(object), install });
    charts.render({
      "no-wait": of(server("broken"), { disableWait: true }),
      "no-jobs": of(slow("slow"), { disableWaitForJobs: true }),
      "short-lived-hook": of(hook(job("brief", "task:1", { ttlSecondsAfterFinished: 0 }), "pre-install"), {}),
      paused: of(web("broken", { paused: true }), {}),
      "short-lived": of(job("gone", "task:1", { ttlSecondsAfterFinished: 0 }), {}),
    });
    yield "install";
  },

  async *"release-breaks-later"(s) {
    const charts = await releasing(s);
    const chart = charts.of(server("web:1", "web"));
    const after = (v) => ({ chart: charts.of(text(v)), dependsOn: [{ name: "app" }] });
    charts.render({ app: { chart, upgrade: { remediation: { retries: 1 } } }, dependent: after("1") });
    yield "install";
    await s.patch(withMetadata(server("broken"), { name: "web" }), [
      { op: "replace", path: "/spec/containers/0/image", value: "broken" },
    ]);
    await s.until("the Pod crashes", async () => JSON.stringify(await s.get(server("", "web"))).includes("CrashLoop"));
    yield "crash";
  },
};
