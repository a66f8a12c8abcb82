import { answerTo, api, type Schema } from "../api.ts";
import { Action } from "../parts/action.tsx";
import { switchFor } from "../sync_facts.ts";

/** The button that pauses a sync, or resumes it. */
export function SyncSwitch({ sync: { name, state } }: { sync: Schema["Sync"] }) {
  const pause = async () => {
    await answerTo(api.POST("/syncs/pause", { body: { name } }));
    return `Sync ${name} has been told to pause.`;
  };
  const resume = async () => {
    await answerTo(api.POST("/syncs/resume", { body: { name } }));
    return `Sync ${name} has been told to resume.`;
  };
  switch (switchFor(state)) {
    case "pause":
      return (
        <Action verb="Pause" question={`Pause sync ${name}?`} run={pause}>
          <p>
            Its keys can still be read, but fall behind their tables. To go on from where it was,
            resume it before a source deletes that part of its binlog.
          </p>
        </Action>
      );
    case "resume":
      return (
        <Action verb="Resume" question={`Resume sync ${name}?`} run={resume}>
          <p>It catches up with its sources. If its process has ended, start that again too.</p>
        </Action>
      );
    case undefined:
      return null;
  }
}
