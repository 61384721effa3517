import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { configMap } from "../../support/manifests.ts";
import { namespaced } from "../objects.ts";

const gitSource = (name, url, spec = {}) =>
  namespaced("source.toolkit.fluxcd.io/v1", "GitRepository", name, {
    spec: { url, ref: { branch: "main" }, interval: "1h", ...spec },
  });

const reading = (s, name, spec = {}) =>
  s.kustomization(name, { sourceRef: { kind: "GitRepository", name }, path: "./", namePrefix: `${name}-`, ...spec });

/** A source and a unit for each spec, all of one repository. */
const readEach = (s, url, specs) =>
  Object.entries(specs).flatMap(([name, spec]) => [gitSource(name, url, spec), reading(s, name)]);

const mark = (s, v) => ({ "map.yaml": s.yaml(configMap("map", { v })) });

async function tag(repository, name, ...flags) {
  await repository.git("tag", "--force", ...flags, name);
  await repository.git("push", "--force", "origin", `refs/tags/${name}`);
}

export const batches = { recovering: ["missing-source"] };

/** Which commit, and which of its files, a source gives. */
export const scenarios = {
  async *"git-references"(s) {
    const repository = await s.repository("app");
    const first = await repository.commit(mark(s, "first"));
    await tag(repository, "v1", "--message=annotated");
    await repository.commit(mark(s, "review"), { branch: "review" });
    await repository.git("push", "origin", "HEAD:refs/pull/1/head");
    await repository.commit(mark(s, "of-master"), { branch: "master" });
    await repository.commit(mark(s, "second"));
    s.render(
      ...readEach(s, repository.url, {
        tag: { ref: { branch: "main", tag: "v1" } },
        commit: { ref: { branch: "main", commit: first } },
        name: { ref: { tag: "v1", name: "refs/pull/1/head" } },
        "no-ref": { ref: undefined },
      }),
    );
    yield "deploy";
    await repository.commit(mark(s, "third"));
    await tag(repository, "v1");
    yield "move-tag";
  },

  async *"git-semver"(s) {
    const repository = await s.repository("app");
    const release = async (name) => {
      await repository.commit(mark(s, `tag ${name}`));
      await tag(repository, name);
    };
    for (const name of ["v1.9.0", "1.10.0", "v1.11.0-rc.1", "v1.12", "v2.0.0", "latest"]) await release(name);
    const ranges = { wild: "1.x", pre: ">=1.0.0-0 <2.0.0-0", tilde: "~1.9", none: "3.x" };
    s.render(
      ...readEach(
        s,
        repository.url,
        Object.fromEntries(Object.entries(ranges).map(([name, semver]) => [name, { ref: { semver } }])),
      ),
    );
    yield "deploy";
    await repository.git("push", "origin", ":refs/tags/1.10.0");
    await release("v3.0.0+build");
    yield "retag";
  },

  async *"git-rewritten-branch"(s) {
    const repository = await s.repository("app");
    await repository.commit(mark(s, "first"));
    await repository.commit(mark(s, "second"), { branch: "live" });
    s.render(...readEach(s, repository.url, { app: { ref: { branch: "live" } } }));
    yield "deploy";
    await repository.git("push", "--force", "origin", "main:live");
    yield "force-push";
    await repository.git("push", "origin", ":live");
    await s.patch(configMap("app-map"), { data: { v: "hand" } });
    yield "delete-branch";
  },

  async *"git-changed-to-missing-ref"(s) {
    const repository = await s.repository("app");
    await repository.commit(mark(s, "first"));
    s.render(...readEach(s, repository.url, { app: {} }));
    yield "deploy";
    s.render(...readEach(s, repository.url, { app: { ref: { branch: "absent" } } }));
    yield "misspell";
  },

  async *"git-ignore"(s) {
    const repository = await s.repository("app");
    const maps = (...paths) =>
      Object.fromEntries(paths.map((path) => [`${path}.yaml`, s.yaml(configMap(path.replace(/\W/g, "")))]));
    await repository.commit({
      ...maps("a", "skipped", "deep/b", "deep/c", "docs/d", ".github/e", "cloudbuild"),
      ".sourceignore": "/skipped.yaml\n",
      "deep/.sourceignore": "*.yaml\n!c.yaml\n",
    });
    s.render(
      ...readEach(s, repository.url, {
        files: {},
        field: { ignore: "/docs\n!/skipped.yaml\n" },
        only: { ignore: "/*\n!/deep\n" },
        sparse: { sparseCheckout: ["docs", "./deep"] },
      }),
    );
    yield "deploy";
  },

  async *"git-include"(s) {
    const [app, base] = [await s.repository("app"), await s.repository("base")];
    await app.commit({ "own.yaml": s.yaml(configMap("own")) });
    await base.commit({
      "deploy/map.yaml": s.yaml(configMap("map", { v: "first" })),
      "other.yaml": s.yaml(configMap("other")),
    });
    const include = [{ repository: { name: "base" }, fromPath: "deploy", toPath: "vendor" }];
    s.render(gitSource("base", base.url), ...readEach(s, app.url, { app: { include } }));
    yield "deploy";
    await base.commit({ "deploy/map.yaml": s.yaml(configMap("map", { v: "second" })) });
    yield "change-base";
    await app.commit({ "vendor/more.yaml": s.yaml(configMap("more")) });
    yield "overlap";
  },

  async *"git-symbolic-links"(s) {
    const repository = await s.repository("app");
    await symlink(
      "../shared/map.yaml",
      join(await mkdir(join(repository.workTree, "deploy"), { recursive: true }), "link.yaml"),
    );
    await repository.commit({
      "shared/map.yaml": s.yaml(configMap("linked")),
      "deploy/own.yaml": s.yaml(configMap("own")),
    });
    s.render(gitSource("app", repository.url), reading(s, "app", { path: "./deploy" }));
    yield "deploy";
  },

  async *"git-submodules"(s) {
    const [app, base] = [await s.repository("app"), await s.repository("base")];
    const link = async (v) => {
      const commit = await base.commit(mark(s, v));
      await mkdir(join(app.workTree, "base"), { recursive: true });
      await app.git("update-index", "--add", "--cacheinfo", `160000,${commit},base`);
      await app.commit({
        ".gitmodules": `[submodule "base"]\n\tpath = base\n\turl = ${base.url}\n`,
        "own.yaml": s.yaml(configMap("own")),
      });
    };
    await link("first");
    s.render(...readEach(s, app.url, { with: { recurseSubmodules: true }, without: {} }));
    yield "deploy";
    await link("second");
    await base.commit(mark(s, "unlinked"));
    yield "move";
  },

  async *"suspend-source"(s) {
    const repository = await s.repository("app");
    await repository.commit(mark(s, "first"));
    s.render(...readEach(s, repository.url, { app: {} }));
    yield "deploy";
    s.render(...readEach(s, repository.url, { app: { suspend: true }, late: { suspend: true } }));
    yield "suspend";
    await repository.commit(mark(s, "second"));
    await s.patch(configMap("app-map"), { data: { by: "hand" } });
    yield "push";
    s.render(...readEach(s, repository.url, { app: {}, late: {} }));
    yield "resume";
  },

  async *"missing-source"(s) {
    const repository = await s.repository("app");
    await repository.commit(mark(s, "first"));
    s.render(reading(s, "app"));
    yield "deploy";
    s.render(...readEach(s, repository.url, { app: {} }));
    yield "add";
    await repository.commit(mark(s, "second"));
    yield "change";
    s.render(reading(s, "app"));
    yield "remove";
    s.render(configMap("kept"));
    yield "remove-unit";
  },
};
