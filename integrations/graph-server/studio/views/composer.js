// The box in which a person writes to an agent.
import { sendInput, startThread } from "../model/actions.js";
import { model } from "../model/model.js";
import { isIdle, isInPast, numberOf, onScreen, pauses } from "../model/thread.js";
import { attempt, draft, html, icon, useLayoutEffect, useRef, useState } from "./ui.js";

const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const NOTHING = { text: "", images: [] };

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

function post(field, { text, images }) {
  const blocks = [{ type: "text", text }, ...images.map((url) => ({ type: "image_url", image_url: { url } }))];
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
  const key = ["message", model.graph.id, model.thread?.id];
  const [written = NOTHING, write] = draft(key);
  const latest = () => draft(key)[0] ?? NOTHING;
  // This is the key of a message that was sent during a run.
  const [held, setHeld] = useState(null);
  const picker = useRef();
  const isHeld = held === String(key);
  const isReady = model.thread ? isIdle() : !model.isActing;

  const send = attempt(async () => {
    if (written.text.trim() === "" && written.images.length === 0) return;
    if (!isReady) return setHeld(String(key));
    write();
    onSend();
    try {
      await post(field, written);
    } catch (error) {
      const { text, images } = latest();
      write({ text: [written.text, text].filter(Boolean).join("\n"), images: [...written.images, ...images] });
      throw error;
    }
  });
  useLayoutEffect(() => {
    if (!held || (isHeld && !isReady)) return;
    setHeld(null);
    // A question or a failure must be seen first, so the message then stays in its box.
    if (isHeld && model.thread?.head.next.length === 0) send();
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
  const onInput = ({ target }) => {
    setHeld(null);
    write({ ...written, text: target.value });
  };
  const thumbnail = (url, index) => html`
    <button class="thumbnail" aria-label="Remove image ${index + 1}" title="Remove"
      onClick=${() => write({ ...written, images: written.images.toSpliced(index, 1) })}><img src=${url} alt="" /></button>
  `;
  return html`
    <footer class="composer">
      <p class="hint" role="status">${hint(isHeld)}</p>
      <div class="buttons">${written.images.map(thumbnail)}</div>
      <div class="beside">
        <textarea id="message" rows="1" aria-label="Message" placeholder="Message" enterkeyhint="send" value=${written.text}
          onInput=${onInput} onKeyDown=${onKeyDown} onPaste=${({ clipboardData }) => attach(clipboardData.files)} />
        <input ref=${picker} type="file" hidden multiple accept=${IMAGES.join()} onChange=${({ target }) => attach(target.files)} />
        <button class="quiet" aria-label="Attach an image" title="Attach an image" onClick=${() => picker.current.click()}>${icon("image")}</button>
        <button class="primary" aria-label="Send" title="Send" onClick=${send}>${icon("send")}</button>
      </div>
    </footer>
  `;
}
