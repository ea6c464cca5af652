// Python's SDK and `RemoteGraph`, directly and as a node. scenarios.py drives them.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { OURS, same } from "./compare.mjs";

/** The text of the last message in each scenario. */
const ENDINGS = {
  sdk_streams_a_tool_call: "Heard sun in Oslo",
  sdk_replaces_and_removes: "Heard two",
  sdk_approves: "Heard paid Bob",
  sdk_edits_and_regenerates_in_a_copy: "Heard un",
  sdk_rejoins_with_a_message_queued: "Heard second",
  sdk_cancels_with_a_rollback: "Heard two",
  sdk_speaks_the_thread_protocol: "Heard hi",
  remote_invokes_without_a_thread: "Heard sun in Oslo",
  remote_streams: "Signed",
  remote_approves: "Heard paid Bob",
  remote_edits_its_history: "Heard uno",
  remote_takes_settings_and_draws: "warm en [a]",
  node_streams: "Heard sun in Oslo",
  node_takes_two_turns: "Heard two",
  node_passes_a_question_up: "Heard paid Bob",
};

async function drive(url) {
  const script = `${import.meta.dirname}/scenarios.py`;
  const { stdout } = await promisify(execFile)("python3", [script, url], { timeout: 120_000 });
  return JSON.parse(stdout);
}

// Python takes seconds to import LangGraph, so one process runs every scenario.
const drives = {};
const results = (url, attempt) => (drives[[url, attempt]] ??= drive(url));

for (const name of Object.keys({ ...ENDINGS, ...(await results(OURS, 1)) }))
  same(name, async (...which) => (await results(...which))[name], {
    check: ({ failure, messages }) => assert.equal(failure ?? messages.at(-1).content, ENDINGS[name]),
  });
