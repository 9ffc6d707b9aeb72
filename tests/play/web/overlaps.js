// The controls and texts that cover each other, stick out sideways or spill out of their own boxes.
async () => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const root = document.querySelector("dialog[open]") ?? document.body;
  const name = (element) => element.id || element.textContent.slice(0, 30) || element.className;
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true }) && !element.closest(".unseen, h1");
  const wanted = "button, select, summary, label, legend, p, h2, h3, th, .plate, .points, .chance, .move, #step, .remark span";
  const boxes = [...root.querySelectorAll(wanted)].filter(isShown).map((element) => [element, element.getBoundingClientRect()]);
  const faults = [];
  boxes.forEach(([element, box], index) => {
    if (box.left < -0.5 || box.right > innerWidth + 0.5) faults.push(`${name(element)} sticks out`);
    const isPlain = element.matches("button, label, legend") && !element.closest("#hand, #ends");
    if (isPlain && element.scrollWidth > element.clientWidth + 1) faults.push(`${name(element)} spills`);
    for (const [other, { left, top, right, bottom }] of boxes.slice(0, index)) {
      // A dialog's form scrolls beneath its footer.
      if (other.contains(element) || other.closest("footer") !== element.closest("footer")) continue;
      const across = Math.min(right, box.right) - Math.max(left, box.left);
      const down = Math.min(bottom, box.bottom) - Math.max(top, box.top);
      if (Math.min(across, down) > 1) faults.push(`${name(element)} overlaps ${name(other)}`);
    }
  });
  return faults;
}
