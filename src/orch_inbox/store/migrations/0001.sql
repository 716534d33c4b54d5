-- Times are milliseconds since the epoch. Long texts live in *_specs, messages and questions;
-- the rows that change often hold clipped previews, so that no update rewrites megabytes.

CREATE TABLE runs (
  seq SERIAL PRIMARY KEY,
  run_id TEXT NOT NULL UNIQUE,
  status TEXT NOT NULL,
  version INTEGER NOT NULL,
  goal TEXT NOT NULL,
  workspace TEXT NOT NULL,
  subfolder TEXT NOT NULL,
  base_commit TEXT,
  merged_commit TEXT,
  has_code INTEGER NOT NULL,
  pipeline TEXT,
  counts TEXT NOT NULL,
  event_count INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  ended_at INTEGER,
  CHECK ((status = 'active') = (ended_at IS NULL))
);

CREATE TABLE run_specs (
  run_id TEXT PRIMARY KEY,
  spec TEXT NOT NULL
);

CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  run_id TEXT NOT NULL REFERENCES runs (run_id),
  task_id TEXT NOT NULL,
  status TEXT NOT NULL,
  version INTEGER NOT NULL,
  reconciled TEXT NOT NULL,
  changed_at INTEGER NOT NULL,
  unmet INTEGER NOT NULL CHECK (unmet >= 0),
  title TEXT NOT NULL,
  assigned_to TEXT NOT NULL,
  execution_mode TEXT NOT NULL,
  priority INTEGER NOT NULL,
  auto_dispatch INTEGER NOT NULL,
  time_limit INTEGER,
  on_failure TEXT NOT NULL,
  retries_left INTEGER NOT NULL,
  recovery_left INTEGER NOT NULL,
  clarify_due INTEGER NOT NULL,
  gate_due INTEGER NOT NULL,
  fresh_due INTEGER NOT NULL,
  deaths INTEGER NOT NULL,
  attempt_no INTEGER NOT NULL,
  thread_id TEXT,
  claimed_by TEXT,
  summary TEXT,
  concerns TEXT NOT NULL,
  UNIQUE (run_id, task_id),
  CHECK (gate_due = 0 OR (status <> 'ready' AND status <> 'dispatched'))
);
CREATE INDEX tasks_in_order ON tasks (run_id, id);
CREATE INDEX tasks_by_status ON tasks (run_id, status, id);
CREATE INDEX tasks_unreconciled ON tasks (run_id, id) WHERE status <> reconciled;

CREATE TABLE task_specs (
  task INTEGER PRIMARY KEY,
  spec TEXT NOT NULL,
  as_added TEXT
);

CREATE TABLE dependencies (
  task INTEGER NOT NULL,
  needs INTEGER NOT NULL,
  PRIMARY KEY (task, needs)
) WITHOUT ROWID;
CREATE INDEX dependents ON dependencies (needs, task);

