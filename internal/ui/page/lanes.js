// Where attempts lie in the timeline: a lane for each worker, and in it as many
// rows as it ran attempts at once.

const mostRows = 64; // of a lane; attempts beyond them overlap

export const endOf = (attempt, now) => attempt.end_us ?? (attempt.state === 'running' ? now : attempt.start_us);

// lanesOf returns the lanes in order of worker. A row is in order of time.
export function lanesOf(attempts) {
  const lanes = new Map();
  for (const a of [...attempts.values()].sort((x, y) => x.start_us - y.start_us)) {
    if (!lanes.has(a.worker)) lanes.set(a.worker, {worker: a.worker, rows: [], ends: []});
    const {rows, ends} = lanes.get(a.worker);
    let row = ends.findIndex(end => end <= a.start_us);
    if (row < 0) row = rows.length < mostRows ? rows.push([]) - 1 : a.index % mostRows;
    rows[row].push(a);
    ends[row] = endOf(a, Infinity);
  }
  return [...lanes.values()].sort((x, y) => x.worker.localeCompare(y.worker, 'en', {numeric: true}));
}

// firstFrom finds the last attempt of a row that starts no later than a time,
// or else its first.
export function firstFrom(row, time) {
  let [low, high] = [0, row.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (row[middle].start_us <= time) low = middle;
    else high = middle;
  }
  return low;
}

// ticks returns round times, in microseconds, and the step between them.
export function ticks(from, to, most) {
  const second = 1e6;
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].map(s => s * second);
  const small = [10, 100, 1e3, 1e4, 1e5].flatMap(unit => [unit, 2 * unit, 5 * unit]);
  const least = (to - from) / most;
  const step = [...small, ...steps].find(s => s >= least) ?? Math.ceil(least / (86400 * second)) * 86400 * second;
  const times = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) times.push(time);
  return {times, step};
}

// tickLabel has as many digits as tell one tick from the next.
export function tickLabel(time, step) {
  const s = time / 1e6;
  if (step < 1e6) return `${s.toFixed(Math.ceil(-Math.log10(step / 1e6) - 1e-9))} s`;
  if (step < 30e6 && s < 120) return `${s} s`;
  const two = n => String(Math.floor(n)).padStart(2, '0');
  return s < 3600 ? `${Math.floor(s / 60)}:${two(s % 60)}` : `${Math.floor(s / 3600)}:${two((s / 60) % 60)}:${two(s % 60)}`;
}
