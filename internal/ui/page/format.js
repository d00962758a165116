// Numbers and times as people read them.

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

export const count = n => whole.format(n ?? 0);

export const short = n => (n >= 10000 ? compact.format(n) : count(Math.round(n ?? 0)));

export const plural = (n, noun) => `${short(n)} ${noun}${n === 1 ? '' : 's'}`;

export function bytes(n = 0) {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= 1000;
  return `${n.toFixed(unit > 0 && n < 9.95 ? 1 : 0)} ${units[unit]}`;
}

export function seconds(s = 0) {
  if (s <= 0) return '0 s';
  if (s < 0.0009995) return `${Math.round(s * 1e6)} µs`;
  if (s < 0.9995) return `${(s * 1e3).toFixed(s < 0.00995 ? 1 : 0)} ms`;
  if (s < 59.95) return `${s.toFixed(1)} s`;
  s = Math.round(s);
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (s < 172800) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor(s / 3600) % 24} h`;
}

export const micros = us => seconds(us / 1e6);

export const clock = time => new Date(time).toLocaleTimeString([], {hour12: false});

// moment leaves out today's date.
export function moment(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clock(time);
  return `${date.toLocaleDateString([], {month: 'short', day: 'numeric'})}, ${clock(time)}`;
}

// age is how long a job has run, in seconds, by the server's clock.
export const age = (job, now) => Math.max(0, (Date.parse(job.ended ?? now) - Date.parse(job.submitted)) / 1000);

export const isOpen = ({state}) => state === 'running' || state === 'waiting';

export const sum = (items, of) => items.reduce((total, item) => total + (of(item) ?? 0), 0);

// stageName cuts "Map at job/main.go:12" into the operator and its place.
export function stageName({name}) {
  const at = name.lastIndexOf(' at ');
  return at < 0 ? [name, ''] : [name.slice(0, at), name.slice(at + 4)];
}
