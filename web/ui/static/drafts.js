
// A form that was sent and not saved is filled in again after a reload, Back or a sign-in. Only the
// fields that the person changed are kept, each with what it held, so none undoes another's change.
// A draft stays in this tab, and holds no secret.
const drafts = (() => {
  const { answers, ended } = document.body.dataset;
  // As the answer to a post, this page would be sent again by a reload, and be an error after Back.
  if (answers) history.replaceState(null, "", answers);
  const here = location.pathname + location.search;

  function read() {
    try {
      return JSON.parse(sessionStorage.draft);
    } catch {
      return null;
    }
  }
  function write(draft) {
    try {
      sessionStorage.draft = JSON.stringify(draft);
    } catch {
      // The browser allows no storage.
    }
  }
  const keyOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
  const fieldsOf = (form) => [...form.elements].filter((field) => field.name && field.type !== "hidden");
  // Some pages have a form of one address for each row.
  const nameOf = (form) => [form.getAttribute("action"), ...["signed_in_as", "datasource", "email", "instance"]
    .map((name) => form.querySelector(`[type=hidden][name=${name}]`)?.value)].join(" ");
  function isSecret(field) {
    if (field.type === "password" || "secret" in field.dataset) return true;
    // A URL may have a credential before its host or in its query, and may be typed without a scheme.
    return (/url|issuer/.test(field.name) ? /[@?#]/ : /:\/\/.*[@?]|\S:[^/\s]+@/).test(field.value);
  }

  // The radio buttons of one name count as one field, with options.
  const optionsOf = (field) =>
    field.type === "radio" ? fieldsOf(field.form).filter((one) => one.name === field.name) : field.options && [...field.options];
  function typedIn(field) {
    if (field.type === "radio") return optionsOf(field).find((one) => one.checked)?.value ?? "";
    return field.type === "checkbox" ? field.checked : field.value;
  }
  function drawnIn(field) {
    if (field.type === "radio") return optionsOf(field).find((one) => one.defaultChecked)?.value ?? "";
    if (field.options) return (optionsOf(field).find((one) => one.defaultSelected) ?? field.options[0])?.value ?? "";
    return field.type === "checkbox" ? field.defaultChecked : field.defaultValue;
  }

  function keep(form, unsaved) {
    if (!here.startsWith("/o/") || !form.elements.signed_in_as) return;
    // A refused form is drawn with what was posted, so only its draft knows what was stored.
    const earlier = answers && read()?.form === nameOf(form) ? read().fields : {};
    const draft = { page: here, form: nameOf(form), fields: {}, secrets: [], unsaved };
    for (const field of fieldsOf(form)) {
      const typed = typedIn(field);
      const was = earlier[keyOf(field)]?.was ?? drawnIn(field);
      if (typed === was) continue;
      if (isSecret(field)) draft.secrets.push(field.name);
      else draft.fields[keyOf(field)] = { typed, was };
    }
    write(draft);
  }

  // fill puts back what was typed, unless that would undo a colleague's change or is no longer a choice.
  function fill(field, { typed, was }) {
    const options = optionsOf(field);
    const clashes = ![was, typed].includes(drawnIn(field)) || options?.every((one) => one.value !== typed);
    if (!clashes) {
      if (field.type === "radio") field.checked = field.value === typed;
      else field[field.type === "checkbox" ? "checked" : "value"] = typed;
    } else if (field.type !== "radio" || field === options.at(-1)) {
      const note = document.createElement("div");
      note.className = "notice warn clash";
      note.textContent = `This has changed meanwhile. ${typed === "" ? "You had left it empty." : `You had entered: ${typed}`}`;
      (field.closest("label") ?? field).after(note);
      field.closest("details")?.setAttribute("open", "");
    }
  }

  function restore(draft) {
    const form = [...document.forms].find((one) => nameOf(one) === draft.form);
    if (!form || Object.keys(draft.fields).length + draft.secrets.length === 0) return;
    for (const field of fieldsOf(form)) {
      if (Object.hasOwn(draft.fields, keyOf(field))) fill(field, draft.fields[keyOf(field)]);
      // Left blank, it would keep the old secret without a word.
      if (draft.secrets.includes(field.name) && field.checkVisibility() && !field.closest("[data-mode], details")) field.required = true;
    }
    const notice = document.querySelector("[data-restored]");
    notice.hidden = false;
    notice.querySelector("[data-secrets]").hidden = draft.secrets.length === 0;
    notice.querySelector("[data-clashes]").hidden = !form.querySelector(".clash");
    notice.querySelector("button").addEventListener("click", () => {
      write(null);
      location.reload();
    });
  }

  const draft = read();
  const returned = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (draft && (answers || ended !== undefined)) {
    write({ ...draft, unsaved: true, ended: draft.ended || ended !== undefined });
  } else if (draft?.unsaved && draft.page === here && (returned || draft.ended)) {
    write({ ...draft, ended: false });
    restore(draft);
  } else if (draft && (!draft.unsaved || draft.page === here)) {
    write(null);
  }
  document.addEventListener("submit", ({ target }) => target.method === "post" && !target.matches("[data-health], [data-no-draft]") && keep(target, false));
  return { keep };
})();
