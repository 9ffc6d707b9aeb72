// What the browser remembers between visits. Browsers may forbid storage.

/** A tab's own memory comes first, so that two tabs can keep a game each, unless this is `shared` by all. */
export function recall(name, { shared = false } = {}) {
  try {
    const own = shared ? null : sessionStorage.getItem(`dominoes-${name}`);
    return JSON.parse(own ?? localStorage.getItem(`dominoes-${name}`));
  } catch {
    return null;
  }
}

export function remember(name, value, { lasting = true } = {}) {
  try {
    sessionStorage.setItem(`dominoes-${name}`, JSON.stringify(value));
    if (lasting) localStorage.setItem(`dominoes-${name}`, JSON.stringify(value));
  } catch {
    // Without storage the game still plays, until a reload.
  }
}
