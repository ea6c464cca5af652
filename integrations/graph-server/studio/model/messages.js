// Reads the messages of either dialect into one form.

const ROLES = { human: "user", ai: "assistant", AIMessageChunk: "assistant" };

export const isMessageSchema = (schema) =>
  schema?.title === "Message" && ["content", "tool_calls"].every((name) => schema.properties?.[name]);

/** The name of the state's list of messages, if it has one. */
export function conversationField(graph) {
  const { properties = {}, propertyOrdering = [] } = graph?.schema ?? {};
  return ["messages", ...propertyOrdering].find((name) => isMessageSchema(properties[name]?.items));
}

function readFile(file) {
  const [type, data] = [file.media_type ?? file.mime_type, file.$base64 ?? file.base64];
  const url = file.image_url?.url ?? file.url ?? `data:${type};base64,${data}`;
  return { url, type: type ?? /^data:([^;,]*)/.exec(url)?.[1] ?? "file" };
}

function readUsage({ usage, usage_metadata: counts }) {
  return counts ? { input: counts.input_tokens, output: counts.output_tokens } : usage;
}

export function readMessage(message) {
  const blocks = Array.isArray(message.content) ? message.content : [{ type: "text", text: message.content }];
  const calls = [...(message.tool_calls ?? []), ...(message.invalid_tool_calls ?? [])];
  return {
    id: message.id,
    role: message.role ?? ROLES[message.type] ?? message.type,
    name: message.name,
    text: blocks.map((block) => block.text ?? "").join(""),
    files: [...blocks.filter(({ type }) => type !== "text"), ...(message.files ?? [])].map(readFile),
    calls: calls.map((call) => ({ id: call.id, name: call.name, args: call.args ?? call.arguments })),
    callId: message.tool_call_id,
    isError: message.is_error || message.status === "error",
    isCutOff: message.truncated || message.response_metadata?.finish_reason === "length",
    usage: addUsage(null, readUsage(message)),
  };
}

export function addUsage(sum, usage) {
  if (!usage?.input && !usage?.output) return sum;
  return { input: (sum?.input ?? 0) + (usage.input ?? 0), output: (sum?.output ?? 0) + (usage.output ?? 0) };
}

/** Adds a piece to a streamed reply. Until the reply is stored, its calls' arguments are text. */
export function addChunk(reply, piece, callPieces = []) {
  const calls = [...(reply?.calls ?? [])];
  for (const { index, id, name, args } of callPieces)
    calls[index] = { id, name, ...calls[index], args: (calls[index]?.args ?? "") + args };
  return { ...piece, text: (reply?.text ?? "") + piece.text, calls, usage: piece.usage ?? reply?.usage };
}

/** Adds those of `more` that `messages` lack. The native dialect streams under ids that it does not store. */
export function merge(messages, more) {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
  const isKnown = ({ id, role, text }, index) =>
    id
      ? messages.some((known) => known.id === id) ||
        (role === "assistant" && text !== "" && turn.some((known) => known.text === text))
      : messages[index]?.text === text;
  return [...messages, ...more.filter((message, index) => !isKnown(message, index))];
}

/** Moves each tool's result into the call that it answers. */
export function withResults(messages) {
  const calls = new Map();
  return messages.flatMap((message) => {
    const call = message.role === "tool" && calls.get(message.callId);
    if (call && !call.result) {
      call.result = message;
      return [];
    }
    const own = message.calls.map((call) => ({ ...call }));
    for (const call of own) calls.set(call.id, call);
    return [{ ...message, calls: own }];
  });
}
