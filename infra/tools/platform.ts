const CONDA_PLATFORMS: Readonly<Record<string, string>> = {
  "linux-x64": "linux-64",
  "linux-arm64": "linux-aarch64",
  "darwin-x64": "osx-64",
  "darwin-arm64": "osx-arm64",
};

/** This machine's platform as conda names it. Throws where the tools do not run. */
export function hostPlatform(): string {
  const host = `${process.platform}-${process.arch}`;
  const platform = CONDA_PLATFORMS[host];
  if (platform === undefined)
    throw new Error(`Fairlead's tools run on Linux and macOS (x64 or arm64), not on ${host}. On Windows, use WSL.`);
  return platform;
}
