import { type JSX, render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Dialog, Notices } from "./action-button.tsx";
import { keepToken, useLive } from "./api.ts";
import { AppPage, AppsPage } from "./apps-page.tsx";
import { ClusterPage } from "./cluster-page.tsx";
import { DeadLettersPage } from "./dead-letters-page.tsx";
import { FleetPage } from "./fleet-page.tsx";
import { applyTheme, onKey, toggleTheme } from "./keyboard.ts";
import { MirrorPage, MirrorsPage } from "./mirrors-page.tsx";
import { Definitions, Loaded } from "./parts.tsx";
import { RolloutsPage } from "./rollouts-page.tsx";
import { type Route, SECTIONS, useRoute } from "./routes.ts";
import { UnitPage } from "./unit-page.tsx";

const KEYS = [
  ["1 – 5", "Go to a section"],
  ["/", "Filter"],
  ["← ↓ ↑ →", "Move; so do h, j, k and l"],
  ["Enter", "Open"],
  ["Esc", "Go up"],
  ["t", "Switch the theme"],
] as const;

function Page({ page, subject, cluster, unit, query }: Route): JSX.Element {
  if (page === "rollouts") return <Loaded view={page} show={(all) => <RolloutsPage {...all} />} />;
  if (page === "mirrors" && subject)
    return <Loaded view="mirror" query={{ id: subject }} show={(one) => <MirrorPage {...one} />} />;
  if (page === "mirrors") return <Loaded view={page} show={(all) => <MirrorsPage {...all} />} />;
  if (page === "apps" && subject)
    return <Loaded view="app" query={{ unit: subject }} show={(app) => <AppPage id={subject} app={app} />} />;
  if (page === "apps") return <Loaded view={page} show={(all) => <AppsPage {...all} />} />;
  if (page === "dead-letters") return <Loaded view={page} show={(all) => <DeadLettersPage letters={all} />} />;
  if (page !== "clusters") return <Loaded view="fleet" show={(fleet) => <FleetPage fleet={fleet} query={query} />} />;
  if (!unit) return <Loaded view="cluster" query={{ cluster }} show={(one) => <ClusterPage {...one} />} />;
  return <Loaded view="unit" query={{ cluster, unit }} show={(one) => <UnitPage cluster={cluster} unit={one} />} />;
}

function App(): JSX.Element {
  const route = useRoute();
  const target = useLive("target");
  const [isHelping, setHelping] = useState(false);
  useLayoutEffect(() => void scrollTo(0, 0), [route.path]);
  const section = route.page === "clusters" ? "" : route.page;
  return (
    <>
      <nav>
        <img src="/icon.svg" alt="" width="20" height="20" />
        <strong>Fairlead</strong>
        <div class="sections">
          {SECTIONS.map(({ page, label }, index) => (
            <a
              key={page}
              href={`#/${page}`}
              aria-current={page === section && "page"}
              aria-keyshortcuts={`${index + 1}`}
            >
              {label}
            </a>
          ))}
        </div>
        <span class="quiet push">{target.value?.title}</span>
        <button type="button" aria-keyshortcuts="t" onClick={toggleTheme}>
          Theme
        </button>
        <button type="button" aria-keyshortcuts="?" onClick={() => setHelping(true)}>
          Keys
        </button>
      </nav>
      <main>
        <Page key={route.path} {...route} />
      </main>
      <Notices />
      {isHelping && (
        <Dialog title="Keys" onClose={() => setHelping(false)}>
          <Definitions of={KEYS} />
          <p class="quiet">A button shows its own key.</p>
        </Dialog>
      )}
    </>
  );
}

applyTheme();
history.scrollRestoration = "manual";
await keepToken();
addEventListener("keydown", onKey);
render(<App />, document.body);
