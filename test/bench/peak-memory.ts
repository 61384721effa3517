import { readFileSync } from "node:fs";

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    // The process has ended.
    return "";
  }
}

const childrenOf = (pid) => read(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
const bytesIn = (status, field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1] ?? 0) * 1024;

/** A child that has yet to start its own program shows its parent's name and memory. */
function bytesOf(worker) {
  const own = read(worker, "status");
  const tools = childrenOf(worker).map((child) => read(child, "status"));
  const all = [own, ...tools.filter((status) => /^Name:\s+(kustomize|helm)/.test(status))];
  return Math.max(
    bytesIn(own, "VmHWM"),
    all.reduce((sum, status) => sum + bytesIn(status, "VmRSS"), 0),
  );
}

/** Runs `work`, and answers with its result the most memory that any one worker of the runtime held, tools included. */
export async function withPeakMemory(runtimePid, work) {
  let bytes = 0;
  const sample = () => {
    bytes = Math.max(bytes, ...childrenOf(runtimePid).map(bytesOf));
  };
  const timer = setInterval(sample, 50);
  try {
    const result = await work();
    sample();
    return { result, bytes };
  } finally {
    clearInterval(timer);
  }
}
