import { describe, expect, it } from "vitest";
import { matchesLabels, parseSelector } from "../../../shared/api/label-selector.ts";
import { chooseFleetVersion, chooseUnitVersion } from "../../../shared/operate/rollback.ts";
import { chooseUnit } from "../../../shared/operate/scope.ts";
import { HISTORY_LENGTH, resultsOf, withDeployment } from "../../../shared/store/records/history.ts";

const revisionOf = (name) => `main@sha1:${name.repeat(40)}`;
const deployment = (name, state = "Ready", fields = {}) => ({
  revision: revisionOf(name),
  state,
  target: name,
  digest: name,
  fleet: { artifact: { revision: revisionOf(name) } },
  version: { name },
  ...fields,
});
const historyOf = (...all) => all.reduce((history, one, at) => withDeployment(history, { at, ...one }), []);

describe("history", () => {
  it("is bounded, and keeps the last deployment that was Ready through any run of failures", () => {
    const history = historyOf(deployment("a"), ...[..."bcdefghijklmnop"].map((name) => deployment(name, "Failed")));
    expect(history).toHaveLength(HISTORY_LENGTH);
    expect([history[0].target, history.at(-1).number]).toEqual(["a", 16]);
  });

  it("gives up a spec that does not fit a record", () => {
    const large = (name, length) => deployment(name, "Ready", { version: "x".repeat(length) });
    expect(historyOf(large("a", 200_000), large("b", 200_000))).toMatchObject([{ number: 2 }]);
    expect(historyOf(large("a", 400_000))).toMatchObject([{ version: undefined }]);
  });

  it("keeps the first and the latest results of a unit that flaps, as one deployment", () => {
    const flaps = [..."bcdefg"].flatMap((name) =>
      ["Failed", "Ready"].map((to) => deployment(name, to, { digest: "a" })),
    );
    const [only, ...others] = historyOf(deployment("a"), ...flaps);
    expect([only, others]).toMatchObject([{ state: "Ready", revision: revisionOf("a") }, []]);
    expect(
      resultsOf(only)
        .map(({ state, revision }) => `${state} ${revision.at(-1)}`)
        .join(", "),
    ).toBe("Ready a, Failed b, Failed f, Ready f, Failed g, Ready g");
  });

  it("counts a failure once, however often it is tried", () => {
    const tries = ["Progressing", "Failed", "Progressing", "Failed", "Progressing", "Ready"];
    const [only] = historyOf(...tries.map((state) => deployment("a", state)));
    expect(resultsOf(only).map(({ state }) => state)).toEqual(["Failed", "Ready"]);
  });

  it("credits a success to the revision that had it", () => {
    const failing = (name) => deployment(name, "Failed", { digest: "unapplied" });
    expect(historyOf(failing("a"), failing("b"), deployment("b"))).toMatchObject([{ version: { name: "b" } }]);
  });
});

describe("rollback", () => {
  const history = historyOf(deployment("a"), deployment("b"), deployment("c", "Failed"), deployment("d"));

  it.each([
    [undefined, "b"],
    ["aaaaaaa", "a"],
    ["main@sha1:cccccccc", "c"],
  ])("reads --to %s as %s", (to, name) => {
    expect(chooseUnitVersion(history, to)).toEqual({ name });
    expect(chooseFleetVersion(history, to).artifact.revision).toBe(revisionOf(name));
  });

  it("does not hold it against a revision that a later one broke what a unit waits for", () => {
    const unchanged = (name, state) => deployment(name, state, { digest: "a" });
    const parent = historyOf(deployment("a"), unchanged("b", "Progressing"), unchanged("b", "Failed"));
    const child = historyOf(deployment("a"), deployment("b", "Failed"));
    expect(chooseFleetVersion([...parent, ...child], undefined).artifact.revision).toBe(revisionOf("a"));
    expect(historyOf(deployment("a"), unchanged("a", "Failed"))).toMatchObject([{ state: "Failed" }]);
  });

  it("passes over what a revert has deployed again", () => {
    const reverted = [
      deployment("a"),
      deployment("b"),
      deployment("c", "Failed"),
      deployment("d", "Ready", { digest: "b" }),
    ];
    expect(chooseUnitVersion(historyOf(...reverted), undefined)).toEqual({ name: "a" });
  });

  it("asks for a number where one chart version was deployed with different values", () => {
    const versions = historyOf(...[..."ab"].map((name) => deployment(name, "Ready", { revision: "1.0.0" })));
    expect(() => chooseUnitVersion(versions, "1.0.0")).toThrow("numbers 1, 2");
    expect(chooseUnitVersion(versions, "1")).toEqual({ name: "a" });
  });

  it("takes a version or a tag only whole", () => {
    const revisions = ["1.10.10", "1.10.100", "1.10.10-rc.1", `v1.20.30@sha1:${"e".repeat(40)}`];
    const versions = historyOf(...revisions.map((revision, at) => deployment("abce"[at], "Ready", { revision })));
    expect(chooseUnitVersion(versions, "1.10.10")).toEqual({ name: "a" });
    expect(chooseUnitVersion(versions, "v1.20.30")).toEqual({ name: "e" });
    expect(() => chooseUnitVersion(versions.slice(1), "1.10.10")).toThrow('no deployment "1.10.10"');
    expect(() => chooseUnitVersion(versions, "v1.20.3")).toThrow('no deployment "v1.20.3"');
  });

  it("refuses what is not kept", () => {
    expect(() => chooseUnitVersion(history, "aaa")).toThrow('no deployment "aaa"');
    expect(() => chooseUnitVersion(history.slice(0, 1), undefined)).toThrow("no earlier deployment");
    expect(() => chooseFleetVersion(history, "eeeeeee")).toThrow("--to takes main@sha1:aaaaaaaa");
  });
});

it("takes the shortest name that tells a unit from the others", () => {
  const ids = ["Kustomization/flux-system/web", "HelmRelease/shop/web", "HelmRelease/shop/cache"];
  expect(["cache", "shop/web", "kustomization/web"].map((text) => chooseUnit(text, ids, "a"))).toEqual(
    ids.toReversed(),
  );
  expect(() => chooseUnit("web", ids, "a")).toThrow("ambiguous");
  expect(() => chooseUnit("cahce", ids, "a")).toThrow("did you mean cache?");
});

it.each([
  ["env=prod", true],
  ["env==prod, tier", true],
  ["env!=prod", false],
  ["env in (staging, prod),!canary", true],
  ["tier notin (web)", false],
])("reads the selector %s", (text, matches) => {
  expect(matchesLabels(parseSelector(text), { env: "prod", tier: "web" })).toBe(matches);
});

it.each(["", "env in ()", "a=b=c"])("refuses the selector %j", (text) => {
  expect(() => parseSelector(text)).toThrow("is no label selector");
});
