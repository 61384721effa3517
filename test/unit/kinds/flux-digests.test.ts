import { describe, expect, it } from "vitest";
import { parseJson } from "../../../shared/formats/json.ts";
import { shownRevisions } from "../../../shared/kinds/helm-release/flux-history.ts";
import {
  configDigestOf,
  postRenderDigestsOf,
  releaseDigestOf,
} from "../../../shared/kinds/helm-release/helm/flux-digests.ts";
import { readRecording } from "../../conformance/handover/states.ts";

describe.for(["adopted", "never-had-flux"])("in the recording %s", async (name) => {
  const { verified, specs } = await readRecording(name);

  it.for(verified)(
    "digests a release as helm-controller did: $digest",
    ({ release, digest, configDigest, ociDigest }) => {
      const payload = parseJson(release);
      expect([releaseDigestOf(payload, ociDigest), configDigestOf(payload.config ?? {})]).toEqual([
        digest,
        configDigest,
      ]);
    },
  );

  it.for(specs)("digests post-renderers and common metadata as it did", ({ spec, digests }) => {
    expect(postRenderDigestsOf(parseJson(spec))).toEqual(digests);
  });
});

it("digests a time that Helm 3 has left empty as one that Helm 4 has left out", () => {
  const releaseWith = (times) => ({ info: { deleted: times }, hooks: [{ last_run: { started_at: times } }] });
  const digests = ["", "0001-01-01T00:00:00Z", undefined].map((time) => releaseDigestOf(releaseWith(time)));
  expect(new Set(digests).size).toBe(1);
});

it.each([
  { statuses: ["superseded", "superseded", "deployed"], want: [3, 2] },
  { statuses: ["superseded", "superseded", "failed", "deployed"], want: [4, 3, 2] },
  { statuses: Array(7).fill("failed"), want: [7, 6, 5, 4, 3] },
])("lists the revisions $want of $statuses", ({ statuses, want }) => {
  expect(shownRevisions(statuses.map((status, at) => ({ status, revision: at + 1 })))).toEqual(want);
});
