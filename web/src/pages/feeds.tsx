import { answerTo, api } from "../api.ts";
import { reveal } from "../bytes.ts";
import { formatCount, formatDuration } from "../format.ts";
import { Card, Table } from "../parts/layout.tsx";
import { Failure, Prose } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";

const STATES = {
  starting: ["Starting", "offline"],
  snapshot: ["Snapshot", "offline"],
  running: ["Running", "good"],
  paused: ["Paused", "offline"],
  stopped: ["Stopped", "tombstone"],
  lost: ["Too far behind", "bad"],
} as const;

const listFeeds = async () => (await answerTo(api.GET("/feeds"))).feeds;

export function Feeds() {
  const { data: feeds, error } = usePoll(listFeeds, 1000);
  return (
    <Card title="Change feeds" hint="and how far each is behind">
      <Failure error={error} />
      {feeds?.length === 0 && (
        <p class="empty">
          No feeds yet. Try <code>ebbkv feed --name test</code>.
        </p>
      )}
      {!!feeds?.length && (
        <Table heads={["Feed", "State", "Keys", ">Lag", ">Events"]}>
          {feeds.map((feed) => (
            <tr key={feed.name}>
              <th scope="row" class="wraps">
                {feed.name} <bdi class="hint">{reveal(feed.sink)}</bdi>
              </th>
              <td class="wraps">
                <span class={`badge ${STATES[feed.state][1]}`}>{STATES[feed.state][0]}</span>
                {feed.trouble && (
                  <div class="hint">
                    <Prose text={feed.trouble} />
                  </div>
                )}
              </td>
              <td class="wraps">
                <bdi>{feed.prefix ? `${reveal(feed.prefix)}…` : "All"}</bdi>
                {feed.keyspace && ` in ${feed.keyspace}`}
                {feed.expirations && ", with expirations"}
              </td>
              <td class="number">
                {formatDuration(feed.lag_ms)}
                <div class="hint">{formatDuration(feed.max_lag_ms)} allowed</div>
              </td>
              <td class="number">{formatCount(feed.events)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
