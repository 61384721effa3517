const REMOTE_TIMEOUT = "a remote may be silent for 30 seconds";

/** The fields of Flux that are accepted and have no effect, by kind, each with what holds instead. */
export const INERT_FIELDS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  GitRepository: { timeout: REMOTE_TIMEOUT, gitImplementation: "there is one Git client" },
  HelmRepository: { timeout: REMOTE_TIMEOUT },
  OCIRepository: { timeout: REMOTE_TIMEOUT },
  HelmRelease: {
    "chart.metadata": "no HelmChart object is made",
    persistentClient: "each run of Helm is a process of its own",
    "rollback.recreate": "Helm 4 has dropped it",
  },
};
