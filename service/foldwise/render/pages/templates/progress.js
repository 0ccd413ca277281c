// Updates the progress in place, because a reload would take the focus off the Cancel button.
const progress = document.getElementById("progress");

async function update() {
  const answer = await fetch(progress.dataset.job + "?wait=1");
  if (answer.status >= 500) throw new Error("The server is not ready.");
  const job = await answer.json();
  if (job.status !== "queued" && job.status !== "running") return location.reload();
  const html = await (await fetch(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("progress");
  if (fresh) progress.replaceChildren(...fresh.childNodes);
  follow(0);
}

function follow(milliseconds) {
  setTimeout(() => update().catch(() => follow(3000)), milliseconds);
}

follow(0);
