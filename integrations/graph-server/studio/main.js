// Starts the page. The files in `model` follow the server and act on it, and those in `views` draw the model.
import { onNavigate } from "./model/address.js";
import { relist } from "./model/listing.js";
import { onChange } from "./model/model.js";
import { arrive } from "./model/sync.js";
import { h, render } from "./vendor/preact.js";
import { App } from "./views/app.js";
import { onKey } from "./views/commands.js";

onChange(() => render(h(App), document.body));
onNavigate(() => {
  arrive();
  relist();
});
addEventListener("keydown", onKey);
