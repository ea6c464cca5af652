// Draws Markdown from its tokens. No HTML is ever made or parsed, so HTML in the text stays text.
import { Lexer } from "../vendor/marked.js";
import { h } from "../vendor/preact.js";
import { html, useMemo } from "./ui.js";

/** Some texts take the lexer time that grows faster than their length. */
const LONGEST = 30_000;
const DEEPEST = 24;
const TAGS = {
  paragraph: "p",
  blockquote: "blockquote",
  strong: "strong",
  em: "em",
  del: "del",
  list_item: "li",
};

/** A link if `url` is one to the web, and otherwise only its content. */
export const outsideLink = (url, content) =>
  /^(https?:\/\/|mailto:)/i.test(url)
    ? html`<a href=${url} title=${url} target="_blank" rel="noopener noreferrer">${content}</a>`
    : content;

const cells = (tag, row) =>
  h(
    "tr",
    null,
    row.map(({ tokens, align }) => h(tag, { style: { textAlign: align } }, tokens.map(draw))),
  );

function draw(token) {
  const { type, text, tokens } = token;
  switch (type) {
    case "space":
    case "def":
      return null;
    case "text":
    case "escape":
      return tokens?.map(draw) ?? text;
    case "heading":
      return h(`h${Math.min(6, token.depth + 2)}`, null, tokens.map(draw));
    case "code":
      return html`<pre tabindex="0"><code>${text}</code></pre>`;
    case "codespan":
      return h("code", null, text);
    case "br":
    case "hr":
      return h(type);
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "list":
      return token.ordered
        ? h("ol", { start: token.start }, token.items.map(draw))
        : h("ul", null, token.items.map(draw));
    case "table":
      return h(
        "table",
        null,
        h("thead", null, cells("th", token.header)),
        h(
          "tbody",
          null,
          token.rows.map((row) => cells("td", row)),
        ),
      );
    case "link":
      return outsideLink(token.href, tokens.map(draw));
    case "image":
      // Fetching an image would let a model send what it knows to any host.
      return outsideLink(token.href, `Image: ${text || token.href}`);
    default:
      return TAGS[type] ? h(TAGS[type], null, tokens.map(draw)) : token.raw;
  }
}

const depthOf = (tokens = []) =>
  tokens.reduce((most, token) => Math.max(most, 1 + depthOf(token.tokens ?? token.items)), 0);

function parse(text) {
  const plain = html`<p class="text">${text}</p>`;
  try {
    const tokens = text.length <= LONGEST && new Lexer({ gfm: true, breaks: true }).lex(text);
    return tokens && depthOf(tokens) <= DEEPEST ? tokens.map(draw) : plain;
  } catch {
    // Deep nesting overflows the stack.
    return plain;
  }
}

export const Markdown = ({ text }) => useMemo(() => html`<div class="markdown">${parse(text)}</div>`, [text]);
