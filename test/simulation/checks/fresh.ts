const SPEC_FIELDS = { app: ["repository", "branch", "path"], web: ["repository", "range"] };

/**
 * Rule 1. What a unit deploys is no older than its remote was when its source spec changed. Each deployed ConfigMap
 * tells its own source spec, and the change is taken to be the earliest commit that can have brought that.
 */
export function checkFresh(world) {
  const { authors } = world;
  const changes = new Map();
  world.on("change", ({ cluster, id, after }) => {
    const unit = id.replace("configmaps/", "");
    const origin = after?.data;
    if (!SPEC_FIELDS[unit] || !origin) return;
    let changedAt = 0;
    for (const field of SPEC_FIELDS[unit].filter((one) => one in origin)) {
      const key = `${cluster} ${unit} ${field}`;
      const since = changes.get(key) ?? 0;
      const change = authors.history.find(
        ({ stamp, intent }) => stamp >= since && intent[unit][field] === origin[field],
      );
      if (!change)
        return world.violate("Convergent", `${unit} on ${cluster} went back to the ${field} ${origin[field]}`);
      changes.set(key, change.stamp);
      changedAt = Math.max(changedAt, change.stamp);
    }
    const missed = authors.stampsOf(origin).find((stamp) => stamp > Number(origin.stamp) && stamp < changedAt);
    if (missed)
      world.violate(
        "Fresh",
        `${unit} on ${cluster} deployed ${origin.stamp}, and its remote had ${missed} before its spec changed`,
      );
  });
}
