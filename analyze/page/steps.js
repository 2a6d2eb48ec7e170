/* The command that searches a step's commits, ready to copy. */
/* global copyButton */
/* exported offerBisectCommands */

function offerBisectCommands() {
  for (const command of document.querySelectorAll(".bisect"))
    command.after(copyButton("Copy command", () => command.textContent));
}
