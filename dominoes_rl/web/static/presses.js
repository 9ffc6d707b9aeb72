// The page can change between the halves of a double press, and the second half must not act on what is new.

const DOUBLE_PRESS = 500; // milliseconds, which is most systems' limit for a double click
const SAME_SPOT = 32; // pixels

let last = null; // the latest press that counted
let deafUntil = -Infinity;
export let usingKeys = false;

/** For a result: a press on it that comes this soon was meant for the position before. */
export const protectResult = () => (deafUntil = performance.now() + DOUBLE_PRESS);

addEventListener("pointerdown", () => (usingKeys = false), true);
addEventListener("keydown", ({ key }) => {
  usingKeys = true;
  if (key !== "Enter" && key !== " ") last = null; // the player has chosen something else
}, true);

addEventListener("click", (event) => {
  if (!event.isTrusted) return;
  const control = event.target.closest("label") ?? event.target.closest("button, select, input");
  const press = {
    time: event.timeStamp,
    spot: usingKeys ? null : [event.clientX, event.clientY],
    name: control?.id || control,
  };
  const mayRepeat = control?.matches("label, select, input, [data-repeats]") && press.name === last?.name;
  const isEarly = press.time < deafUntil && event.target.closest("#result");
  if (isEarly || (isSecondHalf(press) && !mayRepeat)) {
    event.preventDefault();
    event.stopPropagation();
  } else if (control) {
    last = press;
  }
}, true);

function isSecondHalf({ time, spot }) {
  if (!last || time - last.time > DOUBLE_PRESS) return false;
  if (!spot || !last.spot) return spot === last.spot;
  return Math.hypot(spot[0] - last.spot[0], spot[1] - last.spot[1]) < SAME_SPOT;
}
