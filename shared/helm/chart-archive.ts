import { posix } from "node:path";
import { gunzipSync } from "node:zlib";
import { entriesSync } from "tar";
import { InputError, messageOf } from "../model/errors.ts";
import { fileOf, type Snapshot, type SnapshotFile } from "../model/snapshot.ts";
import { archiveFolderOf, filesUnder } from "./subcharts.ts";

/** Helm's own limit on a chart's unpacked size. */
export const MAX_CHART_BYTES = 100 * 2 ** 20;

function unpack(packed: Buffer): Snapshot {
  const tar = gunzipSync(packed, { maxOutputLength: MAX_CHART_BYTES });
  const files = new Map<string, SnapshotFile>();
  for (const entry of entriesSync(tar, { strict: true })) {
    if (entry.type.endsWith("File")) files.set(posix.normalize(entry.path), fileOf(Buffer.from(entry.bytes())));
  }
  return files;
}

/**
 * The files of a packaged chart, by path from the chart's root. Links are left out.
 * @throws InputError if it is damaged, too large or no chart.
 */
export function unpackChart(packed: Buffer, file: string): Snapshot {
  let archive: Snapshot;
  try {
    archive = unpack(packed);
  } catch (error) {
    throw new InputError(`${file} cannot be read as a packaged chart: ${messageOf(error)}`, { cause: error });
  }
  return filesUnder(archive, archiveFolderOf(archive, file));
}
