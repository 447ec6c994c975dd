
// A form that was sent and not saved is filled in again after a reload, Back or a sign-in. Only the
// fields that the person changed are kept, so they land on top of what others have changed since.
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
  const isTicked = (field) => field.type === "checkbox" || field.type === "radio";
  const keyOf = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);
  const fieldsOf = (form) => [...form.elements].filter((field) => field.name && field.type !== "hidden");
  const isSecret = (field) => field.type === "password" || "secret" in field.dataset || /\S:[^/\s]+@/.test(field.value);
  // Some pages have a form of one address for each row.
  const nameOf = (form) => [form.getAttribute("action"), ...["signed_in_as", "datasource", "email", "instance"]
    .map((name) => form.querySelector(`[type=hidden][name=${name}]`)?.value)].join(" ");
  function isChanged(field) {
    if (isTicked(field)) return field.checked !== field.defaultChecked;
    if (!field.options) return field.value !== field.defaultValue;
    return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  }

  function keep(form, unsaved) {
    if (!here.startsWith("/o/") || !form.elements.signed_in_as) return;
    const earlier = answers && read()?.form === nameOf(form) ? read() : null;
    const draft = { page: here, form: nameOf(form), fields: {}, secrets: [], unsaved };
    for (const field of fieldsOf(form)) {
      if (!isChanged(field) && !(keyOf(field) in (earlier?.fields ?? {}))) continue;
      if (isSecret(field)) draft.secrets.push(field.name);
      else draft.fields[keyOf(field)] = isTicked(field) ? field.checked : field.value;
    }
    write(draft);
  }

  function restore(draft) {
    const form = [...document.forms].find((one) => nameOf(one) === draft.form);
    if (!form || Object.keys(draft.fields).length + draft.secrets.length === 0) return;
    for (const field of fieldsOf(form)) {
      if (keyOf(field) in draft.fields) field[isTicked(field) ? "checked" : "value"] = draft.fields[keyOf(field)];
      // Left blank, it would keep the old secret without a word.
      if (draft.secrets.includes(field.name) && field.checkVisibility() && !field.closest("[data-mode], details")) field.required = true;
    }
    const notice = document.querySelector("[data-restored]");
    notice.hidden = false;
    notice.querySelector("span").hidden = draft.secrets.length === 0;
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
