import { hash } from "node:crypto";
import { assert, describe, expect, it } from "vitest";
import { sha256 } from "../../shared/model/digest.ts";
import { ASCII, base64, DIGITS, drawFrom, LOWER, secret, upgrade, workload } from "../support/generated-values.ts";
import { configMap } from "../support/manifests.ts";

const deployed = drawFrom("deployed");
const file = (text) => [configMap("app", { file: text })];
const uuid = (draw) => [8, 4, 4, 4, 12].map((length, index) => draw(index, length, "0123456789abcdef")).join("-");
const bytes = (draw) => Buffer.from(draw("bytes", 64, "0123456789abcdef"), "hex").toString("base64");
const section = (name, host, password) => `[${name}]\nhost = ${host}\npassword = ${password}\n`;
const env = (entries) => Object.entries(entries).map(([name, value]) => ({ name, value }));

/** Each chart is a function of a render's draws `r` and of `next`, which is false for the deployed version. */
const KEPT = {
  "in Secret data": (r, next) => [secret("db", { password: r("a"), user: next ? "new" : "old" })],
  "when it moves from data to stringData": (r, next) => [
    next ? { ...secret("db", {}), stringData: { password: r("a") } } : secret("db", { password: r("a") }),
  ],
  "in a URL whose user and host changed": (r, next) =>
    file(next ? `postgres://shop:${r("a")}@db.example:5433/x` : `postgres://app:${r("a")}@localhost:5432/x`),
  "in a file whose sections moved and changed": (r, next) =>
    file(
      next
        ? section("cache", "c2", r("b")) + section("db", "d2", r("a"))
        : section("db", "d1", r("a")) + section("cache", "c1", r("b")),
    ),
  "in a file whose syntax changed": (r, next) => file(next ? `password: "${r("a")}"` : `password=${r("a")}`),
  "in a list of arguments that shifted": (r, next) => [
    workload("web", { args: [...(next ? ["--log", "debug"] : []), "--password", r("a"), "--token", r("b")] }),
  ],
  "in variables that changed order": (r, next) => [
    workload("web", { env: env(next ? { B: r("b"), C: "c", A: r("a") } : { A: r("a"), B: r("b") }) }),
  ],
  "in a new object": (r, next) => [secret("db", { password: r("a") }), ...(next ? file(`x${r("a")}y`) : [])],
  "under two layers of base64, beside a changed user": (r, next) => [
    secret("pull", { config: JSON.stringify({ auth: base64(`${next ? "robert" : "bob"}:${r("a")}`) }) }),
  ],
  "joined to another one": (r, next) => [
    secret("db", { user: r("a", 8), password: r("b"), ...(next && { both: `${r("a", 8)}${r("b")}` }) }),
  ],
  "behind a prefix that changed": (r, next) => [secret("db", { bare: r("a"), tagged: `${next ? 2 : 1}${r("a")}` })],
  "with digests and spellings that are new": (r, next) => [
    secret("db", { password: r("a") }),
    ...(next ? file([sha256(r("a")), hash("sha1", r("a")), r("a").toLowerCase(), r("a").slice(0, 8)].join("\n")) : []),
  ],
  "with a digest that takes in a changed user": (r, next) => [
    secret("db", { user: next ? "new" : "old", password: r("a"), sum: sha256(`${next ? "new" : "old"}:${r("a")}`) }),
  ],
  "with a digest of a text that changed": (r, next) => [
    secret("db", { url: `redis://:${r("a")}@${next}`, sum: sha256(`redis://:${r("a")}@${next}`) }),
  ],
  "with a new digest of a generated salt and itself": (r, next) => [
    secret("db", { salt: r("b"), password: r("a"), ...(next && { sum: sha256(r("b") + r("a")) }) }),
  ],
  "that is a digest of something hidden": (r) => [secret("db", { token: sha256(r("a")) })],
  "that is a UUID": (r, next) => file(`id: ${uuid(r)}\nnext: ${next}`),
  "that is binary": (r, next) => [{ ...secret("db", {}), data: { key: bytes(r) } }, ...(next ? file(bytes(r)) : [])],
  "with punctuation, also where it is escaped": (r, next) => [
    secret("db", { password: r("a", 24, ASCII) }),
    ...(next ? file(`password: ${JSON.stringify(r("a", 24, ASCII))}`) : []),
  ],
  "that is a number": (r) => [{ ...configMap("app"), spec: { port: Number(`3${r("a", 4, DIGITS)}`) } }],
  "in a selector and the pods' labels": (r) => {
    const labels = { id: r("a", 8, LOWER) };
    return [
      { ...workload("web", {}), spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } } },
    ];
  },
};

