import type { JSX } from "preact";
import type { MirrorView } from "../views.ts";
import { useLive } from "./api.ts";
import { Heading, Loaded, State, Table } from "./parts.tsx";

function Row({ kind, url, secret, state, revisions, errors }: MirrorView): JSX.Element {
  return (
    <tr>
      <td>{url}</td>
      <td class="quiet">{kind}</td>
      <td class="quiet">{secret}</td>
      <td>
        <State state={state} />
      </td>
      <td class="wide">
        <span class="links">
          {revisions.map((revision) => (
            <code key={revision}>{revision}</code>
          ))}
        </span>
        {errors.map((error) => (
          <pre key={error}>{error}</pre>
        ))}
      </td>
    </tr>
  );
}

export function MirrorsPage(): JSX.Element {
  return (
    <Loaded live={useLive<MirrorView[]>("mirrors")}>
      {(mirrors) => (
        <>
          <Heading title="Mirrors">
            <span class="quiet">Each remote is fetched once for all clusters.</span>
          </Heading>
          <div class="panel">
            <Table
              columns={["Remote", "Kind", "Credential", "State", "Revisions, or what is wrong"]}
              empty="Nothing has been fetched yet."
              rows={mirrors.map((mirror) => <Row key={mirror.id} {...mirror} />)}
            />
          </div>
        </>
      )}
    </Loaded>
  );
}
