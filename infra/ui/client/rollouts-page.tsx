import type { JSX } from "preact";
import type { InvalidRollout, RolloutsReport } from "../../../shared/operate/rollouts.ts";
import type { PromotionReport } from "../../../shared/rollout/controls/promote.ts";
import { promotionNotesOf } from "../../../shared/rollout/controls/promotion-notes.ts";
import type { RolloutReport, SourceReport } from "../../../shared/rollout/controls/rollouts.ts";
import type { ClusterRow } from "../fleet-view.ts";
import { ActionButton } from "./action-button.tsx";
import { useLive } from "./api.ts";
import { Tiles } from "./cluster-grid.tsx";
import { count, Heading, Panel, State } from "./parts.tsx";

function SourceProgress(report: SourceReport): JSX.Element {
  const { source, state, revision, updated, total, message, head, waitingFor } = report;
  return (
    <li>
      <span class="spread">
        <code>{revision || "no revision yet"}</code>
        <State state={state} />
      </span>
      <span class="spread quiet">
        <span class="message">{source}</span>
        <span>{`${updated}/${total}`}</span>
      </span>
      <progress value={updated} max={Math.max(total, 1)} aria-label="Clusters updated" />
      {message && <span>{message}</span>}
      {waitingFor && (
        <span>
          Next, <code>{head}</code>: {waitingFor}
        </span>
      )}
    </li>
  );
}

function Offer(offer: PromotionReport): JSX.Element {
  return (
    <>
      {offer.promoted.map(({ stream, source, revision }) => (
        <span key={stream} class="message">
          <code>{revision}</code> of {source}
        </span>
      ))}
      {promotionNotesOf(offer).map((note) => (
        <strong key={note}>{note}</strong>
      ))}
    </>
  );
}

function Promote({ rollout, size, offer }: { rollout: string; size: number; offer: PromotionReport }): JSX.Element {
  const { wave, promoted, endsSoakOf } = offer;
  return (
    <div class="actions">
      <ActionButton
        label="Promote"
        action={{ action: "promote", rollout, wave, promoted, endsSoakOf }}
        question={`Release this to the ${count(size, "cluster")} of wave ${wave}?`}
      >
        <Offer {...offer} />
      </ActionButton>
    </div>
  );
}

function Rollout({ rollout, clusters }: { rollout: RolloutReport; clusters: readonly ClusterRow[] }): JSX.Element {
  const { name, paused, waves } = rollout;
  return (
    <>
      <div class="heading">
        <h2>{name}</h2>
        {paused && <span class="state Held">Paused</span>}
        <div class="actions">
          <ActionButton
            label={paused ? "Resume" : "Pause"}
            action={{ action: "pause", rollout: name, paused: !paused }}
          />
        </div>
      </div>
      <div class="waves">
        {waves.map((wave, index) => {
          const members = new Set(wave.clusters);
          const promote = wave.promotable && <Promote rollout={name} size={members.size} offer={wave.promotable} />;
          const title = `${index + 1}. ${wave.name}`;
          return (
            <Panel key={wave.name} title={title} note={count(members.size, "cluster")} aside={promote}>
              <ul class="troubles">
                {wave.sources.map((source) => (
                  <SourceProgress key={source.source} {...source} />
                ))}
                {wave.promotable && (
                  <li>
                    <span class="quiet">Can be promoted</span>
                    <Offer {...wave.promotable} />
                  </li>
                )}
              </ul>
              <Tiles clusters={clusters.filter((cluster) => members.has(cluster.name))} />
            </Panel>
          );
        })}
      </div>
    </>
  );
}

function Invalid({ rollout, clusters }: { rollout: InvalidRollout; clusters: readonly ClusterRow[] }): JSX.Element {
  const held = new Set(rollout.holds);
  return (
    <Panel title={`${rollout.name} in Git`} aside={<State state="Invalid" />}>
      <div class="stack why">
        <pre>{rollout.error}</pre>
        <p>{rollout.effect}</p>
      </div>
      {held.size > 0 && <Tiles clusters={clusters.filter(({ name }) => held.has(name))} />}
    </Panel>
  );
}

export function RolloutsPage({ rollouts, invalid }: RolloutsReport): JSX.Element {
  const clusters = useLive("fleet").value?.clusters ?? [];
  return (
    <>
      <Heading title="Rollouts" />
      {invalid.map((rollout) => (
        <Invalid key={rollout.name} rollout={rollout} clusters={clusters} />
      ))}
      {rollouts.length + invalid.length === 0 && (
        <p class="panel empty">The fleet has no Rollout, so every cluster moves at once.</p>
      )}
      {rollouts.map((rollout) => (
        <Rollout key={rollout.name} rollout={rollout} clusters={clusters} />
      ))}
    </>
  );
}
