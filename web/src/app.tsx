// The frame around the pages.
import { useEffect, useRef } from "preact/hooks";
import { answerTo, api, type ApiError, type Cluster, membersOf } from "./api.ts";
import { plural } from "./format.ts";
import { Expiry } from "./pages/expiry.tsx";
import { Jobs } from "./pages/jobs.tsx";
import { Keys } from "./pages/keys.tsx";
import { Overview } from "./pages/overview.tsx";
import { Ring } from "./pages/ring.tsx";
import { ActionDesk } from "./parts/action.tsx";
import { Prose } from "./parts/text.tsx";
import { usePoll } from "./poll.ts";
import { linkTo, useRoute } from "./route.ts";
import { chooseTheme, useTheme } from "./theme.ts";

const PAGES = [
  { path: "", name: "Overview", Page: Overview },
  { path: "expiry", name: "Expiry", Page: Expiry },
  { path: "ring", name: "Ring", Page: Ring },
  { path: "keys", name: "Keys", Page: Keys },
  { path: "jobs", name: "Jobs", Page: Jobs },
] as const;

let wasHealthy = false;

// A new region has no leader for a moment, which is no problem unless the next answer has it too.
async function getCluster(): Promise<Cluster> {
  const cluster = await answerTo(api.GET("/cluster"));
  const mayPass = wasHealthy && cluster.problems.every(({ kind }) => kind === "cluster");
  wasHealthy = cluster.problems.length === 0;
  return mayPass ? { ...cluster, problems: [] } : cluster;
}

export function App() {
  const route = useRoute();
  const theme = useTheme();
  const { data: cluster, error } = usePoll(getCluster, 1500);
  const main = useRef<HTMLElement>(null);
  const { name, Page } = PAGES.find(({ path }) => path === route.page) ?? PAGES[0];
  useEffect(() => {
    document.title = `${name} · EbbKV`;
  }, [name]);
  const otherTheme = theme === "dark" ? "light" : "dark";

  return (
    <>
      <header class="top">
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <span class="brand">
          <img src="icon.svg" alt="" width="26" height="26" /> EbbKV
        </span>
        <nav aria-label="Pages">
          {PAGES.map((page) => (
            <a
              key={page.path}
              href={linkTo(page.path)}
              aria-current={page.name === name ? "page" : undefined}
            >
              {page.name}
            </a>
          ))}
        </nav>
        {cluster && !error && <Health cluster={cluster} />}
        <button class="quiet" onClick={() => chooseTheme(otherTheme)}>
          Use {otherTheme} theme
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        <h1 class="unseen">{name}</h1>
        {error && <Outage error={error} cluster={cluster} />}
        {cluster && <Page cluster={cluster} choices={route.choices} />}
      </main>
      <footer>
        {cluster && <span>Served by node {cluster.answered_by}</span>}
        <a href="api/v1/openapi.yaml">API</a>
        <a href="metrics">Metrics</a>
        <a href="licenses.txt">Licences</a>
      </footer>
      <ActionDesk />
    </>
  );
}

function Health({ cluster: { problems } }: { cluster: Cluster }) {
  return (
    <a class={`badge ${problems.length ? "bad" : "good"}`} href={linkTo("")}>
      {problems.length ? plural(problems.length, "problem") : "Healthy"}
    </a>
  );
}

function Outage({ error, cluster }: { error: ApiError; cluster?: Cluster }) {
  const others = (cluster ? membersOf(cluster) : []).filter(
    (node) => node.id !== cluster?.answered_by && node.http_address,
  );
  return (
    <p class="notice bad" role="alert">
      <Prose text={error.message} /> {cluster && "What follows is from its last answer. "}
      {others.length > 0 && "The same pages are on "}
      {others.map((node, index) => (
        <span key={node.id}>
          <a href={`${location.protocol}//${node.http_address}/${location.hash}`}>node {node.id}</a>
          {index + 1 < others.length ? ", " : "."}
        </span>
      ))}
    </p>
  );
}
