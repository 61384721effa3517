import { expect, it } from "vitest";
import { isSought, parseSought, reachesWithoutGit } from "../../../shared/operate/wait/sought.ts";

const COMMIT = "3f9a1c07be".repeat(4);
const digest = (letter) => `sha256:${letter.repeat(64)}`;

it.each([COMMIT, COMMIT.slice(0, 7), COMMIT.toUpperCase(), `sha1:${COMMIT}`, `next@sha1:${COMMIT}`, `main/${COMMIT}`])(
  "reads %s as a commit",
  (text) => {
    expect(isSought(parseSought(text), `main@sha1:${COMMIT}`)).toBe(true);
    expect(isSought(parseSought(text), `main@sha1:0${COMMIT.slice(1)}`)).toBe(false);
  },
);

it.each(["", "main@sha1:", "sha1:3f9a", "HEAD~1", ">=1.0.0", "$GITHUB_SHA"])("refuses the revision '%s'", (text) => {
  expect(() => parseSought(text)).toThrow("give a commit or a digest");
});

const deployed = (...letters) => letters.map((letter) => ({ revision: `latest@${digest(letter)}`, digest: letter }));

it.each([
  ["1.9.0", "1.10.0", true],
  ["1.10.0", "1.9.0", false],
  ["v1.2.0", "1.2.0", true],
  ["1.2.0", "1.2.0-rc.1", false],
  ["1.2.0-rc.1", "1.2.0", true],
  ["1.2.0", "1.2.0+build", true],
  ["1.2.0+one", "1.2.0+two", false],
  ["1.2.0", `1.3.0@${digest("a")}`, true],
  ["1.2.0", `20260101@${digest("a")}`, false],
  ["1234567", "9999999.0.0", false],
  ["3f9a1c0", `3f9a1c0@${digest("a")}`, true],
  ["stable", `stable@${digest("a")}`, true],
  [`1.2.0@${digest("a")}`, `1.3.0@${digest("b")}`, true],
  [`1.2.0@${digest("a")}`, `1.2.0@${digest("b")}`, false],
  [digest("a"), `latest@${digest("a")}`, true],
  [digest("a"), `latest@${digest("b")}`, false],
  [digest("a"), `latest@${digest("b")}`, true, deployed("a", "b")],
  [digest("a"), `latest@${digest("b")}`, true, deployed("a")],
  [digest("b"), `latest@${digest("a")}`, false, deployed("a", "b", "a")],
  [digest("a"), `other@${digest("b")}`, false, deployed("a")],
])("having %s is shown by %s: %s", (text, revision, reaches, history = []) => {
  expect(reachesWithoutGit(parseSought(text), revision, history)).toBe(reaches);
});
