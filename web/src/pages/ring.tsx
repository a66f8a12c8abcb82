import { useEffect, useMemo, useRef } from "preact/hooks";
import { answerTo, api, listKeyspaces, type Region } from "../api.ts";
import type { Keyspace } from "../bytes.ts";
import { formatClock, formatRate } from "../format.ts";
import { Card, Swatch, Table } from "../parts/layout.tsx";
import { usePoll } from "../poll.ts";
import { type Change, changesBetween, describe } from "../ring/changes.ts";
import { RingView } from "../ring/ring_view.tsx";
import { choose, linkTo } from "../route.ts";
import type { PageProps } from "./page.ts";
import { Bound, RegionCard } from "./region.tsx";

const MAX_NEWS = 100;
const BUSIEST = 5;
const LEGEND = {
  leader: "Leader",
  follower: "Follower",
  hot: "Hot",
  "catching-up": "Catching up",
  leaderless: "No leader",
  absent: "Out of reach",
};

interface News {
  time: number;
  change: Change;
}

// Gives a function that lists the regions, and what has changed since it last did.
function watchRegions() {
  let last: Region[] | undefined;
  let news: News[] = [];
  return async () => {
    const { regions, recalled } = await answerTo(api.GET("/regions"));
    // What a node recalls may be older than what placement last said.
    const changes = last && !recalled ? changesBetween(last, regions) : [];
    if (!recalled) last = regions;
    const fresh = changes.slice(0, MAX_NEWS).map((change) => ({ time: Date.now(), change }));
    news = [...fresh, ...news].slice(0, MAX_NEWS);
    return { regions, recalled, changes, news };
  };
}

export function Ring({ cluster, choices }: PageProps) {
  const { data } = usePoll(useMemo(watchRegions, []), 1000);
  const keyspaces = usePoll(listKeyspaces, 10_000).data ?? [];
  const chosen = choices.region ? Number(choices.region) : undefined;
  const nodes = cluster.nodes.filter((node) => node.state !== "tombstone" || node.replicas > 0);
  // On a narrow screen the region opens below the ring.
  const side = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (chosen) side.current?.scrollIntoView({ block: "nearest" });
  }, [chosen]);

  return (
    <div class="ring-page">
      <section class="card" aria-label="Regions">
        {data?.recalled && (
          <p class="notice bad">Placement does not answer, so this is what the node recalls.</p>
        )}
        {data && (
          <RingView
            nodes={nodes}
            regions={data.regions}
            changes={data.changes}
            chosen={chosen}
            onChoose={(region) => choose({ region: region?.toString() })}
          />
        )}
        <ul class="legend">
          {Object.entries(LEGEND).map(([colour, name]) => (
            <li key={name}>
              <Swatch colour={colour} /> {name}
            </li>
          ))}
        </ul>
      </section>
      <div class="side" ref={side}>
        {chosen ? (
          <RegionCard key={chosen} id={chosen} cluster={cluster} keyspaces={keyspaces} />
        ) : (
          data && <Busiest regions={data.regions} keyspaces={keyspaces} />
        )}
        <Changes news={data?.news ?? []} />
      </div>
    </div>
  );
}

const RegionLink = ({ id }: { id: number }) => (
  <a href={linkTo("ring", { region: `${id}` })}>Region {id}</a>
);

function Busiest({ regions, keyspaces }: { regions: Region[]; keyspaces: Keyspace[] }) {
  const busiest = useMemo(
    () => regions.toSorted((a, b) => b.requests_per_second - a.requests_per_second),
    [regions],
  );
  const finder = (
    <form
      class="field"
      onSubmit={(event) => {
        event.preventDefault();
        choose({ region: new FormData(event.currentTarget).get("id") as string });
      }}
    >
      <input name="id" type="number" min={1} required placeholder="Id" aria-label="Region id" />
      <button>Open</button>
    </form>
  );
  return (
    <Card title="Busiest regions" tools={finder}>
      <Table heads={["Region", "From", ">Requests"]}>
        {busiest.slice(0, BUSIEST).map((region) => (
          <tr key={region.id}>
            <th scope="row">
              <RegionLink id={region.id} />
            </th>
            <td class="wraps">
              {region.placement ? "placement" : <Bound at={region.start} keyspaces={keyspaces} />}
            </td>
            <td class={region.hot ? "number hot" : "number"}>
              {formatRate(region.requests_per_second)}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Changes({ news }: { news: News[] }) {
  return (
    <Card title="Changes" hint="since this page was opened">
      <ol class="changes" tabIndex={0} aria-label="Changes">
        {news.map((one) => (
          <li key={one}>
            <time>{formatClock(one.time)}</time>
            <span>
              <RegionLink id={one.change.region} /> {describe(one.change)}
            </span>
          </li>
        ))}
        {news.length === 0 && <li class="empty">Splits, transfers and moves appear here.</li>}
      </ol>
    </Card>
  );
}
