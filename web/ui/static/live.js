
// The parts of pages that ask the server something and show its reply in place.

// ask returns a reply, or null if the server answered with a redirect.
async function ask(url, form) {
  try {
    const response = await fetch(url, {
      method: form ? "POST" : "GET",
      body: form && new URLSearchParams(new FormData(form)),
      headers: { Accept: "application/json" },
      redirect: "manual",
    });
    return response.type === "opaqueredirect" ? null : await response.json();
  } catch {
    return { tone: "warn", message: "Spanglass did not answer.", hint: "Check your connection and try again." };
  }
}

function show(place, reply) {
  place.dataset.tone = reply.tone;
  place.querySelector("[data-message]").textContent = reply.message;
  place.querySelector("[data-hint]").textContent = reply.hint ?? "";
}

const signedOut = { tone: "bad", message: "Your session has ended, so nothing was saved.", hint: "Sign in, then send this form again." };

// A form with secrets stays on the page when it fails, as the server never sends them back.
for (const form of document.querySelectorAll("form[data-stay]")) {
  const outcome = form.querySelector("[data-outcome]");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    outcome.hidden = true;
    const reply = (await ask(form.action, form)) ?? signedOut;
    if (reply.location) return location.assign(reply.location);
    drafts.keep(form, true);
    form.ariaBusy = null;
    outcome.querySelector("[data-signin]").hidden = reply !== signedOut;
    show(outcome, reply);
    outcome.hidden = false;
    const offer = form.querySelector("[data-offer]");
    if (offer) offer.hidden = !reply.offer;
    if (offer && reply.offer) offer.querySelector("a").href = reply.offer;
    (reply.offer ? offer : outcome).scrollIntoView({ block: "nearest" });
  });
}

// The tabs of a form lead to another form, which starts with the same choices.
for (const tab of document.querySelectorAll("form[data-stay] .tabs a")) {
  tab.closest("form").addEventListener("change", ({ target }) => {
    if (target.name !== "instance" && target.name !== "tunnel") return;
    const address = new URL(tab.href);
    address.searchParams.set(target.name, target.value);
    tab.href = address;
  });
}

// What was made in another tab can be chosen on coming back, with nothing that was typed here lost.
for (const select of document.querySelectorAll("select[data-options]")) {
  addEventListener("focus", async () => {
    for (const [name, id] of Object.entries((await ask(select.dataset.options))?.ids ?? {})) {
      if ([...select.options].some((option) => option.value === name)) continue; // a namesake stays refused
      select.form.elements.seen_choices.value += ` ${id}`;
      select.add(new Option(name, name));
      if (!select.value && select.form.querySelector("[data-offer]:not([hidden])")) select.value = name;
    }
  });
}

// Datasources are checked a few at a time, so that slow ones leave the browser connections to navigate with.
const unchecked = [...document.querySelectorAll("form[data-health]")];
async function checkHealth(form) {
  show(form, { tone: "busy", message: "Checking…" });
  const reply = (await ask(form.action, form)) ?? { tone: "warn", message: "Sign in again to check." };
  const verdict = { good: "Healthy", bad: "Failing" }[reply.tone] ?? "Not checked";
  show(form, { tone: reply.tone, message: verdict, hint: `${reply.message} ${reply.hint ?? ""}` });
  if (reply.tone !== "good") form.closest("[data-unless-healthy]")?.removeAttribute("hidden");
}
for (const form of unchecked) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    checkHealth(form);
  });
}
for (let workers = 0; workers < 3; workers++) {
  (async () => {
    while (unchecked.length) await checkHealth(unchecked.shift());
  })();
}

// Waiting for a call or a client slows down, so that a forgotten tab costs the server little.
for (const place of document.querySelectorAll("[data-watch]")) {
  (async () => {
    for (let wait = 500; ; wait = Math.min(wait * 1.05, 15000)) {
      await new Promise((wake) => setTimeout(wake, wait));
      if (document.hidden) continue;
      const reply = await ask(place.dataset.watch);
      if (!reply) return show(place, { tone: "warn", message: "You are signed out." });
      if (reply.message !== place.querySelector("[data-message]").textContent) show(place, reply);
      if (reply.tone === "good" && "reload" in place.dataset) return location.reload();
      if (reply.tone === "good" || reply.tone === "bad") return;
    }
  })();
}
