// @ts-check
/// <reference lib="dom" />
// The report's controls set variables of the viewer's style, which does the rest.

/**
 * @param {Element} control
 * @param {string} name
 * @param {string} value
 */
function setVariable(control, name, value) {
  const viewer = control.closest(".viewer");
  if (viewer instanceof HTMLElement) viewer.style.setProperty(`--${name}`, value);
}

/** @param {Event} event */
function followSlider({ target }) {
  if (!(target instanceof HTMLInputElement)) return;
  setVariable(target, target.name, target.value);
  target.nextElementSibling?.replaceChildren(target.value);
}

/** @param {PointerEvent} event */
function aimZoom({ target, buttons, offsetX, offsetY }) {
  if (!buttons || !(target instanceof HTMLElement) || !target.matches(".heat")) return;
  setVariable(target, "x", `${100 * offsetX / target.clientWidth}%`);
  setVariable(target, "y", `${100 * offsetY / target.clientHeight}%`);
}

document.addEventListener("input", followSlider);
document.addEventListener("pointerdown", aimZoom);
document.addEventListener("pointermove", aimZoom);
