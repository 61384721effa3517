import { expect, it } from "vitest";
import { goAny, goList, goString, goStruct } from "../../../shared/formats/go-json.ts";
import { stringifyGoYaml } from "../../../shared/formats/yaml/go-writer.ts";

const words = (count) => Array(count).fill("word").join(" ");

// Each text is what go.yaml.in/yaml/v2 writes.
it.each([
  ["keys by their bytes", { b: 1, 10: 2, 9: 3, B: 4 }, '"10": 2\n"9": 3\nB: 4\nb: 1\n'],
  ["lists", { a: [[1, 2], { b: [], c: {} }, null] }, "a:\n- - 1\n  - 2\n- b: []\n  c: {}\n- null\n"],
  [
    "texts that read as other types",
    { a: ["", "on", "1:30", "2001-2-28"] },
    'a:\n- ""\n- "on"\n- "1:30"\n- "2001-2-28"\n',
  ],
  ["a day that does not exist", { a: "2001-02-30" }, "a: 2001-02-30\n"],
  ["indicators", { a: ["*", "b: 'c'", "-d"] }, "a:\n- '*'\n- 'b: ''c'''\n- -d\n"],
  ["escapes", { a: "\té😀" }, 'a: "\\té\\U0001F600"\n'],
  ["lines", { a: "b\nc", d: " e\n", f: "g\n\n" }, "a: |-\n  b\n  c\nd: |2\n   e\nf: |+\n  g\n\n"],
  ["a line that ends in a space", { a: "b \nc" }, 'a: "b \\nc"\n'],
  ["a long line", { a: words(18) }, `a: ${words(16)}\n  word word\n`],
  ["a long key", { ["k".repeat(129)]: 1 }, `? ${"k".repeat(129)}\n: 1\n`],
  ["numbers", { a: [1e6, 1234567.5, 0.00001, 1e21] }, "a:\n- 1000000\n- 1.2345675e+06\n- 1e-05\n- 1e+21\n"],
])("writes %s as Go's YAML does", (_, value, text) => {
  expect(stringifyGoYaml(value)).toBe(text);
});

it("writes JSON as Go does", () => {
  expect(goAny({ 9: "<&>", 10: 2n ** 60n })).toBe('{"10":1152921504606847000,"9":"\\u003c\\u0026\\u003e"}');
  const type = goStruct(["z", goString], "empty?", "pointer*", "absent*", ["list", goList(goAny)]);
  expect(type({ empty: [], pointer: {}, unknown: 1 })).toBe('{"z":"","pointer":{},"list":null}');
});
