// What the server's stream has told us; see THE STREAM in ov-serve(1).

const STEPS_KEPT = 500;
const UNATTENDED_MS = 5000;
const ACTIVE = ["planning", "implementing", "testing", "debugging", "merging"];
const FINISHED = ["completed", "failed", "cancelled"];

const empty = () => ({
  you: null,
  status: {},
  party: null,
  rows: new Map(),
  lives: new Map(),
  steps: new Map(),
});

export const scene = empty();

// A new connection's state is gathered aside, so that the page never shows half of it.
let filling = scene;

export function addSteps(id, more, into = scene) {
  const byNumber = new Map([...(into.steps.get(id) ?? []), ...more].map((step) => [step.n, step]));
  into.steps.set(id, [...byNumber.values()].sort((a, b) => a.n - b.n).slice(-STEPS_KEPT));
}

const takers = {
  hello: (you) => (filling = { ...empty(), you, since: Date.now() }),
  status: (status) => (filling.status = status),
  party: (party) => (filling.party = party),
  task: (row) => filling.rows.set(row.id, row),
  gone: ({ id }) => [filling.rows, filling.lives, filling.steps].forEach((map) => map.delete(id)),
  live: (live) => filling.lives.set(live.task, live),
  step: (step) => addSteps(step.task, [step], filling),
  ready: () => (filling = Object.assign(scene, filling)),
};

export const take = (event, data) => takers[event]?.(data);

export const isHost = () => scene.you?.role === "host";
export const isFinished = (row) => FINISHED.includes(row.state);
export const liveOf = (row) => (scene.lives.get(row.id)?.running ? scene.lives.get(row.id) : null);

export function groupOf(row) {
  if (isFinished(row)) return "finished";
  const ours = isHost() ? row.needs !== "screening" : row.needs === "answer" && !row.private;
  if (row.needs && ours) return "yours";
  return ACTIVE.includes(row.state) && !row.paused && !row.waiting ? "running" : "waiting";
}

// How many unfinished tasks the stream has no room for.
export function unlisted() {
  const counts = Object.entries(scene.status.counts ?? {});
  const all = counts.reduce((sum, [state, count]) => sum + (isFinished({ state }) ? 0 : count), 0);
  return Math.max(all - [...scene.rows.values()].filter((row) => !isFinished(row)).length, 0);
}

// What it asks, why it failed or what it waits for, with titles in place of ids.
export function newsOf(row) {
  const titled = (id) => (scene.rows.has(id) ? `“${scene.rows.get(id).title}”` : id);
  const waiting = row.waiting?.replace(/os-[\w-]+/g, titled).replace(/^waits/, "Waits");
  return row.question || row.error || waiting;
}

// The class that gives a task its colour.
export const toneOf = (row) => `is-${isFinished(row) ? row.state : groupOf(row)}`;

const instant = (time) => Date.parse(time) || 0;

// Only the host is told why each task waits, and so can tell that one waits for no reason.
export function lacksWorker() {
  const rows = [...scene.rows.values()];
  const isLeft = (row) =>
    !isFinished(row) &&
    !row.waiting &&
    !row.needs &&
    Date.now() - instant(row.updated_at) > UNATTENDED_MS;
  return (
    isHost() &&
    !scene.status.paused &&
    !scene.status.away &&
    !rows.some(liveOf) &&
    rows.some(isLeft)
  );
}

export const oldestFirst = (a, b) =>
  instant(a.created_at) - instant(b.created_at) || a.id.localeCompare(b.id);
export const latestFirst = (a, b) => instant(b.updated_at) - instant(a.updated_at);
