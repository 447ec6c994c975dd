// A dashboard is drawn again as soon as a list of its toolbar changes, unless that opens the fields for a period.
for (const form of document.querySelectorAll("[data-toolbar]")) {
  const isCustom = () => form.elements.range.value === "custom";
  form.addEventListener("change", ({ target }) => {
    if (target.matches("select") && !(target.name === "range" && isCustom())) form.requestSubmit();
    if (!target.matches(".several :is(:checked, [type=text])")) return;
    // All and single values rule each other out.
    for (const other of target.closest(".several").querySelectorAll(":checked")) {
      if ((other.value === "*") !== (target.value === "*")) other.checked = false;
    }
  });
  form.addEventListener("submit", () => (form.ariaBusy = "true"));
  form.addEventListener("formdata", ({ formData }) => {
    for (const unused of isCustom() ? ["range"] : ["start", "end"]) formData.delete(unused);
  });
  // Back brings a page as it was left, with the choice that led away from it above the figures of the one before.
  addEventListener("pageshow", ({ persisted }) => {
    form.ariaBusy = null;
    if (persisted) form.reset();
  });
  document.addEventListener("click", ({ target }) => {
    for (const list of form.querySelectorAll(".several[open]")) list.open = list.contains(target);
  });
}
