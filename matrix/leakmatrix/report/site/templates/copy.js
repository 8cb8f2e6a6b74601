
for (const line of all(".paste")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  const code = line.querySelector("code");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a page served without TLS has no clipboard
    }
  });
  line.append(button);
}
