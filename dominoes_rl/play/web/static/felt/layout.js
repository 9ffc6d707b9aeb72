// Where the tiles of the line lie, in half-tiles from the opening tile, with y pointing down.
// Each arm snakes away on its own, so a tile stays where it was laid:
//
//     ┌────── left end
//     └────── opening ──────┐
//            right end ─────┘

/** Each tile's place {x, y, angle, width, height}, and the free spot at each end. Rows turn at about ±reach. */
export function layOut(line, opening, reach) {
  const left = line.slice(0, opening).reverse();
  const right = line.slice(opening + 1);
  const crosswise = isDouble(line[opening]);
  const [leftArm, rightArm] = [arm(left, crosswise, reach), arm(right, crosswise, reach)];
  // The left arm is the right arm's mirror image through the opening tile. Its tiles point inward.
  const mirror = (place) => ({ ...place, x: -place.x, y: -place.y });
  const leftEnd = { ...mirror(leftArm.end), outward: mirror(leftArm.end.outward) };
  return {
    places: [...leftArm.places.map(mirror).reverse(), place(0, 0, crosswise ? 90 : 0), ...rightArm.places],
    ends: [leftEnd, rightArm.end],
  };
}

const isDouble = ([a, b]) => a === b;

function place(x, y, angle) {
  const upright = angle % 180 !== 0;
  return { x, y, angle, width: upright ? 1 : 2, height: upright ? 2 : 1 };
}

function arm(tiles, crosswise, reach) {
  // The tip is the middle of the last half laid, or of the last double.
  let tip = { x: crosswise ? 0 : 0.5, y: 0, crosswise, heading: 1, descending: false };
  const places = tiles.map((tile) => {
    const step = isDouble(tile) ? layDouble(tip) : layPlain(tip, reach);
    tip = step.tip;
    return step.place;
  });
  const next = layPlain(tip, reach);
  const end = { x: 2 * next.place.x - next.tip.x, y: 2 * next.place.y - next.tip.y, width: 1, height: 1 };
  return { places, end: { ...end, outward: { x: next.tip.x - end.x, y: next.tip.y - end.y } } };
}

/** A double lies across the tile that it meets, so a row never ends on one. */
function layDouble(tip) {
  const [x, y] = tip.descending ? [tip.x, tip.y + 1] : [tip.x + tip.heading, tip.y];
  return { place: place(x, y, tip.descending ? 0 : 90), tip: { ...tip, x, y, crosswise: true } };
}

function layPlain(tip, reach) {
  let { x, y, heading } = tip;
  const descending = !tip.descending && !tip.crosswise && x * heading + 2 > reach;
  if (descending) {
    y += 1;
  } else if (tip.descending) {
    heading = -heading;
    if (tip.crosswise) x += 1.5 * heading;
    else y += 1;
  } else {
    x += heading;
  }
  const [dx, dy] = descending ? [0, 1] : [heading, 0];
  return {
    place: place(x + dx / 2, y + dy / 2, descending ? 90 : heading > 0 ? 0 : 180),
    tip: { x: x + dx, y: y + dy, crosswise: false, heading, descending },
  };
}

export function bounds(places) {
  const span = (centre, size) => [
    Math.min(...places.map((place) => place[centre] - place[size] / 2)),
    Math.max(...places.map((place) => place[centre] + place[size] / 2)),
  ];
  const [[left, right], [top, bottom]] = [span("x", "width"), span("y", "height")];
  return { x: (left + right) / 2, y: (top + bottom) / 2, width: right - left, height: bottom - top };
}
