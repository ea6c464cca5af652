// The studio against the graphs of tests/server. One process runs all these files, so that they share a browser.
import "./trust.mjs";
import "./steering.mjs";
import "./chat.mjs";
import "./forms.mjs";
import "./finding.mjs";