CREATE TABLE threads (
  seq SERIAL PRIMARY KEY,
  thread_id TEXT NOT NULL UNIQUE,
  task INTEGER NOT NULL REFERENCES tasks (id),
  run_id TEXT NOT NULL,
  task_id TEXT NOT NULL,
  attempt_no INTEGER NOT NULL,
  origin TEXT NOT NULL,
  recovery INTEGER NOT NULL,
  status TEXT NOT NULL,
  title TEXT NOT NULL,
  assigned_to TEXT NOT NULL,
  execution_mode TEXT NOT NULL,
  priority INTEGER NOT NULL,
  fresh INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  claimed_by TEXT,
  claimed_at INTEGER,
  lease INTEGER,
  lease_until INTEGER,
  limit_at INTEGER,
  blocked_at INTEGER,
  stale_at INTEGER,
  replace_at INTEGER,
  due_at INTEGER,
  tended_until INTEGER,
  shown_message INTEGER,
  handed_in TEXT,
  checkout TEXT,
  folder TEXT,
  branch TEXT,
  start_commit TEXT,
  conflicts TEXT,
  result_commit TEXT,
  log TEXT,
  finished_at INTEGER,
  reason TEXT,
  summary TEXT,
  UNIQUE (task, attempt_no),
  CHECK ((status = 'done' OR status = 'failed' OR status = 'cancelled') = (finished_at IS NOT NULL)),
  CHECK (status = 'cancelled' OR (status = 'pending') = (claimed_by IS NULL))
);
CREATE UNIQUE INDEX one_live_thread ON threads (task) WHERE finished_at IS NULL;
CREATE INDEX queue ON threads (priority DESC, seq, run_id) WHERE status = 'pending';
CREATE INDEX queue_by_assignee ON threads (assigned_to, priority DESC, seq, run_id) WHERE status = 'pending';
CREATE INDEX queue_by_age ON threads (run_id, created_at) WHERE status = 'pending';
CREATE INDEX threads_held ON threads (claimed_by, seq) WHERE claimed_by IS NOT NULL AND finished_at IS NULL;
CREATE INDEX threads_finished ON threads (run_id, finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX threads_due ON threads (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE messages (
  message_id SERIAL PRIMARY KEY,
  task INTEGER NOT NULL REFERENCES tasks (id),
  thread_id TEXT,
  kind TEXT NOT NULL,
  sender TEXT NOT NULL,
  recipient TEXT NOT NULL,
  at INTEGER NOT NULL,
  summary TEXT,
  body TEXT,
  extras TEXT
);
CREATE INDEX messages_by_thread ON messages (thread_id, recipient, message_id);
CREATE INDEX messages_by_task ON messages (task, recipient, message_id);

CREATE TABLE questions (
  seq SERIAL PRIMARY KEY,
  question_id TEXT NOT NULL UNIQUE,
  run_id TEXT,
  task INTEGER,
  task_id TEXT,
  thread_id TEXT,
  kind TEXT NOT NULL,
  audience TEXT NOT NULL,
  status TEXT NOT NULL,
  version INTEGER NOT NULL,
  asked_by TEXT NOT NULL,
  asked_at INTEGER NOT NULL,
  deadline_at INTEGER,
  shown INTEGER NOT NULL,
  expiry_shown INTEGER NOT NULL,
  answered_via TEXT,
  answered_by TEXT,
  answered_at INTEGER,
  channel_ref TEXT,
  preview TEXT NOT NULL,
  answer TEXT,
  note TEXT,
  form TEXT NOT NULL,
  CHECK ((status = 'answered') = (answer IS NOT NULL))
);
CREATE UNIQUE INDEX one_question_a_task ON questions (task) WHERE status = 'open' OR status = 'expired';
CREATE INDEX questions_by_task ON questions (task, seq);
CREATE INDEX questions_by_status ON questions (status, seq);
CREATE INDEX questions_by_run ON questions (run_id, status, seq);
CREATE INDEX questions_unshown ON questions (asked_by, seq) WHERE shown = 0;
CREATE INDEX questions_due ON questions (deadline_at) WHERE status = 'open';
CREATE INDEX questions_parking ON questions (status, seq) WHERE status = 'expired' AND task IS NOT NULL;

CREATE TABLE events (
  event_id SERIAL PRIMARY KEY,
  run_id TEXT,
  ordinal INTEGER NOT NULL,
  topic TEXT NOT NULL,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  task_id TEXT,
  thread_id TEXT,
  question_id TEXT,
  version INTEGER,
  summary TEXT
);
CREATE INDEX events_by_run ON events (run_id, event_id);
CREATE INDEX events_by_topic ON events (run_id, topic, event_id);
CREATE INDEX events_by_task ON events (run_id, task_id, event_id);

-- A reader has been shown a topic's events up to `event_id`: one task's, or all when task_id is ''.
CREATE TABLE marks (
  run_id TEXT NOT NULL,
  reader TEXT NOT NULL,
  task_id TEXT NOT NULL,
  topic TEXT NOT NULL,
  event_id INTEGER NOT NULL,
  PRIMARY KEY (run_id, reader, task_id, topic)
) WITHOUT ROWID;

-- Outlives the runs that it speaks of, so it refers to none.
CREATE TABLE audit (
  audit_id SERIAL PRIMARY KEY,
  type TEXT NOT NULL,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  via TEXT NOT NULL,
  run_id TEXT,
  task_id TEXT,
  thread_id TEXT,
  question_id TEXT,
  prompt TEXT,
  summary TEXT
);
CREATE INDEX audit_by_run ON audit (run_id, audit_id);

CREATE TABLE agents (
  agent TEXT PRIMARY KEY,
  state TEXT NOT NULL,
  summary TEXT,
  at INTEGER NOT NULL
) WITHOUT ROWID;

-- A message in Slack about one version of a question. It outlives a deleted run, so that its buttons can be removed.
CREATE TABLE slack_posts (
  question_id TEXT NOT NULL,
  version INTEGER NOT NULL,
  kind TEXT NOT NULL,
  channel TEXT NOT NULL,
  sent_at INTEGER NOT NULL,
  ts TEXT,
  closed_at INTEGER,
  PRIMARY KEY (question_id, version)
) WITHOUT ROWID;
CREATE INDEX slack_posts_by_ts ON slack_posts (ts, channel);
CREATE INDEX slack_posts_live ON slack_posts (sent_at, ts) WHERE closed_at IS NULL;

-- The clicks and replies that were seen, since Slack may deliver one several times.
CREATE TABLE slack_attempts (
  attempt TEXT PRIMARY KEY
) WITHOUT ROWID;
