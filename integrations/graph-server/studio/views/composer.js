// The box in which a person writes to an agent.
import { same } from "../format.js";
import { sendInput, startThread } from "../model/actions.js";
import { model } from "../model/model.js";
import { isIdle, isInPast, numberOf, onScreen, pauses } from "../model/thread.js";
import { attempt, draft, html, icon, useLayoutEffect, useRef } from "./ui.js";

const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const NOTHING = { text: "", images: [], isHeld: false };

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

function post(field, { text, images }) {
  const blocks = [
    { type: "text", text },
    ...images.map((url) => ({ type: "image_url", image_url: { url } })),
  ];
  // A field with no reducer is replaced, so it must be sent whole.
  const hasReducer = "x-reducer" in model.graph.schema.properties[field];
  const earlier = hasReducer ? [] : (model.thread?.shown.values[field] ?? []);
  const input = { [field]: [...earlier, { role: "user", content: images.length > 0 ? blocks : text }] };
  return model.thread ? sendInput(onScreen(), input) : startThread(input, text);
}

function hint(isHeld) {
  if (isHeld) return "This will be sent when the run has finished.";
  if (isInPast()) return `A message starts a branch from #${numberOf(model.thread.shown)}.`;
  return pauses().length > 0 && "A message abandons the open question.";
}

export function Composer({ field, onSend }) {
  const key = { message: model.graph.id, thread: model.thread?.id };
  const [written = NOTHING, write] = draft(key);
  const latest = () => draft(key)[0] ?? NOTHING;
  const picker = useRef();
  const isReady = model.thread ? isIdle() : !model.isActing;

  const send = attempt(async () => {
    if (written.text.trim() === "" && written.images.length === 0) return;
    if (!isReady) return write({ ...written, isHeld: true });
    write();
    onSend();
    try {
      await post(field, written);
    } catch (error) {
      const { text, images } = latest();
      write({
        text: [written.text, text].filter(Boolean).join("\n"),
        images: [...written.images, ...images],
      });
      throw error;
    }
  });
  const lastKey = useRef(key);
  useLayoutEffect(() => {
    const [from, [early, setEarly]] = [lastKey.current, draft(lastKey.current)];
    lastKey.current = key;
    // What is typed while the first message is on its way belongs to the thread that this message starts.
    if (early && !from.thread && key.thread && model.isActing) {
      write(early);
      setEarly();
      return;
    }
    // A message is held only while its thread stays on the screen.
    if (!same(from, key) && early?.isHeld) setEarly({ ...early, isHeld: false });
    if (!written.isHeld || !isReady) return;
    write({ ...written, isHeld: false });
    // A question or a failure must be seen first, so the message then stays in its box.
    if (model.thread?.head.next.length === 0) send();
  });

  const attach = attempt(async (files) => {
    const images = await Promise.all([...files].filter(({ type }) => IMAGES.includes(type)).map(dataUrl));
    if (images.length > 0) write({ ...latest(), images: [...latest().images, ...images] });
    picker.current.value = "";
  });
  const onKeyDown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  };
  const onInput = ({ target }) => write({ images: written.images, text: target.value });
  const thumbnail = (url, index) => html`
    <button
      class="thumbnail"
      aria-label="Remove image ${index + 1}"
      title="Remove"
      onClick=${() => write({ ...written, images: written.images.toSpliced(index, 1) })}
    >
      <img src=${url} alt="" />
    </button>
  `;
  return html`
    <footer class="composer">
      <p class="hint" role="status">${hint(written.isHeld)}</p>
      <div class="buttons">${written.images.map(thumbnail)}</div>
      <div class="beside">
        <textarea
          id="message"
          rows="1"
          aria-label="Message"
          placeholder="Message"
          enterkeyhint="send"
          value=${written.text}
          onInput=${onInput}
          onKeyDown=${onKeyDown}
          onPaste=${({ clipboardData }) => attach(clipboardData.files)}
        />
        <input
          ref=${picker}
          type="file"
          hidden
          multiple
          accept=${IMAGES.join()}
          onChange=${({ target }) => attach(target.files)}
        />
        <button
          class="quiet"
          aria-label="Attach an image"
          title="Attach an image"
          onClick=${() => picker.current.click()}
        >
          ${icon("image")}
        </button>
        <button class="primary" aria-label="Send" title="Send" onClick=${send}>${icon("send")}</button>
      </div>
    </footer>
  `;
}
