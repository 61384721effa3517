import { HANDSHAKE_MS, LATENCY_MS, MB_OF_ONE_VCPU, TOKEN_CHECK_MS } from "./prices.ts";

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const awsCallsOf = ({ calls }) => calls.filter(({ service }) => service !== "cluster" && service !== "git");

/** The allowances along the longest chain of calls of which each began after the one before it was answered. */
export function networkMsOf(calls) {
  const firstToCluster = calls.find(({ service }) => service === "cluster");
  const chains = [];
  for (const call of calls) {
    const before = chains.filter(({ endedAt }) => endedAt <= call.startedAt).map(({ ms }) => ms);
    const extraMs = (call.connected ? HANDSHAKE_MS : 0) + (call === firstToCluster ? TOKEN_CHECK_MS : 0);
    chains.push({ endedAt: call.endedAt, ms: Math.max(0, ...before) + LATENCY_MS[call.service] + extraMs });
  }
  return Math.max(0, ...chains.map(({ ms }) => ms));
}

/** What Lambda would bill, in three parts. A function has a share of one vCPU, so no CPU time overlaps. */
export function durationOf({ cpuMs, wallMs, calls, init }, memorySize) {
  const share = Math.min(1, memorySize / MB_OF_ONE_VCPU);
  return {
    cpuMs: (cpuMs + (init?.cpuMs ?? 0)) / share,
    waitingMs: Math.max(0, wallMs - cpuMs),
    networkMs: networkMsOf(calls),
  };
}

function bytesOf(item = {}) {
  return sum(Object.entries(item).map(([name, { S, N }]) => name.length + Buffer.byteLength(S ?? N)));
}

/** No item shrinks by a whole kilobyte in the benchmarks, so a write is sized by the new item. */
function tableUnitsOf({ action, input, output, status }) {
  if (action === "GetItem" || action === "Query") {
    const units = Math.ceil(sum((output.Items ?? [output.Item]).map(bytesOf)) / 4096) || 1;
    return ["DynamoDB read units", input.ConsistentRead ? units : units / 2];
  }
  if (!["PutItem", "UpdateItem", "DeleteItem"].includes(action)) throw new Error(`${action} has no price`);
  // A new due time removes one entry from the index and adds another.
  const indexUnits = status === 200 && /\bdueAt = /.test(input.UpdateExpression ?? "") ? 2 : 0;
  return ["DynamoDB write units", (Math.ceil(bytesOf(input.Item ?? output.Attributes) / 1024) || 1) + indexUnits];
}

/** As pairs of a name in the price list and a quantity. */
export function unitsOf(call) {
  switch (call.service) {
    case "dynamodb":
      return tableUnitsOf(call);
    case "s3":
      return [call.action === "GET" && !call.path.includes("list-type=") ? "S3 gets" : "S3 puts and lists", 1];
    case "sqs":
      return ["SQS requests", 1];
    case "secretsmanager":
      return ["Secrets Manager calls", 1];
    case "eks":
      return ["EKS calls", 1];
    default:
      throw new Error(`${call.service} has no price`);
  }
}

/** All that one invocation is billed for. */
export function usageOf(invocation, { memorySize, architecture }) {
  const seconds = Math.ceil(sum(Object.values(durationOf(invocation, memorySize)))) / 1000;
  return [
    ["Lambda requests", 1],
    [`Lambda GB-seconds, ${architecture}`, (seconds * memorySize) / 1024],
    // Its message is received and deleted.
    ["SQS requests", invocation.key === undefined ? 0 : 2],
    ["HTTP API requests", invocation.name === "webhook" ? 1 : 0],
    ["CloudWatch GB of logs", Buffer.byteLength(invocation.log) / 2 ** 30],
    ...awsCallsOf(invocation).map(unitsOf),
  ];
}
