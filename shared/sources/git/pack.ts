import { createHash } from "node:crypto";
import { inflateSync } from "node:zlib";
import { assertWithin, LIMITS } from "../../diagnostics/limits.ts";

const [COMMIT, BLOB, OFFSET_DELTA, REF_DELTA] = [1, 3, 6, 7];
const PACK_BAND = 1;
const HEADER_BYTES = 12;
const OID_BYTES = 20;
/** A commit and its root folder, and perhaps a tag. */
const NOT_FILES = 3;

/** The pack in an answer of `git-upload-pack`, where it comes in pieces among other packets. */
function packIn(answer: Buffer): Buffer {
  const pieces: Buffer[] = [];
  for (let at = 0; at < answer.length; ) {
    const length = Math.max(4, Number.parseInt(answer.toString("latin1", at, at + 4), 16) || 0);
    if (length > 4 && answer[at + 4] === PACK_BAND) pieces.push(answer.subarray(at + 5, at + length));
    at += length;
  }
  return Buffer.concat(pieces);
}

/** Seven bits a byte, the lowest first. The first byte may give fewer. */
function readNumber(bytes: Buffer, start: number, firstBits = 7): { value: number; end: number } {
  let value = (bytes[start] ?? 0) % 2 ** firstBits;
  let end = start + 1;
  for (let shift = firstBits; (bytes[end - 1] ?? 0) >= 0x80; shift += 7)
    value += ((bytes[end++] ?? 0) % 0x80) * 2 ** shift;
  return { value, end };
}

/** Undefined if the stream is damaged, or longer than its object's header says. */
function inflate(stream: Buffer, size: number): { content: Buffer; used: number } | undefined {
  try {
    const options = { info: true, maxOutputLength: size + 1, chunkSize: size + 64 };
    // Node's types do not know what `info` does to the result.
    const { buffer, engine } = inflateSync(stream, options) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    return { content: buffer, used: engine.bytesWritten };
  } catch {
    return undefined;
  }
}

interface PackedObject {
  readonly type: number;
  readonly content: Buffer;
  /** The id of the object that a delta is made from, if it names one. */
  readonly base: string;
}

/** The objects of a pack, up to the first that is damaged. @throws InputError once they are more than a source may hold. */
function* objectsIn(answer: Buffer): Generator<PackedObject> {
  const pack = packIn(answer);
  if (pack.length < HEADER_BYTES) return;
  const count = pack.readUInt32BE(8);
  assertWithin(LIMITS.sourceFiles, count - NOT_FILES, "the repository");
  let [at, bytes] = [HEADER_BYTES, 0];
  for (let index = 0; index < count; index++) {
    const type = ((pack[at] ?? 0) >> 4) & 7;
    const { value: size, end } = readNumber(pack, at, 4);
    assertWithin(LIMITS.sourceBytes, bytes + size, "the repository");
    const start = type === OFFSET_DELTA ? readNumber(pack, end).end : end + (type === REF_DELTA ? OID_BYTES : 0);
    const object = inflate(pack.subarray(start), size);
    if (object === undefined) return;
    if (type === BLOB) bytes += size;
    // A delta opens with the size of its base, and that of its result.
    if (type >= OFFSET_DELTA) bytes += readNumber(object.content, readNumber(object.content, 0).end).value;
    assertWithin(LIMITS.sourceBytes, bytes, "the repository");
    yield { type, content: object.content, base: type === REF_DELTA ? pack.toString("hex", end, start) : "" };
    at = start + object.used;
  }
}

/**
 * isomorphic-git unpacks every object before anything can be counted, so one file that compresses well could use up the
 * function's memory. This reads the sizes first. A damaged pack is left for isomorphic-git to refuse.
 * @throws InputError if the pack holds more than a source may.
 */
export function assertPackFits(answer: Buffer): void {
  objectsIn(answer).forEach(() => {});
}

/** Each instruction of a delta inserts the bytes that follow it, or copies a part of the base. */
function applyDelta(base: Buffer, delta: Buffer): Buffer {
  const { value: size, end } = readNumber(delta, readNumber(delta, 0).end);
  const result = Buffer.alloc(size);
  let [at, filled] = [end, 0];
  /** The bits say which bytes of the number follow, the lowest first. */
  const readBytes = (bits: number): number =>
    [0, 1, 2, 3].reduce((sum, place) => (bits & (1 << place) ? sum + (delta[at++] ?? 0) * 256 ** place : sum), 0);
  while (at < delta.length) {
    const instruction = delta[at++] ?? 0;
    if (instruction < 0x80) {
      filled += delta.copy(result, filled, at, at + instruction);
      at += instruction;
    } else {
      const from = readBytes(instruction & 0x0f);
      filled += base.copy(result, filled, from, from + (readBytes((instruction >> 4) & 7) || 0x10000));
    }
  }
  return result;
}

/** The commits of a pack whose deltas name their bases by id, each with its parents. Files are not kept. */
export function parentsIn(answer: Buffer): Map<string, string[]> {
  const commits = new Map<string, Buffer>();
  let bytes = 0;
  for (const { type, content, base } of objectsIn(answer)) {
    const earlier = commits.get(base);
    const commit = type === COMMIT ? content : earlier && applyDelta(earlier, content);
    if (commit === undefined) continue;
    bytes += commit.length;
    assertWithin(LIMITS.sourceBytes, bytes, "the repository");
    commits.set(createHash("sha1").update(`commit ${commit.length}\0`).update(commit).digest("hex"), commit);
  }
  const parentsOf = (commit: Buffer): string[] =>
    /^tree \w+\n((?:parent \w+\n)*)/.exec(commit.toString("latin1"))?.[1]?.match(/\w{40}/g) ?? [];
  return new Map(commits.entries().map(([id, commit]) => [id, parentsOf(commit)]));
}
