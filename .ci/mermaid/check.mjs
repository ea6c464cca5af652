// Gives every diagram in the named files to the real Mermaid. Where a diagram lists its declared
// edges in `%% edge` comments, the edges that Mermaid found must be exactly those.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");

function diagramsIn(file) {
  const text = readFileSync(file, "utf8");
  if (file.endsWith(".md")) return [...text.matchAll(/```mermaid\n(.*?)```/gs)].map((block) => block[1]);
  return [text.slice(text.indexOf("flowchart"))];
}

// Mermaid holds entities as placeholders until it draws them.
function shown(label) {
  const element = document.createElement("div");
  element.innerHTML = label.replaceAll("ﬂ°°", "&#").replaceAll("ﬂ°", "&").replaceAll("¶ß", ";");
  return element.textContent;
}

async function drawnEdges(source) {
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(source);
  const name = (id) => shown(db.getVertices().get(id).text).replace(" (deferred)", "");
  const isJoin = (id) => /^join\d+$/.test(id);
  const edges = db.getEdges();
  const members = (join) => edges.filter((edge) => edge.end === join).map((edge) => name(edge.start));
  const sources = (id) => (id === "START" ? [] : isJoin(id) ? members(id) : [name(id)]);
  return edges.filter((edge) => !isJoin(edge.end)).map((edge) => [sources(edge.start), name(edge.end), shown(edge.text)]);
}

let [parsed, compared] = [0, 0];
for (const file of process.argv.slice(2)) {
  for (const source of diagramsIn(file)) {
    await mermaid.parse(source).catch((error) => assert.fail(`${file}: ${error.message}`));
    parsed += 1;
    const declared = [...source.matchAll(/^%% edge (\w+)$/gm)].map((hex) => JSON.parse(Buffer.from(hex[1], "hex")));
    if (declared.length > 0) assert.deepEqual(await drawnEdges(source), declared, file);
    compared += declared.length;
  }
}
assert.ok(parsed > 0 && compared > 0);
console.log(`Mermaid parsed ${parsed} diagrams, and drew ${compared} edges as declared`);
