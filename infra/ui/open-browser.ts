import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A page that leads to the address. Only this user can read it, and it goes when the process ends. */
function writeRedirect(url: string): string {
  const directory = mkdtempSync(join(tmpdir(), "fairlead-open-"));
  process.once("exit", () => rmSync(directory, { recursive: true, force: true }));
  const file = join(directory, "dashboard.html");
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0; url=${encodeURI(url)}">`, { mode: 0o600 });
  return file;
}

/**
 * Opens the address if a person at a desktop ran the command. Callers print it too, so a failure loses nothing. The
 * address holds a token, and any user of the machine can read a command line, so the browser is given a file.
 */
export function openBrowser(url: string): void {
  const isMac = process.platform === "darwin";
  if (!process.stdout.isTTY || !(isMac || process.env.DISPLAY || process.env.WAYLAND_DISPLAY)) return;
  spawn(isMac ? "open" : "xdg-open", [writeRedirect(url)], { stdio: "ignore", detached: true })
    .on("error", () => console.error("No browser could be opened; open the address yourself."))
    .unref();
}
