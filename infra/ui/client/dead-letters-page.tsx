import type { JSX } from "preact";
import type { ListedDeadLetter } from "../../../shared/scheduling/dead-letters.ts";
import { ActionButton } from "./action-button.tsx";
import { useLive } from "./api.ts";
import { Heading, Loaded, Table, Time } from "./parts.tsx";
import { clusterLink } from "./routes.ts";

function Row({ letter: { id, key, reason, deaths, at, retryAt } }: { letter: ListedDeadLetter }): JSX.Element {
  const [kind, subject = ""] = id.split("/");
  const link = { cluster: clusterLink(subject), mirror: "#/mirrors" }[kind ?? ""];
  return (
    <tr>
      <td>
        <a href={link ?? "#/"} data-item>
          {id}
        </a>
      </td>
      <td>{deaths}</td>
      <td class="quiet">
        <Time at={at} />
      </td>
      <td class="quiet">
        <Time at={retryAt} />
      </td>
      <td class="wide">{reason}</td>
      <td>
        <ActionButton label={key ? "Retry" : "Forget"} action={{ action: "redrive", id }} />
      </td>
    </tr>
  );
}

export function DeadLettersPage(): JSX.Element {
  return (
    <Loaded live={useLive<ListedDeadLetter[]>("dead-letters")}>
      {(letters) => (
        <>
          <Heading title="Dead letters">
            <span class="quiet">Work that kept failing, and is now retried slowly.</span>
          </Heading>
          <div class="panel">
            <Table
              columns={["Key", "Deaths", "Last", "Next retry", "Reason", "Action"]}
              empty="No dead letters."
              rows={letters.map((letter) => <Row key={letter.id} letter={letter} />)}
            />
          </div>
        </>
      )}
    </Loaded>
  );
}
