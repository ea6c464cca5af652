// An ordinary LangGraph front end. Nothing in it is particular to this server.
import { useStream } from "@langchain/langgraph-sdk/react";
import { useState } from "react";
import { createRoot } from "react-dom/client";

function Chat({ apiUrl }) {
  // The thread's id is in the address, so a reload keeps the conversation and rejoins its run.
  const [threadId, setThreadId] = useState(location.hash.slice(1) || null);
  const stream = useStream({
    apiUrl,
    assistantId: "concierge",
    threadId,
    onThreadId: (id) => setThreadId((location.hash = id)),
    reconnectOnMount: true,
    fetchStateHistory: { limit: 1000 },
  });
  // A run goes on from the end of the branch that is shown, which need not be the thread's newest.
  const checkpoint = stream.history.at(-1)?.checkpoint;

  return (
    <>
      <header>
        <h1>Concierge</h1>
        <a href="/">New chat</a>
      </header>
      <div className="scroller">
        <div className="messages" role="log">
          {stream.messages.length === 0 && (
            <p className="hint">Try “What is the weather in Oslo?” or “Book a table at Luigi’s”.</p>
          )}
          {stream.messages.map((message) => (
            <Message key={message.id} message={message} stream={stream} />
          ))}
          {stream.interrupt?.value && !stream.isLoading && (
            <Approval
              actions={stream.interrupt.value.action_requests}
              onDecide={(decisions) => stream.submit(null, { checkpoint, command: { resume: { decisions } } })}
            />
          )}
          {stream.error && <p role="alert">{stream.error.message}</p>}
        </div>
      </div>
      <Composer label="Message" onSend={(text) => stream.submit(said(text), { checkpoint })} isBusy={stream.isLoading}>
        {stream.isLoading && <Button onClick={stream.stop}>Stop</Button>}
      </Composer>
    </>
  );
}

const said = (content) => ({ messages: [{ type: "human", content }] });
const Button = (props) => <button type="button" {...props} />;

function Message({ message, stream }) {
  const [isEditing, setEditing] = useState(false);
  const { firstSeenState, branch, branchOptions } = stream.getMessagesMetadata(message) ?? {};
  // A run from the checkpoint before this message makes a branch in its place.
  const replace = (input) => stream.submit(input, { checkpoint: firstSeenState.parent_checkpoint });

  if (isEditing)
    return (
      <Composer
        label="Edited message"
        text={message.content}
        onSend={(text) => (setEditing(false), replace(said(text)))}
      >
        <Button onClick={() => setEditing(false)}>Cancel</Button>
      </Composer>
    );
  return (
    <article className={message.type}>
      <p>{message.content}</p>
      {message.tool_calls?.map((call) => (
        <Call key={call.id} {...call} />
      ))}
      {firstSeenState && !stream.isLoading && (
        <nav>
          {message.type === "human" && <Button onClick={() => setEditing(true)}>Edit</Button>}
          {message.type === "ai" && message.content && <Button onClick={() => replace(null)}>Regenerate</Button>}
          {branchOptions && (
            <Branches options={branchOptions} at={branchOptions.indexOf(branch)} onChoose={stream.setBranch} />
          )}
        </nav>
      )}
    </article>
  );
}

const Call = ({ name, args }) => (
  <p className="call">
    {name}({JSON.stringify(args)})
  </p>
);

const Branches = ({ options, at, onChoose }) => (
  <>
    <Button aria-label="Previous branch" disabled={at === 0} onClick={() => onChoose(options[at - 1])}>
      ‹
    </Button>
    <span>{`${at + 1} of ${options.length}`}</span>
    <Button aria-label="Next branch" disabled={at === options.length - 1} onClick={() => onChoose(options[at + 1])}>
      ›
    </Button>
  </>
);

function Approval({ actions, onDecide }) {
  const decide = (type) => onDecide(actions.map(() => ({ type })));
  return (
    <section className="approval">
      <p>May I do this?</p>
      {actions.map((action, index) => (
        <Call key={index} {...action} />
      ))}
      <nav>
        <Button className="primary" onClick={() => decide("approve")}>
          Approve
        </Button>
        <Button onClick={() => decide("reject")}>Reject</Button>
      </nav>
    </section>
  );
}

function Composer({ label, text: initial = "", isBusy, onSend, children }) {
  const [text, setText] = useState(initial);
  function send(event) {
    event.preventDefault();
    onSend(text);
    setText("");
  }
  return (
    <form onSubmit={send}>
      <input
        aria-label={label}
        placeholder={label}
        value={text}
        onChange={(event) => setText(event.target.value)}
        autoFocus
      />
      {children}
      <button className="primary" disabled={isBusy || !text.trim()}>
        Send
      </button>
    </form>
  );
}

const main = document.querySelector("main");
createRoot(main).render(<Chat apiUrl={main.dataset.api} />);
