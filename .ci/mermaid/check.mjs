// Gives every diagram in the named files to the real Mermaid. Where a diagram lists its declared
// edges in `%% edge` comments, the edges that Mermaid draws must be exactly those.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
window.HTMLCanvasElement.prototype.getContext = () => null;
const { default: mermaid } = await import("mermaid");

function diagramsIn(file) {
  const text = readFileSync(file, "utf8");
  if (file.endsWith(".md")) return [...text.matchAll(/```mermaid\n(.*?)```/gs)].map((block) => block[1]);
  return [text.slice(text.indexOf("flowchart"))];
}

// Long labels are wrapped, so spaces cannot be compared.
const squeeze = (text) => text.replace(/\s/g, "");

async function drawnEdges(source) {
  const page = document.createElement("div");
  page.innerHTML = (await mermaid.render("diagram", source)).svg;
  const text = (kind, id) => squeeze(page.querySelector(`.${kind}[data-id="${id}"]`)?.textContent ?? "");
  const edges = [...page.querySelectorAll(".edge")].map((edge) => {
    const [, from, to] = edge.getAttribute("data-ast").match(/^e:(\w+)>(\w+)/);
    return { from, to, label: text("edgeLabel", edge.getAttribute("data-id")) };
  });
  const name = (id) => text("node", id).replace("(deferred)", "");
  const isJoin = (id) => /^join\d+$/.test(id);
  const members = (join) => edges.filter((edge) => edge.to === join).map((edge) => name(edge.from));
  const sources = (id) => (id === "START" ? [] : isJoin(id) ? members(id) : [name(id)]);
  return edges.filter((edge) => !isJoin(edge.to)).map((edge) => [sources(edge.from), name(edge.to), edge.label]);
}

let [parsed, compared] = [0, 0];
for (const file of process.argv.slice(2)) {
  for (const source of diagramsIn(file)) {
    await mermaid.parse(source).catch((error) => assert.fail(`${file}: ${error.message}`));
    parsed += 1;
    const declared = [...source.matchAll(/^%% edge (\w+)$/gm)].map((hex) => JSON.parse(squeeze(Buffer.from(hex[1], "hex").toString())));
    if (declared.length > 0) assert.deepEqual(await drawnEdges(source), declared, file);
    compared += declared.length;
  }
}
assert.ok(parsed > 0 && compared > 0);
console.log(`Mermaid parsed ${parsed} diagrams, and drew ${compared} edges as declared`);
