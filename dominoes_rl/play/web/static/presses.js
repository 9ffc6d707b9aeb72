// A run of presses does one thing. The page changes under it, and the rest of the run must not act on what is new.
// A pause, another spot or another key begins a new run, so a player who means each press doesn't have to wait.
// So does any press that comes half a second after the page changed, unless it is part of a burst.

import { speak } from "./dom.js";

const PAUSE = 500; // milliseconds, which is most systems' limit for a double click
const BURST = 220; // milliseconds; nobody sees that a press was dropped, and tries again, as soon as this
const SIGN_LASTS = 1200; // milliseconds
const SAME_SPOT = { mouse: 16, finger: 32 }; // pixels
const ACTING_KEYS = new Map([["enter", "enter"], [" ", "enter"], ["d", "d"], ["p", "p"]]);

// `time`, and `key` or `spot`, are those of the run's latest press. `aim` names the control that it is meant for.
// `guardedFrom` is when it began or acted, or the position changed under it. A dropped press never moves that.
let run = { time: -Infinity };
let resultShown = -Infinity;
export let usingKeys = false;

/** A run that is under way was not meant for this position, and nor is a press that comes with a result. */
export function positionChanged({ isResult }) {
  run.isOutdated = true;
  run.guardedFrom = performance.now();
  if (isResult) resultShown = performance.now();
}

/** For a key that acts without a click. Returns whether this is the first time in its run. */
export function actsOnce() {
  const isFirst = !run.hasActed;
  run.hasActed = true;
  return isFirst;
}

const controlOf = ({ target }) => target.closest("label") ?? target.closest("button, select, input, summary");
const nameOf = (control) => control?.id || control?.dataset.key || control; // a control may be drawn anew
const isSoon = (event) => event.timeStamp - run.time <= PAUSE;
const isInRun = (event) =>
  event.timeStamp - run.time <= BURST || (isSoon(event) && event.timeStamp - run.guardedFrom <= PAUSE);

function count(event, continuesRun, press) {
  if (!continuesRun) run = { aim: nameOf(controlOf(event)), guardedFrom: event.timeStamp };
  Object.assign(run, press, { time: event.timeStamp });
}

function isMeant(control) {
  const isAimedAt = nameOf(control) === run.aim;
  return run.hasActed
    ? isAimedAt && control.matches("label, select, input, [data-repeats]")
    : isAimedAt || !run.isOutdated;
}

/** The control blinks. At a result, where the player is waiting to go on, it says what to do instead. */
function showDropped(control) {
  const isSecondPress = run.hasActed && nameOf(control) === run.aim;
  if (isSecondPress || control.dataset.sign) return;
  if (!control.closest("#result")) return control.animate({ opacity: [0.4, 1] }, 300);
  control.dataset.sign = "Too soon: press again";
  speak(control.dataset.sign);
  setTimeout(() => delete control.dataset.sign, SIGN_LASTS);
}

// Presses are counted on the way down, since one on a disabled button or with nothing in focus makes no click.
addEventListener("pointerdown", (event) => {
  usingKeys = false;
  const { clientX: x, clientY: y, pointerType } = event;
  const reach = pointerType === "mouse" ? SAME_SPOT.mouse : SAME_SPOT.finger;
  const isNear = run.spot && Math.hypot(x - run.spot.x, y - run.spot.y) < reach;
  count(event, isNear && isInRun(event), { spot: { x, y } });
}, true);

addEventListener("keydown", (event) => {
  usingKeys = true;
  const key = ACTING_KEYS.get(event.key.toLowerCase());
  count(event, key && key === run.key && (event.repeat || isInRun(event)), { key });
}, true);

// A list opens on the way down, before there is a click to drop.
addEventListener("mousedown", (event) => {
  if (event.target.closest("select") && !isMeant(controlOf(event))) event.preventDefault();
}, true);

addEventListener("click", (event) => {
  if (!event.isTrusted) return;
  if (!isSoon(event)) count(event, false); // a long press, or a screen reader's click
  const control = controlOf(event);
  if (!control || control.ariaDisabled === "true") return; // a miss can be put right at once
  const isEarly = control.closest("#result") && event.timeStamp - resultShown < PAUSE;
  if (isMeant(control) && !isEarly) {
    Object.assign(run, { hasActed: true, aim: nameOf(control), guardedFrom: event.timeStamp });
  } else {
    event.preventDefault();
    event.stopPropagation();
    showDropped(control);
  }
}, true);
