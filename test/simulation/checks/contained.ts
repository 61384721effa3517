import { CREDENTIALS } from "../world.ts";

/**
 * Rule 8. A remote is shown only a credential that its source names, in that source's namespace. No cluster uses what was
 * fetched with another's. A build is given no file from outside its folder, since none here has a base.
 */
export function checkContained(world) {
  world.on("login", (remote, secret) => {
    const allowed = ["apps", "fork"].includes(remote) ? [CREDENTIALS.shared, CREDENTIALS.ofB] : [undefined];
    if (!allowed.includes(secret)) world.violate("Contained", `${remote} was shown the credential ${secret}`);
  });
  world.on("record", ({ pk, sk, data }) => {
    const foreign = { "cluster/a": CREDENTIALS.ofB, "cluster/b": CREDENTIALS.shared }[pk];
    if (foreign && data.includes(`"${foreign}"`)) world.violate("Contained", `${pk} ${sk} uses ${foreign}`);
  });
  world.on("build", ({ root, files }) => {
    const stray = files.keys().find((path) => !path.startsWith(`${root}/`));
    if (stray) world.violate("Contained", `the build of ${root} was given ${stray}`);
  });
}