describe("a generated value stays", () => {
  it.each(Object.entries(KEPT))("%s", async (_, chart) => {
    const { manifests, warnings, inputs } = await upgrade(chart(deployed, false), (r) => chart(r, true));
    expect(manifests).toEqual(chart(deployed, true));
    expect(warnings).toEqual([]);
    expect(inputs.after).toEqual(inputs.before);
  });
});

/** As above; `fresh` names the draws that are new after the upgrade. */
const RENEWED = [
  {
    name: "a longer password, everywhere, but not its neighbour",
    chart: (r, next) => [
      secret("db", { a: r("a", next ? 32 : 16), b: r("b") }),
      ...file(`u:${r("a", next ? 32 : 16)}@h`),
    ],
    warning: /^Secret default\/db: data.a was generated anew because no value of its shape/,
  },
  {
    name: "a password that must now be in lower case",
    chart: (r, next) => [secret("db", { a: next ? r("a", 20, LOWER) : r("a", 20) })],
    warning: /no value of its shape/,
  },
  {
    name: "one password where there were two",
    chart: (r, next) => [secret("db", { a: r("a"), b: r(next ? "a" : "b") })],
    warning: /its places held different values/,
  },
  {
    name: "a longer password with its digest of unknown make",
    chart: (r, next) => [secret("db", { a: r("a", next ? 20 : 10), sum: sha256(`pepper${r("a", next ? 20 : 10)}`) })],
    warning: /with all that belongs to it/,
  },
  {
    name: "a password of which the release had only the digest",
    chart: (r, next) => [secret("db", { sum: sha256(r("a")), ...(next && { a: r("a") }) })],
    warning: /computed from a value that the deployed release lacks/,
  },
  {
    name: "a password that is also a key",
    chart: (r) => [secret("db", { a: r("a") }), configMap("users", { [r("a")]: "admin" })],
    warning: /no fixed order or keys/,
  },
  {
    name: "the password of a new section between two others",
    chart: (r, next) =>
      file(section("db", next, r("b")) + (next ? section("queue", "q", r("a")) : "") + section("cache", "c", r("c"))),
    warning: /no value of its shape/,
  },
  {
    name: "a value that runs on from a changed prefix, in its only place",
    chart: (r, next) => file(`key: ${next ? "v2" : "v1"}${r("a")}`),
    warning: /no value of its shape/,
  },
  { name: "a new key", chart: (r, next) => [secret("db", { b: r("b"), ...(next && { a: r("a") }) })] },
  {
    name: "a rollme annotation",
    chart: (r) => [secret("db", { b: r("b") }), workload("web", { annotations: { rollme: r("a", 5) } })],
  },
  {
    name: "a rollme annotation that is a digest",
    chart: (r) => [secret("db", { b: r("b") }), workload("web", { annotations: { rollme: sha256(r("a")) } })],
  },
  {
    name: "a checksum of nothing but chance",
    chart: (r) => [workload("web", { annotations: { "checksum/force": sha256(r("a")) } })],
  },
  {
    name: "a variable that forces a restart",
    chart: (r) => [workload("web", { env: env({ FORCE_RESTART: r("a"), CONTROLLER_ID: r("b") }) })],
  },
  {
    name: "a Job's name, but not the password in the Job",
    chart: (r) => [{ ...workload(`migrate-${r("a", 5, LOWER)}`, { env: env({ PASSWORD: r("b") }) }), kind: "Job" }],
  },
];

describe("as in Helm, an upgrade brings", () => {
  it.each(RENEWED)("$name", async ({ chart, warning }) => {
    const { manifests, warnings } = await upgrade(chart(deployed, false), (r) => chart(r, true));
    expect(manifests).toEqual(chart((name, ...shape) => (name === "a" ? drawFrom(0) : deployed)(name, ...shape), true));
    expect(warnings).toEqual(warning ? [expect.stringMatching(warning)] : []);
    for (const draw of [deployed, drawFrom(0)]) expect(warnings.join()).not.toContain(draw("a", 6));
  });

  it.each([
    (second) => `2030-01-02T03:04:0${second}Z`,
    (second) => `2030-01-02 03:04:0${second}.${second}2345 +0000 UTC m=+0.0${second}1`,
    (second) => `2030010203040${second}`,
    (second) => `189355344${second}`,
  ])("the time, beside a kept password (%#)", async (time) => {
    const chart = ({ second, r }) => file(`at ${time(second)} with ${r("a")}`);
    const draws = (render) => ({ second: render + 1, r: drawFrom(render) });
    const { manifests } = await upgrade(chart({ second: 0, r: deployed }), chart, { draws });
    expect(manifests).toEqual(chart({ second: 1, r: deployed }));
  });

  it("a list that comes in random order", async () => {
    const orders = ["red,tan,sky", "tan,sky,red"];
    const { manifests } = await upgrade(file("red,tan,ash"), file, { draws: (render) => orders[render % 2] });
    expect(manifests).toEqual(file(orders[0]));
  });
});

