import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ClusterRow } from "../fleet-view.ts";
import { GLYPHS, State } from "./parts.tsx";
import { clusterLink } from "./routes.ts";

type Clusters = { readonly clusters: readonly ClusterRow[] };

export function Labels({ labels }: Pick<ClusterRow, "labels">): JSX.Element {
  return (
    <span class="labels">
      {Object.entries(labels).map(([key, value]) => (
        <span key={key}>{`${key}=${value}`}</span>
      ))}
    </span>
  );
}

function Facts(cluster: ClusterRow): JSX.Element {
  const { name, state, ready, total, revision, behind, current, labels, message, stops } = cluster;
  return (
    <>
      <span class="spread">
        <strong>{name}</strong>
        <State state={state} />
      </span>
      <span class="spread quiet">
        <span>{`${ready}/${total} ready`}</span>
        <code>{revision}</code>
      </span>
      {behind && <span class="quiet">{behind.message}</span>}
      {!current && <strong>Not current</strong>}
      <Labels labels={labels} />
      {message && <span class="message">{message}</span>}
      {stops.slice(0, 2).map((stop) => (
        <span key={stop} class="message">
          {stop}
        </span>
      ))}
    </>
  );
}

export function Cards({ clusters }: Clusters): JSX.Element {
  return (
    <div class="cards">
      {clusters.map((cluster) => (
        <a key={cluster.name} class={`card ${cluster.state}`} href={clusterLink(cluster.name)} data-item>
          <Facts {...cluster} />
        </a>
      ))}
    </div>
  );
}

/** A square for each cluster, and the card of the one under the pointer or the focus. Tab passes over all but one. */
export function Tiles({ clusters }: Clusters): JSX.Element {
  const [peek, setPeek] = useState<{ name: string; box: DOMRect }>();
  const tiles = useMemo(
    () =>
      clusters.map(({ name, state }, index) => {
        const show = ({ currentTarget }: { currentTarget: Element }): void =>
          setPeek({ name, box: currentTarget.getBoundingClientRect() });
        const hide = (): void => setPeek(undefined);
        return (
          <a
            key={name}
            class={`tile ${state}`}
            href={clusterLink(name)}
            aria-label={`${name}: ${state}`}
            tabIndex={index === 0 ? 0 : -1}
            onMouseEnter={show}
            onFocus={show}
            onMouseLeave={hide}
            onBlur={hide}
            data-item
          >
            {state !== "Ready" && GLYPHS[state]}
          </a>
        );
      }),
    [clusters],
  );
  const peeked = clusters.find(({ name }) => name === peek?.name);
  return (
    <div class="tiles">
      {tiles}
      {peek && peeked && (
        <div class={`card peek ${peeked.state}`} style={placeNear(peek.box)}>
          <Facts {...peeked} />
        </div>
      )}
    </div>
  );
}

function placeNear({ left, top, bottom }: DOMRect): Record<string, string | undefined> {
  const side = bottom > innerHeight - 180 ? { bottom: `${innerHeight - top + 6}px` } : { top: `${bottom + 6}px` };
  return { left: `${Math.max(0, Math.min(left, innerWidth - 340))}px`, ...side };
}
