import { answerTo, api, type Schema } from "../api.ts";
import { reveal } from "../bytes.ts";
import { formatBytes, formatCount, formatDuration, formatMoment } from "../format.ts";
import { Card, Table } from "../parts/layout.tsx";
import { Failure, Prose } from "../parts/text.tsx";
import { usePoll } from "../poll.ts";
import { Feeds } from "./feeds.tsx";
import type { PageProps } from "./page.ts";
import { Syncs } from "./syncs.tsx";

type Job = Schema["Job"];

const STATES = {
  running: ["Running", "offline"],
  done: ["Done", "good"],
  failed: ["Failed", "bad"],
  abandoned: ["Abandoned", "tombstone"],
} as const;

const listJobs = async () => (await answerTo(api.GET("/jobs"))).jobs;

export function Jobs({ choices }: PageProps) {
  return (
    <>
      <BulkJobs />
      <Feeds />
      <Syncs choices={choices} />
    </>
  );
}

function BulkJobs() {
  const { data: jobs, error } = usePoll(listJobs, 1000);
  return (
    <Card title="Jobs" hint="imports, exports, backups and restores of the last week">
      <Failure error={error} />
      {jobs?.length === 0 && (
        <p class="empty">
          No jobs yet. Try <code>ebbkv import</code> or <code>ebbkv backup</code>.
        </p>
      )}
      {!!jobs?.length && (
        <Table heads={["Job", "State", "Progress", ">Keys", "Began"]}>
          {jobs.map((job) => (
            <tr key={job.id}>
              <th scope="row" class="wraps">
                {job.kind} <bdi class="hint">{reveal(job.subject)}</bdi>
              </th>
              <td>
                <span class={`badge ${STATES[job.state][1]}`}>{STATES[job.state][0]}</span>
              </td>
              <td class="wraps">
                <Progress job={job} />
              </td>
              <td class="number">{formatCount(job.keys)}</td>
              <td>{formatMoment(job.began_ms)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function Progress({ job }: { job: Job }) {
  const { state, phase, done_bytes: done, total_bytes: total, bytes_per_second: rate } = job;
  if (state === "failed") return <Prose text={job.error} />;
  if (state === "abandoned") {
    return <>Silent since {formatMoment(job.updated_ms)}. Run the same command again.</>;
  }
  if (state === "done") {
    return <>{`${formatBytes(done)} in ${formatDuration(job.updated_ms - job.began_ms)}`}</>;
  }
  const facts = [phase];
  if (rate > 0) facts.push(formatBytes(done), `${formatBytes(rate)}/s`);
  if (rate > 0 && total > done)
    facts.push(`${formatDuration((1000 * (total - done)) / rate)} left`);
  return (
    <>
      {total > 0 && <progress value={done} max={total} aria-label="Progress of this phase" />}{" "}
      {facts.join(" · ")}
    </>
  );
}
