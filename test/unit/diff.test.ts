import { expect, it } from "vitest";
import { compareObjects, compareSides } from "../../infra/diff/compare.ts";
import { fieldLines } from "../../infra/diff/field-diff.ts";
import { formatMarkdown } from "../../infra/diff/markdown.ts";
import { secretTextsIn, sideOf } from "../../infra/diff/side.ts";
import { withPlaceholders } from "../../shared/render/sops/objects.ts";
import { configMap, kustomization } from "../support/manifests.ts";

const shown = (lines) => lines.map(({ mark, text }) => mark + text);
const secret = (stringData, rest = {}) => ({
  ...configMap("db", {}, { namespace: "flux-system" }),
  kind: "Secret",
  stringData,
  ...rest,
});
const unit = (name, objects, error = null) => ({
  kind: "Kustomization",
  namespace: "flux-system",
  name,
  objects,
  error,
  warnings: [],
});
const side = (spec, ...units) => sideOf(new Map(), [kustomization("root", spec)], units, () => undefined);

it.each([
  [
    [{ name: "a", v: 1 }],
    [{ name: "b" }, { name: "a", v: 2 }],
    [" k:", "+  - name: b", "   - name: a", "-    v: 1", "+    v: 2"],
  ],
  [
    [{ v: 1 }, { v: 2 }],
    [{ v: 1 }, { v: 3 }],
    [" k:", "   - # item 2", "-    v: 2", "+    v: 3"],
  ],
  ["a\nb\n", "a\nc\n", [" k: |", "   a", "-  b", "+  c"]],
  [1, "1", ["-k: 1", '+k: "1"']],
])("shows how %j becomes %j", (before, after, want) => {
  expect(shown(fieldLines({ k: before, same: 1 }, { k: after, same: 1 }))).toEqual(want);
});

const [child, map] = [kustomization("child"), configMap("map")];
it.each([
  ["a removed unit takes its objects", {}, unit("root", []), ["delete map", "delete child"]],
  ["an orphaned unit runs on", { prune: false }, unit("root", []), ["orphan child"]],
  ["a moved object survives", {}, unit("root", [map]), ["delete child", "move map"]],
  ["an error deletes nothing", {}, unit("root", [], "broken"), []],
])("%s", (_name, spec, after, want) => {
  const units = compareSides(side(spec, unit("root", [child]), unit("child", [map])), side(spec, after), []);
  expect(units.flatMap(({ changes }) => changes.map(({ action, name }) => `${action} ${name}`))).toEqual(want);
});

it("masks a Secret's value where it was substituted, and still shows the change", () => {
  const spec = { postBuild: { substituteFrom: [{ kind: "Secret", name: "db" }] } };
  const [before, after] = ["old-password", "new-password"].map((password) =>
    side(spec, unit("root", [secret({ password }), configMap("map", { url: `db://${password}` })])),
  );
  const units = compareSides(before, after, [before, after].flatMap(secretTextsIn));
  expect(units[0].changes.map(({ name }) => name)).toEqual(["db", "map"]);
  expect(JSON.stringify(units)).not.toContain("-password");
});

it("masks the value that a rotated secret replaces", () => {
  const [before, after] = ["rotated-away", "current-one"].map((password) =>
    side({}, unit("root", [configMap("map", { plain: password.slice(0, 3), url: `db://${password}` })])),
  );
  expect(shown(compareSides(before, after, ["current-one"])[0].changes[0].lines)).toEqual([
    " data:",
    "-  plain: rot",
    "+  plain: cur",
    "-  url: ***",
    "+  url: db://***",
  ]);
});

it("tells which encrypted value changed", () => {
  const [before, after] = ["1", "2"].map(
    (b) =>
      withPlaceholders({ manifest: secret({ a: "ENC[0]", b: `ENC[${b}]` }, { sops: { mac: b } }), text: "" }, true)
        .manifest,
  );
  expect(shown(compareObjects(before, after).lines)).toEqual([" data:", '-  b: "***"', '+  b: "*** (changed)"']);
});

it("fits a large change into a comment, in a fence that its text cannot close", () => {
  const change = compareObjects(undefined, configMap("map", { text: "```\n".repeat(50_000) }));
  const groups = [{ clusters: ["a"], labels: {}, units: [{ ...unit("root", []), changes: [change], errors: [] }] }];
  const text = formatMarkdown({ base: null, fleet: [], groups, unchanged: [], errors: [], warnings: [] });
  expect(text.length).toBeLessThan(65_536);
  expect(text).toMatch(/shortened.*\n````diff\n/s);
});
