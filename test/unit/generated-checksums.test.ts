import { describe, expect, it } from "vitest";
import { sha256 } from "../../shared/model/digest.ts";
import { drawFrom, secret, upgrade, workload } from "../support/generated-values.ts";
import { configMap } from "../support/manifests.ts";

const deployed = drawFrom("deployed");

describe("a checksum over generated content", () => {
  function chart(r, { user = "a", other = "a", settings = "a", image = "web:1" }, key) {
    const objects = [secret("db", { user, password: r("a") }), secret("other", { other, password: r("b") })];
    const [db, unrelated] = objects.map((object) => sha256(JSON.stringify(object)));
    return [
      workload("web", { annotations: { [key]: db }, secrets: ["db"], configMaps: ["settings"], image }),
      workload("worker", { annotations: { [key]: unrelated }, secrets: ["other"] }),
      configMap("settings", { settings }),
      ...objects,
    ];
  }

  it.each([
    { name: "stays when only the image changes", change: { image: "web:2" }, rolls: [false, false] },
    { name: "changes with its Secret", change: { user: "b" }, rolls: [true, false] },
    { name: "stays when another pod's Secret changes", change: { other: "b" }, rolls: [false, true] },
    { name: "stays when it is of a Secret and a ConfigMap changes", change: { settings: "b" }, rolls: [false, false] },
    { name: "changes, with a warning, in doubt", key: "checksum/all", change: { settings: "b" }, rolls: [true, false] },
  ])("$name", async ({ change, rolls, key }) => {
    const name = key ?? "checksum/secret";
    const previous = chart(deployed, {}, name);
    const { manifests, warnings } = await upgrade(previous, (r) => chart(r, change, name));
    const checksums = (objects) => objects.slice(0, 2).map(({ spec }) => spec.template.metadata.annotations[name]);
    expect(checksums(manifests).map((sum, index) => sum !== checksums(previous)[index])).toEqual(rolls);
    expect(warnings).toHaveLength(key ? 1 : 0);
  });
});

describe("what else a checksum covers", () => {
  const from = (template, object) => {
    const annotations = { "postrenderer.helm.sh/postrender-filename": template };
    return { ...object, metadata: { ...object.metadata, annotations } };
  };

  function chart(r, { version = "1", settings = "a" }, { covers, template = "secret.yaml", fixedChecksum }) {
    const db = secret("db", { password: r("a") });
    const annotations = {
      [fixedChecksum ? "checksum/all" : "checksum/secret"]: sha256(
        covers(db) + (template === "both.yaml" ? settings : ""),
      ),
      ...(fixedChecksum && { "checksum/settings": sha256(settings) }),
    };
    return [
      from("web.yaml", workload("web", { annotations, secrets: ["db"], configMaps: ["settings"] })),
      from(template, { ...db, metadata: { ...db.metadata, labels: { version } } }),
      from("both.yaml", configMap("settings", { settings })),
    ];
  }

  const whole = (db) => JSON.stringify(db);
  it.each([
    { name: "a template's labels", covers: whole, change: { version: "2" }, stays: false },
    { name: "no labels, if it is of JSON data", covers: (db) => JSON.stringify(db.data), change: { version: "2" } },
    {
      name: "no labels, if it is of YAML data",
      covers: (db) => `password: ${db.data.password}`,
      change: { version: "2" },
    },
    { name: "all of its template", covers: whole, template: "both.yaml", change: { settings: "b" }, stays: false },
    { name: "nothing that has its own checksum", covers: whole, fixedChecksum: true, change: { settings: "b" } },
  ])("$name", async ({ change, stays = true, ...shape }) => {
    const previous = chart(deployed, {}, shape);
    const { manifests } = await upgrade(previous, (r) => chart(r, change, shape));
    const checksumOf = ([web]) => Object.values(web.spec.template.metadata.annotations)[0];
    expect(checksumOf(manifests) === checksumOf(previous)).toBe(stays);
  });
});
