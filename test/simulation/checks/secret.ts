import { gunzipSync } from "node:zlib";
import { MARKER } from "../world.ts";

/** Rule 7. The value that units read from a Secret, and that errors quote, is in no record, object, message or log. */
export function checkSecret(world) {
  const look = (place, text) => {
    if (text.includes(MARKER) || text.includes(btoa(MARKER)))
      world.violate("Secret", `${place} holds a Secret's value`);
  };
  world.on("record", ({ pk, sk, data }) => look(`the record ${pk} ${sk}`, data));
  world.on("record", ({ pk, sk, data }) => {
    const entries = pk.startsWith("inventory/") && /"entries":"([^"]+)"/.exec(data)?.[1];
    if (entries) look(`the inventory ${pk} ${sk}`, gunzipSync(Buffer.from(entries, "base64")));
  });
  world.on("object", (name, content) => look(name, /^builds\/[^.]+$/.test(name) ? gunzipSync(content) : content));
  world.on("message", (body) => look("a message", body));
  world.on("log", (line) => look("a log", line));
}
