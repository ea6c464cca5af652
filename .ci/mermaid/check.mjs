// Draws every diagram in the named files in Chromium, with each Mermaid in package.json. Where a diagram
// lists its declared edges in `%% edge` comments, the edges that Mermaid draws must be exactly those.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

const beside = (file) => `${import.meta.dirname}/${file}`;
const { dependencies } = JSON.parse(readFileSync(beside("package.json")));
const versions = Object.keys(dependencies).filter((name) => name.startsWith("mermaid"));

function diagramsIn(file) {
  const text = readFileSync(file, "utf8");
  if (file.endsWith(".md")) return [...text.matchAll(/```mermaid\n(.*?)```/gs)].map((block) => block[1]);
  return [text.slice(text.indexOf("flowchart"))];
}

// Long labels are wrapped, so spaces cannot be compared.
const squeeze = (text) => text.replace(/\s/g, "");

/** Runs in the page, and gives the text of each node by its id, and of each edge in order. */
async function draw(source) {
  document.body.innerHTML = (await mermaid.render("diagram", source)).svg;
  const all = (selector) => [...document.querySelectorAll(selector)];
  // Mermaid 13 gives its drawing another structure.
  if (document.querySelector(".edge[data-ast]")) {
    const label = (edge) => document.querySelector(`.edgeLabel[data-id="${edge.dataset.id}"]`)?.textContent ?? "";
    const edges = all(".edge").map((edge) => [...edge.dataset.ast.match(/^e:(\w+)>(\w+)/).slice(1), label(edge)]);
    return { nodes: Object.fromEntries(all(".node").map((node) => [node.dataset.id, node.textContent])), edges };
  }
  const nodes = Object.fromEntries(all(".node").map((node) => [node.id.match(/flowchart-(\w+)-\d+$/)?.[1], node.textContent]));
  const labels = all("g.edgeLabel");
  const pairs = (id) => Object.keys(nodes).filter((from) => id.startsWith(`${from}_`)).map((from) => [from, id.slice(from.length + 1)]);
  const ends = (link) => pairs(link.id.replace(/^.*?L_|_\d+$/g, "")).find(([, to]) => to in nodes) ?? [];
  const label = (link, index) => link.dataset.id ? document.querySelector(`.label[data-id="${link.dataset.id}"]`) : labels[index];
  return { nodes, edges: all(".flowchart-link").map((link, index) => [...ends(link), label(link, index)?.textContent ?? ""]) };
}

/** The edges in the form of the comments, where an edge from a join has all its members as sources. */
function asDeclared({ nodes, edges }) {
  const name = (id) => squeeze(nodes[id]).replace("(deferred)", "");
  const isJoin = (id) => /^join\d+$/.test(id);
  const members = (join) => edges.filter(([, to]) => to === join).map(([from]) => name(from));
  const sources = (id) => (id === "START" ? [] : isJoin(id) ? members(id) : [name(id)]);
  return edges.filter(([, to]) => !isJoin(to)).map(([from, to, label]) => [sources(from), name(to), squeeze(label)]);
}

const inOrder = (edges) => edges.map((edge) => JSON.stringify(edge)).sort();

async function check(page, version) {
  let [drawn, compared] = [0, 0];
  for (const file of process.argv.slice(2)) {
    for (const source of diagramsIn(file)) {
      const drawing = await page.evaluate(draw, source).catch((error) => assert.fail(`${version}, ${file}: ${error.message}`));
      assert.doesNotMatch(JSON.stringify(drawing), /Unsupported markdown/, `${version}, ${file}`);
      const comments = [...source.matchAll(/^%% edge (\w+)$/gm)];
      const declared = comments.map((hex) => JSON.parse(squeeze(Buffer.from(hex[1], "hex").toString())));
      if (declared.length > 0) assert.deepEqual(inOrder(asDeclared(drawing)), inOrder(declared));
      drawn += 1;
      compared += declared.length;
    }
  }
  assert.ok(drawn > 0 && compared > 0);
  console.log(`${version} drew ${drawn} diagrams, and ${compared} edges as declared`);
}

/** The manual says how many edges Mermaid allows by default, and that `maxEdges` lifts the limit. */
async function checkEdgeLimit(page, version) {
  const limit = version === "mermaid-13" ? 5000 : 500;
  const source = `flowchart TD\n${"a-->b\n".repeat(limit + 10)}`;
  const parse = () => page.evaluate((source) => mermaid.parse(source).then(() => "parsed", (error) => error.message), source);
  assert.match(await parse(), /limit/i);
  await page.evaluate(() => mermaid.initialize({ maxEdges: 10000, maxTextSize: 500000 }));
  assert.equal(await parse(), "parsed");
}

const args = ["--disable-gpu", "--disable-quic"];
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
try {
  for (const version of versions) {
    const page = await browser.newPage();
    await page.addScriptTag({ path: beside(`node_modules/${version}/dist/mermaid.min.js`) });
    await check(page, version);
    await checkEdgeLimit(page, version);
    await page.close();
  }
} finally {
  await browser.close();
}
