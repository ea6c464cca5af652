// Every deliberate difference from the reference. Each takes itself out of a result, and leaves the rest.

/** Applies `change` to every object within a value. */
const everywhere = (value, change) =>
  JSON.parse(JSON.stringify(value), (_, part) => (part?.constructor === Object ? change(part) : part));

/** A stored `Message` has no place for `additional_kwargs`, nor for keys that LangChain moves there. */
export const extraKeysAreDropped = (result) => everywhere(result, ({ additional_kwargs, ...rest }) => rest);

/** A stored `Message` has one text, so `content` is a list only if the message has files. */
export const textBlocksBecomeText = (result) =>
  everywhere(result, (it) =>
    Array.isArray(it.content) ? { ...it, content: it.content.map((block) => block.text).join("") } : it,
  );

/** A question also names its node and the type of its answer, which the studio shows. */
export const questionsSayMore = (result) => everywhere(result, ({ node, response_schema, ...rest }) => rest);

/** LangGraph's update repeats the messages that the subgraph was given. Clients merge by id, so it is the same. */
export const aSubgraphWritesOnlyWhatItAdded = (result) =>
  everywhere(result, (it) =>
    it.helper ? { helper: { messages: it.helper.messages.filter(({ type }) => type !== "human") } } : it,
  );

/**
 * LangGraph stores a checkpoint before every input, and counts two steps for the input. Here an input is
 * stored at once, and a page branches from the end of the turn before, which has the same state.
 */
export function onlyTheFirstTurnHasAStart(history) {
  const isLaterStart = (state) => state.source === "input" && state.parent;
  const parentOf = (state, older) => (older && isLaterStart(older) ? older.parent : state.parent);
  return history.flatMap(({ step, ...state }, index) =>
    isLaterStart(state) ? [] : { ...state, parent: parentOf(state, history[index + 1]) },
  );
}

/** After `setLatest`, the reference has the old version's number but keeps the newest one's context. */
export const anOldVersionHasItsOwnContext = ({ restored: { context, ...restored }, replyOfRestored, ...rest }) => ({
  restored,
  ...rest,
});
