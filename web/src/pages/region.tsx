// One region, and what can be done to it.
import { useCallback } from "preact/hooks";
import { answerTo, api, type Cluster, DEFAULT_KEYSPACE, type Schema } from "../api.ts";
import { type Keyspace, locate, parseBytes, showBytes } from "../bytes.ts";
import { formatBytes, formatRate } from "../format.ts";
import { Action } from "../parts/action.tsx";
import { Card, Table } from "../parts/layout.tsx";
import { Bytes, Failure } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";
import { replicasOf } from "../ring/seating.ts";
import { linkTo } from "../route.ts";

type Region = Schema["RegionDetail"];

export function Bound({ at, keyspaces }: { at: string; keyspaces: Keyspace[] }) {
  if (!at) return <>the first key</>;
  const { keyspace, key } = locate(at, keyspaces);
  return (
    <>
      {keyspace && <span class="chip">{keyspace}</span>}
      <Bytes base64={key} />
    </>
  );
}

interface RegionCardProps {
  id: number;
  cluster: Cluster;
  keyspaces: Keyspace[];
}

export function RegionCard({ id, cluster, keyspaces }: RegionCardProps) {
  const ask = useCallback(
    () => answerTo(api.GET("/regions/{id}", { params: { path: { id } } })),
    [id],
  );
  const { data, error } = usePoll(ask, 1000);
  const region = error?.status === 404 ? undefined : data;
  return (
    <Card title={`Region ${id}`} tools={<a href={linkTo("ring")}>Close</a>}>
      {error?.status !== 0 && <Failure error={error} />}
      {region && (
        <>
          <Facts region={region} keyspaces={keyspaces} />
          <Replicas region={region} cluster={cluster} />
          {!region.placement && <Tools region={region} cluster={cluster} keyspaces={keyspaces} />}
        </>
      )}
    </Card>
  );
}

function Facts({ region, keyspaces }: { region: Region; keyspaces: Keyspace[] }) {
  return (
    <dl class="facts">
      {region.placement ? (
        <>
          <dt>Holds</dt>
          <dd>Placement: the records of the cluster itself</dd>
        </>
      ) : (
        <>
          <dt>From</dt>
          <dd>
            <Bound at={region.start} keyspaces={keyspaces} />
          </dd>
          <dt>Up to</dt>
          <dd>{region.end ? <Bound at={region.end} keyspaces={keyspaces} /> : "the end"}</dd>
        </>
      )}
      <dt>Size</dt>
      <dd>{formatBytes(region.bytes)}</dd>
      <dt>Requests</dt>
      <dd>
        {formatRate(region.requests_per_second)} {region.hot && <span class="badge bad">Hot</span>}
      </dd>
      {region.term > 0 && (
        <>
          <dt>Raft</dt>
          <dd>
            term {region.term}, version {region.version}
            {region.leader === 0 && ", no leader"}
          </dd>
        </>
      )}
    </dl>
  );
}

function roleOf(region: Region, node: number): string {
  if (node === region.leader) return "Leader";
  const role = region.voters.includes(node) ? "Follower" : "Learner";
  return region.lagging?.includes(node) ? `${role}, behind` : role;
}

function Replicas({ region, cluster }: { region: Region; cluster: Cluster }) {
  const { id } = region;
  const transferTo = (node: number) => async () => {
    await answerTo(
      api.POST("/regions/{id}/transfer", { params: { path: { id } }, body: { node } }),
    );
    return `Node ${node} leads region ${id}.`;
  };
  const isSilent = (id: number) => cluster.nodes.some((node) => node.id === id && node.silent_ms);
  return (
    <Table heads={["Replica", "Role", "_Actions"]}>
      {replicasOf(region)
        .sort((a, b) => a - b)
        .map((node) => (
          <tr key={node}>
            <th scope="row">Node {node}</th>
            <td>{isSilent(node) ? "Out of reach" : roleOf(region, node)}</td>
            <td class="number">
              {node !== region.leader && region.voters.includes(node) && (
                <Action
                  verb="Make leader"
                  question={`Make node ${node} the leader of region ${id}?`}
                  run={transferTo(node)}
                >
                  <p>
                    Requests to the region wait for a moment. Placement leaves your choice alone for
                    ten minutes, and may then move the leader again to balance the nodes.
                  </p>
                </Action>
              )}
            </td>
          </tr>
        ))}
    </Table>
  );
}

function Tools({ region, cluster, keyspaces }: Omit<RegionCardProps, "id"> & { region: Region }) {
  const { id } = region;
  const { keyspace = DEFAULT_KEYSPACE, key } = locate(region.start, keyspaces);
  const split = async (fields: FormData) => {
    const at = parseBytes(fields.get("key") as string);
    const body = at ? { keyspace: fields.get("keyspace") as string, key: at } : {};
    const done = await answerTo(
      api.POST("/regions/{id}/split", { params: { path: { id } }, body }),
    );
    return `Region ${done.new_region} has split off from region ${id}.`;
  };
  return (
    <div class="tools">
      <a href={linkTo("keys", { keyspace, from: showBytes(key) })}>Browse its keys</a>
      {!cluster.alone && (
        <Action verb="Split" question={`Split region ${id}?`} run={split}>
          <p>No data moves. Small, idle neighbours are merged again after a while.</p>
          <div class="filters">
            <label class="field">
              At key <input name="key" class="bytes" placeholder="its middle" spellcheck={false} />
            </label>
            <label class="field">
              of
              <select name="keyspace">
                {[
                  keyspace,
                  ...keyspaces.map(({ name }) => name).filter((one) => one !== keyspace),
                ].map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
          </div>
        </Action>
      )}
    </div>
  );
}
