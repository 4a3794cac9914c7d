// Sends the fields as typed and shows the reply. The server does all the arithmetic and wording.
"use strict";

const fields = [...document.querySelectorAll("[data-name]")];
const form = document.getElementById("case");
let latest = 0;

function show(reply) {
  for (const id of ["headline", "sentence", "ranges", "caution", "error"]) {
    const element = document.getElementById(id);
    element.textContent = [reply[id] ?? []].flat().join(" ");
    element.hidden = !element.textContent;
  }
}

async function update() {
  const mine = ++latest;
  const values = Object.fromEntries(fields.map((field) => [field.dataset.name, field.value]));
  let reply;
  try {
    const response = await fetch("answer", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(values),
    });
    reply = await response.json();
  } catch {
    reply = { error: "The estimator is not answering. Check that it is still running." };
  }
  // Replies can overtake each other; only the last question's counts.
  if (mine === latest) show(reply);
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
update();
