/** An operator's environment in which a local runtime's stores are the stage `local`. Nothing names them but the flag. */
export function asStage({ environment }) {
  return Object.fromEntries(
    Object.entries(environment).map(([name, value]) => [name, name.startsWith("AWS_") ? value : undefined]),
  );
}