describe("accidents", () => {
  const chart = ([a, b]) => [secret("db", { a, b, note: `a is ${a}, 7 is lucky` })];
  it.each([
    { name: "two values are equal in the upgrade's render", renders: ["77", "12", "34"] },
    { name: "two values are equal in two renders", renders: ["77", "11", "34"] },
    { name: "a value is equal in two renders", renders: ["71", "72", "34"] },
    { name: "a value is as deployed", renders: ["51", "72", "34"] },
  ])("keeps each digit when $name", async ({ renders }) => {
    const { manifests } = await upgrade(chart("58"), chart, { draws: (render) => renders[render % 3] });
    expect(manifests).toEqual(chart("58"));
  });

  it.each([
    ["Xq3vT9mK2pLw", "Xq8nB4cZ7hRw"],
    ["aB3dE6gH9jK2", "zY3dE1wV8tS5"],
    ["CscAFK67aa9F", "Cdk2d9Em5nH9", "ChKcne326dfJ", "CKh2FD4d6Fbj"],
    ["#q3-T9m!2pL$", "#z8-B4c?7hR$"],
    ["scAFK67aa9FC", "dk2d9Em5nH9C", "hKcne326dfJC", "Kh2FD4d6FbjC"],
  ])("keeps a value whole when the renders give %s and %s", async (...renders) => {
    const draws = (render) => renders[render] ?? drawFrom(render)("a", 12);
    const url = (password) => file(`redis://:${password}@host`);
    expect((await upgrade(url("Pm5sD0fG4uNe"), url, { draws })).manifests).toEqual(url("Pm5sD0fG4uNe"));
  });
});

it("escapes a kept value in quotes, though no render needed an escape", async () => {
  const chart = (password) => [secret("db", { password, json: JSON.stringify({ url: `db://${password}` }) })];
  const draws = (render) => ["k#Y1i]c[x9", "b-Uc%vW2)q"][render % 2];
  expect((await upgrade(chart('Z\\kOA"*5!m'), chart, { draws })).manifests).toEqual(chart('Z\\kOA"*5!m'));
});

it("keeps the spelling of a deployed text", async () => {
  const chart = (password) => file(JSON.stringify({ password }).replaceAll("<", "\\u003c"));
  const draws = (render) => ["k#Y1i]c[x9", "b-Uc%vW2)q"][render % 2];
  expect((await upgrade(chart("Z<kOA-*5!m"), chart, { draws })).manifests).toEqual(chart("Z<kOA-*5!m"));
});

it("keeps two digits that swap places between renders", async () => {
  const chart = ([a, b]) => [secret("db", { a, b, both: `${a} and ${b}` })];
  const draws = (render) => ["17", "71", "34"][render % 3];
  expect((await upgrade(chart("58"), chart, { draws })).manifests).toEqual(chart("58"));
});

it("fails when a further render fails, rather than lose a value", async () => {
  const draws = (render) => (render === 0 ? drawFrom(0) : () => assert.fail("helm failed"));
  await expect(upgrade(file(deployed("a")), (r) => file(r("a")), { draws })).rejects.toThrow("helm failed");
});

describe("the user's values", () => {
  it("win over a generated value, with no further render", async () => {
    const chart = (password) => [secret("db", { password, url: `redis://:${password}@host` })];
    const result = await upgrade(chart(deployed("a")), () => chart("sixteen-letters!"), {
      userStrings: ["sixteen-letters!"],
    });
    expect(result).toMatchObject({ manifests: chart("sixteen-letters!"), warnings: [], renders: 0 });
  });

  it("win in one place while another value is kept, with one further render", async () => {
    const chart = (r, a) => [secret("db", { a, b: r("b") })];
    const result = await upgrade(chart(deployed, deployed("a")), (r) => chart(r, "mine"), { userStrings: ["mine"] });
    expect(result).toMatchObject({ manifests: chart(deployed, "mine"), warnings: [], renders: 1 });
  });
});
