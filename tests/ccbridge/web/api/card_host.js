// A chat host around the reference bridge. As the specification asks, it sandboxes the card and builds its
// policy from the resource's metadata. `callTool` is the test's way to the MCP server.
window.showCard = async ({ resource, given, result, hostContext }) => {
  const domains = resource._meta.ui.csp.resourceDomains.join(" ");
  const policy = `default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: ${domains}; media-src data: ${domains}`;
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", title: "Card" });
  frame.style = "display: block; width: 100%; border: 0";
  document.body.replaceChildren(frame);

  const capabilities = { serverTools: {}, openLinks: {}, updateModelContext: { text: {} } };
  const bridge = new McpApps.AppBridge(null, { name: "test", version: "1" }, capabilities, { hostContext });
  Object.assign(window, { bridge, opened: [], told: [] });
  bridge.oncalltool = (params) => callTool(params.name, params.arguments);
  bridge.onopenlink = async ({ url }) => (opened.push(url), {});
  bridge.onupdatemodelcontext = async ({ content }) => (window.told = content, {});
  bridge.onsizechange = ({ height }) => { frame.style.height = `${height}px`; };
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: given });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new McpApps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = resource.text.replace("<head>", `<head><meta http-equiv="Content-Security-Policy" content="${policy}">`);
};
