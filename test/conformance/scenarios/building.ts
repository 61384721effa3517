import { configMap, namespace } from "../../support/manifests.ts";
import { ageKey, encrypt, SECRET_FIELDS } from "../../support/sops.ts";
import { marked, role, roleBinding, secret, widget, widgetKind, withMetadata, workload } from "../objects.ts";

const from = (kind, name, optional) => ({ kind, name, optional });

/** A ConfigMap as text, since substitution sees the quotes that kustomize leaves. */
const textMap = (s, name, lines) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, namespace: ${s.name}}\ndata:\n${lines.map((line) => `  ${line}\n`).join("")}`;

/** Gives the scenario's unit an age key, and answers it. */
async function decrypting(s, spec = {}) {
  const key = await ageKey();
  s.ignore("Secret sops", "data");
  await s.create(secret("sops", { stringData: { "age.agekey": key.identity } }));
  s.unit({ decryption: { provider: "sops", secretRef: { name: "sops" } }, ...spec });
  return key;
}

export const batches = { pruning: ["substitute-into-child", "target-namespace"] };

/** What the controller does around kustomize, which `flux build` cannot show. */
export const scenarios = {
  async *"substitute-from"(s) {
    const substituteFrom = [from("ConfigMap", "vars"), from("Secret", "vars"), from("ConfigMap", "late", true)];
    s.unit({ postBuild: { substitute: { c: "inline" }, substituteFrom } });
    await s.create(configMap("vars", { a: "from-map", b: "from-map", c: "from-map", lines: "one\ntwo\n" }));
    s.render(configMap("out", { a: "${a}", b: "${b}", c: "${c}", d: "${d:=default}", lines: "${lines}" }));
    yield "deploy";
    await s.create(secret("vars", { stringData: { b: "from-secret" } }));
    yield "add-secret";
    await s.create(configMap("late", { d: "late" }));
    await s.patch(configMap("vars"), { data: { a: "changed" } });
    yield "change";
    await s.delete(configMap("vars"));
    yield "delete";
  },

  async *"substitute-unset"(s) {
    const children = {
      "no-variables": { postBuild: {} },
      "absent-optional": { postBuild: { substituteFrom: [from("ConfigMap", "absent", true)] } },
      always: { postBuild: { substituteStrategy: "Always" } },
      other: { postBuild: { substitute: { other: "x" } } },
    };
    const write = (value) => {
      for (const name of Object.keys(children)) s.renderIn(name, configMap(name, { value }));
    };
    s.render(...Object.entries(children).map(([name, spec]) => s.kustomization(name, spec)));
    write("${name:=default} $$ $${escaped} $plain");
    yield "deploy";
    write("a${name}");
    yield "unset";
  },

  async *"substitute-operators"(s) {
    const values = [
      "${v^^}",
      "${v^}",
      "${v:1:3}",
      "${v: -2}",
      "${v#he}",
      "${v%%l*}",
      "${v/l/L}",
      "${v//l/L}",
      "${#v}",
      "${e:-d}",
      "${e:=d}",
      "${e=d}",
      "${e}",
      "${u:-${v}}",
      "${v:+x}",
    ];
    s.unit({ postBuild: { substitute: { v: "hello", e: "" } } });
    s.render(
      configMap("out", Object.fromEntries(values.map((value, index) => [`k${index}`, `[${value}]`]))),
      marked(configMap("exempt", { a: "${v} $$" }), "substitute", "disabled"),
    );
    yield "deploy";
    s.render(configMap("out", { a: "[${unset^^}]" }));
    yield "unset";
  },

  async *"substitute-types"(s) {
    s.unit({ postBuild: { substitute: { count: "2", flag: "true", quote: '"', nothing: "" } } });
    const web = workload("Deployment", "web", {}, { replicas: "${count}" });
    s.render(web);
    s.write({ "map.yaml": textMap(s, "out", ["flag: ${quote}${flag}${quote}", "nothing: ${nothing}"]) });
    yield "deploy";
    s.write({ "map.yaml": textMap(s, "out", ['flag: "${flag}"']) });
    yield "boolean";
  },

  async *"substitute-number-in-label"(s) {
    s.unit({ postBuild: { substitute: { count: "2" } } });
    s.render(withMetadata(widget(s, "a"), { labels: { count: "${count}", other: "x" } }), widgetKind(s));
    yield "deploy";
  },

  async *"substitute-invalid-name"(s) {
    await s.create(configMap("vars", { a: "1", "not-a.name": "2" }));
    s.unit({ postBuild: { substituteFrom: [from("ConfigMap", "vars")] } });
    s.render(configMap("out", { a: "x${a}" }));
    yield "deploy";
  },

  async *"substitute-into-child"(s) {
    const child = s.kustomization("child", { postBuild: { substitute: { inner: "${outer}", own: "$${kept}" } } });
    s.unit({ postBuild: { substitute: { outer: "one" } } });
    s.render(child);
    s.renderIn("child", configMap("out-${inner}", { own: "${own}" }));
    yield "deploy";
    s.unit({ postBuild: { substitute: { outer: "two" } } });
    yield "change";
  },

  async *"merged-images"(s) {
    const containers = ["a", "b", "c"].map((name) => ({ name, image: `${name}:0` }));
    const digest = `sha256:${"0".repeat(64)}`;
    const images = [
      { name: "a", newTag: "file" },
      { name: "b", newName: "file/b", digest },
      { name: "c", newName: "file/c", newTag: "file" },
    ];
    s.render(workload("Deployment", "web", {}, { replicas: 0 }, { containers }));
    s.write({ "kustomization.yaml": JSON.stringify({ resources: ["objects.yaml"], images }) });
    s.unit({
      images: [
        { name: "a", newName: "unit/a" },
        { name: "b", newTag: "unit" },
        { name: "c", digest },
      ],
    });
    yield "deploy";
  },

  async *"patches-and-components"(s) {
    const component = { apiVersion: "kustomize.config.k8s.io/v1alpha1", kind: "Component", resources: ["added.yaml"] };
    const patches = [
      { target: { kind: "ConfigMap", name: "a" }, patch: '[{"op":"add","path":"/data/patched","value":"yes"}]' },
      { patch: s.yaml({ ...configMap("b"), $patch: "delete" }) },
      { target: { kind: "Absent" }, patch: '[{"op":"remove","path":"/spec"}]' },
    ];
    s.render(configMap("a", { v: "1" }), configMap("b"));
    s.unit({
      patches,
      components: [`..${s.folder("extra")}`],
      ignoreMissingComponents: true,
      buildMetadata: ["originAnnotations"],
    });
    yield "deploy";
    s.write({
      [`${s.folder("extra")}/kustomization.yaml`]: JSON.stringify(component),
      [`${s.folder("extra")}/added.yaml`]: s.yaml(configMap("added")),
    });
    yield "add";
  },

  async *"target-namespace"(s) {
    const binding = withMetadata(roleBinding("app", "app", "default"), { namespace: undefined });
    binding.subjects[0].namespace = "elsewhere";
    s.render(namespace("renamed"), configMap("a", {}, { namespace: "elsewhere" }), role("app", []), binding);
    s.unit({ targetNamespace: s.named("one") });
    yield "deploy";
    s.unit({ targetNamespace: s.named("two") });
    yield "move";
  },

  async *"generated-kustomization"(s) {
    const list = { apiVersion: "v1", kind: "List", items: [configMap("listed", {}, { namespace: s.name })] };
    s.write({
      "a.yml": s.yaml(configMap("yml")),
      "b.json": JSON.stringify(configMap("json", {}, { namespace: s.name })),
      "c.YAML": s.yaml(configMap("upper")),
      "comment.yaml": "# nothing\n---\n",
      "list.yaml": s.yaml(list),
      ".hidden/d.yaml": s.yaml(configMap("hidden")),
      ".github/e.yaml": s.yaml(configMap("github")),
      "nested/kustomization.yml": "resources: [f.yaml]\nnamePrefix: nested-\n",
      "nested/f.yaml": s.yaml(configMap("named")),
      "nested/g.yaml": s.yaml(configMap("unnamed")),
    });
    yield "deploy";
    s.write({ "values.yaml": "replicas: 2\n" });
    yield "stray-file";
  },

  async *"empty-kustomization"(s) {
    const forms = { bare: "", "no-resources": "kind: Kustomization\n", "empty-list": "resources: []\n" };
    s.render(...Object.keys(forms).map((name) => s.kustomization(name)));
    for (const [name, text] of Object.entries(forms)) s.write({ [`${s.folder(name)}/kustomization.yaml`]: text });
    yield "deploy";
  },

  async *"local-config"(s) {
    const local = (name, value) => configMap(name, {}, { annotations: { "config.kubernetes.io/local-config": value } });
    s.render(local("local", "true"), local("not-local", "false"));
    yield "deploy";
  },

  async *"sops-secret"(s) {
    const key = await decrypting(s, { postBuild: { substitute: { host: "db" } } });
    const write = async (stringData) =>
      s.write({
        "secret.yaml": await encrypt(key, "secret.yaml", s.yaml(secret("db", { stringData })), SECRET_FIELDS),
      });
    await write({ password: "first-password", url: "pg://${host}", port: "5432" });
    yield "deploy";
    await write({ password: "second-password" });
    yield "change";
    s.unit({});
    yield "forget-key";
  },

  async *"sops-generator"(s) {
    const key = await decrypting(s);
    const secretGenerator = [{ name: "files", envs: ["a.env"], files: ["b.ini", "c.json"] }];
    s.write({
      "kustomization.yaml": JSON.stringify({
        namespace: s.name,
        secretGenerator,
        generatorOptions: { disableNameSuffixHash: true },
      }),
      "a.env": await encrypt(key, "a.env", "USER=application\nPASSWORD=with=sign\n"),
      "b.ini": await encrypt(key, "b.ini", "[db]\npassword = ini-password\n"),
      "c.json": await encrypt(key, "c.json", '{"token": "json-token", "size": 2}'),
    });
    yield "deploy";
  },
};
