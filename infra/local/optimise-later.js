/**
 * These have V8 wait longer before it optimises a function. Most of a runtime's code runs a few thousand times, and
 * compiling that takes more CPU than it saves.
 */
export const OPTIMISE_LATER = ["--invocation-count-for-maglev=2000", "--invocation-count-for-turbofan=30000"];

/** Call it once the modules are loaded, since V8 then refuses the code that it has cached. */
export function optimiseLater() {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString(OPTIMISE_LATER.join(" "));
}
