import { spawn } from "node:child_process";

/** Opens the address if a person at a desktop ran the command. Callers print it too, so a failure loses nothing. */
export function openBrowser(url: string): void {
  const isMac = process.platform === "darwin";
  if (!process.stdout.isTTY || !(isMac || process.env.DISPLAY || process.env.WAYLAND_DISPLAY)) return;
  spawn(isMac ? "open" : "xdg-open", [url], { stdio: "ignore", detached: true })
    .on("error", () => console.error("No browser could be opened; open the address yourself."))
    .unref();
}
