const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("voteql").get("path"), args: ["lsp"] };
  const options = { documentSelector: [{ language: "voteql" }] };
  client = new LanguageClient("voteql", "VoteQL", server, options);
  return client.start();
};

exports.deactivate = () => client?.stop();
