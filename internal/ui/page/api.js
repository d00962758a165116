// Calls of the JSON API.

// The token leaves the address at once, so that no screenshot or copied link
// shows it. It is no cookie, which every other port of the host would be sent.
let keepToken = () => {};
const token = (() => {
  const given = new URLSearchParams(location.search).get('token');
  try {
    const kept = localStorage.getItem('gamelan-token');
    if (given) {
      // Any site may link here with a wrong token, so only one that works replaces the last.
      keepToken = () => {
        keepToken = () => {};
        localStorage.setItem('gamelan-token', given);
      };
      if (!kept) keepToken();
      history.replaceState(null, '', location.pathname + location.hash);
    }
    return given ?? kept ?? '';
  } catch {
    return given ?? ''; // Storage is forbidden, so the address keeps it.
  }
})();

// Refusal is an answer other than success. Its status is 0 if none came.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(path, method = 'GET') {
  let response, body;
  try {
    response = await fetch(`api/v1/${path}`, {
      method, headers: {Authorization: `Bearer ${token.replace(/[^!-~]/g, '')}`}, signal: AbortSignal.timeout(30000),
    });
    body = await response.json();
  } catch {
    throw new Refusal(0, 'The server does not answer.');
  }
  if (!response.ok) throw new Refusal(response.status, body.error);
  keepToken();
  return body;
}

export const jobPath = id => `jobs/${encodeURIComponent(id)}`;

// Feed follows an incremental route.
export class Feed {
  cursor = '';
  dropped = 0;

  constructor(path) {
    this.path = path;
  }

  // pull gives take each new page. It leaves the rest of a flood for next time.
  async pull(take) {
    for (let pages = 0, more = true; more && pages < 50; pages++) {
      const page = await call(`${this.path}?cursor=${encodeURIComponent(this.cursor)}`);
      ({cursor: this.cursor, dropped: this.dropped, more} = page);
      take(page);
    }
  }
}
