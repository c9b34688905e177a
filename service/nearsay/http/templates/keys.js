// A key presses the control that names it. Each page takes one answer, so that neither a held key nor the second half
// of a double click can answer for the pair that comes next.
let answered = false;
addEventListener("pageshow", () => { answered = false; });
addEventListener("click", event => {
  if (!event.target.closest("[data-once]")) return;
  if (answered || event.detail > 1) event.preventDefault();
  else answered = true;
});
addEventListener("keydown", event => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input")) return;
  document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`)?.click();
});
