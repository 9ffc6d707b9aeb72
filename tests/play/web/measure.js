// Measures the page for test_screens.py. `wanted` selects what must be in view, whole and uncovered.
async (wanted) => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done))); // resize observers have run
  const all = (selector) => [...document.querySelectorAll(selector)];
  const name = (element) => element.id || element.className || element.textContent;
  const faults = [];
  const table = document.querySelector("#table").getBoundingClientRect();
  const boxes = wanted.flatMap((selector) => {
    if (!all(selector).length) faults.push(`there is no ${selector}`);
    return all(selector).map((element) => [element, element.getBoundingClientRect()]);
  });
  boxes.forEach(([element, box], index) => {
    const bounds = element.closest("#table") ? table : { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
    const spill = Math.max(
      bounds.left - box.left, box.right - Math.min(bounds.right, innerWidth),
      Math.max(bounds.top, 0) - box.top, box.bottom - Math.min(bounds.bottom, innerHeight));
    if (!box.width || spill > 0.5) faults.push(`${name(element)} is out of view`);
    if (element.matches(".count, .name, .verdict, .tally") &&
        Math.max(element.scrollWidth - element.clientWidth, element.scrollHeight - element.clientHeight) > 1) {
      faults.push(`${name(element)} is cut off`);
    }
    for (const [other, { left, top, right, bottom }] of boxes.slice(0, index)) {
      const across = Math.min(right, box.right) - Math.max(left, box.left);
      const down = Math.min(bottom, box.bottom) - Math.max(top, box.top);
      if (Math.min(across, down) > 1) faults.push(`${name(element)} overlaps ${name(other)}`);
    }
  });
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");

  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const styles = [
    ...all("body *").filter((element) => hasText(element) && element.checkVisibility()).map((each) => getComputedStyle(each)),
    ...all(".drawn").map((element) => getComputedStyle(element, "::after")),
  ];
  return {
    faults,
    text: Math.min(...styles.map((style) => parseFloat(style.fontSize))),
    tile: Math.min(999, ...all("#hand button").map((tile) => tile.getBoundingClientRect().width)),
  };
}
