import { readdirSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { join } from "node:path";

const folder = join(import.meta.dirname, "scenarios");
const known = readdirSync(folder).map((file) => file.replace(/\.ts$/, ""));
const names = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = names.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no scenario "${unknown}", only ${known.join(", ")}`);
  process.exit(2);
}
process.env.AWS_EC2_METADATA_DISABLED = "true";

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
const lines = [`${machine}, Node ${process.version}, load ${loadavg()[0].toFixed(1)} at the start`, ""];
lines.push("| Work | Fairlead | Peer | Target | Result |", "| --- | --- | --- | --- | --- |");
for (const name of names) {
  console.error(`Measuring ${name}`);
  const { measure } = await import(join(folder, `${name}.ts`));
  for (const { work, measured, peer = "", target, met } of await measure()) {
    // A target that is set against Flux says nothing about another peer.
    const result = met === undefined ? "not judged" : met ? "met" : "MISSED";
    lines.push(`| ${work} | ${measured} | ${peer} | ${target} | ${result} |`);
    console.error(lines.at(-1));
  }
}
console.log(lines.join("\n"));
