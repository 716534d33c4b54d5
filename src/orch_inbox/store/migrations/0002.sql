-- Every transaction of format 1 begins by reading threads.due_at. Without that column, a process of that release
-- which is still running can write nothing more. Later formats are refused by their number.
ALTER TABLE threads RENAME COLUMN due_at TO upkeep_at;

-- What is left to do for an attempt, and who keeps its lease, each get a name.
ALTER TABLE threads RENAME COLUMN handed_in TO submission;
ALTER TABLE threads RENAME COLUMN tended_until TO loop_alive_until;
ALTER TABLE threads ADD COLUMN stage TEXT NOT NULL DEFAULT 'working';
ALTER TABLE threads ADD COLUMN keeper TEXT NOT NULL DEFAULT 'worker';
ALTER TABLE threads ADD COLUMN refusal TEXT;
ALTER TABLE threads ADD COLUMN saved TEXT;
ALTER TABLE threads ADD COLUMN port INTEGER;
ALTER TABLE threads ADD COLUMN built_on TEXT;
UPDATE threads SET stage = 'preparing' WHERE folder IS NOT NULL AND start_commit IS NULL;
UPDATE threads
  SET stage = 'saving', submission = '{"source":"worker","no_changes":true,"include":[],"report":' || submission || '}'
  WHERE submission IS NOT NULL;
UPDATE threads SET keeper = 'loop' WHERE loop_alive_until > 0;
UPDATE threads SET keeper = 'nobody', loop_alive_until = NULL WHERE loop_alive_until = 0;

-- A run follows its base branch, and may be paused.
ALTER TABLE runs ADD COLUMN follows TEXT;
ALTER TABLE runs ADD COLUMN unfollowed TEXT;
ALTER TABLE runs ADD COLUMN paused TEXT;

-- A result may be held back for a review, which may be a task of its own.
ALTER TABLE runs ADD COLUMN review TEXT;
CREATE INDEX runs_restricted ON runs (run_id) WHERE ended_at IS NULL AND (paused IS NOT NULL OR review IS NOT NULL);
ALTER TABLE tasks ADD COLUMN verdict_for TEXT;
ALTER TABLE tasks ADD COLUMN starts_from TEXT;
ALTER TABLE threads ADD COLUMN handover TEXT;
ALTER TABLE threads ADD COLUMN author TEXT;
CREATE INDEX tasks_reviewing ON tasks (verdict_for) WHERE verdict_for IS NOT NULL;
CREATE INDEX queue_by_author ON threads (author, seq) WHERE author IS NOT NULL AND status = 'pending';

-- A landing run has a tip, and a queue of what is to be put on it.
ALTER TABLE runs ADD COLUMN tip TEXT;
ALTER TABLE runs ADD COLUMN intended TEXT;
ALTER TABLE runs ADD COLUMN landed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN lander TEXT;
ALTER TABLE runs ADD COLUMN lander_until INTEGER;
ALTER TABLE runs ADD COLUMN stuck TEXT;
ALTER TABLE runs ADD COLUMN failing_tip TEXT;
ALTER TABLE runs ADD COLUMN flaky INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN lag TEXT;
ALTER TABLE threads ADD COLUMN landed_before INTEGER NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN landed_as TEXT;

CREATE TABLE landings (
  landing_id SERIAL PRIMARY KEY,
  run_id TEXT NOT NULL REFERENCES runs (run_id),
  kind TEXT NOT NULL,
  status TEXT NOT NULL,
  task INTEGER,
  task_id TEXT,
  thread_id TEXT UNIQUE,
  offered TEXT,
  note TEXT,
  landed_as TEXT,
  ordinal INTEGER,
  refusal TEXT,
  own_faults INTEGER NOT NULL
);
CREATE INDEX landings_by_status ON landings (status, run_id, landing_id);
CREATE INDEX landings_in_order ON landings (run_id, ordinal);
CREATE INDEX landings_by_task ON landings (task, landing_id);

-- How a check has gone on a tree.
CREATE TABLE trials (
  run_id TEXT NOT NULL,
  digest TEXT NOT NULL,
  failures INTEGER NOT NULL,
  failure TEXT,
  PRIMARY KEY (run_id, digest)
) WITHOUT ROWID;
CREATE INDEX trials_failed ON trials (run_id) WHERE failures > 0;

-- A loop's worktree whose task has landed. It is free once it no longer has that task's thread.
CREATE TABLE spares (
  folder TEXT PRIMARY KEY,
  run_id TEXT NOT NULL,
  checkout TEXT,
  thread_id TEXT
) WITHOUT ROWID;
CREATE INDEX spares_by_run ON spares (run_id);

-- One start of a loop's command for a thread. A cost is in billionths of a dollar, and a figure that is not known is NULL.
CREATE TABLE executions (
  execution_id SERIAL PRIMARY KEY,
  task INTEGER NOT NULL REFERENCES tasks (id),
  run_id TEXT NOT NULL,
  thread_id TEXT NOT NULL,
  loop_id TEXT NOT NULL,
  client TEXT NOT NULL,
  folder TEXT NOT NULL,
  session TEXT,
  started_at INTEGER NOT NULL,
  activity TEXT,
  active_at INTEGER,
  silent_at INTEGER,
  input_tokens INTEGER,
  output_tokens INTEGER,
  cost INTEGER,
  denied TEXT,
  ended_at INTEGER,
  ending TEXT,
  exit_status INTEGER,
  CHECK ((ended_at IS NULL) = (ending IS NULL))
);
CREATE INDEX executions_by_task ON executions (task, execution_id);
CREATE INDEX executions_silent ON executions (run_id, silent_at) WHERE silent_at IS NOT NULL;
CREATE INDEX executions_denied ON executions (run_id) WHERE denied IS NOT NULL;
CREATE INDEX executions_unpriced ON executions (run_id) WHERE cost IS NULL AND output_tokens > 0;
ALTER TABLE threads ADD COLUMN own_faults INTEGER NOT NULL DEFAULT 0;

-- What a run has used, and how much it may.
ALTER TABLE runs ADD COLUMN input_tokens INTEGER;
ALTER TABLE runs ADD COLUMN output_tokens INTEGER;
ALTER TABLE runs ADD COLUMN cost INTEGER;
ALTER TABLE runs ADD COLUMN token_limit INTEGER;
ALTER TABLE runs ADD COLUMN cost_limit INTEGER;
ALTER TABLE runs ADD COLUMN unprepared INTEGER NOT NULL DEFAULT 0;

-- A client whose model is away.
CREATE TABLE outages (
  client TEXT PRIMARY KEY,
  reason TEXT NOT NULL,
  since INTEGER NOT NULL,
  until INTEGER NOT NULL,
  pause INTEGER NOT NULL,
  probe TEXT
) WITHOUT ROWID;

-- The files that a done task has changed.
CREATE TABLE files (
  task INTEGER NOT NULL,
  path TEXT NOT NULL,
  PRIMARY KEY (task, path)
) WITHOUT ROWID;
CREATE INDEX files_by_path ON files (path);

-- What an agent has still to be shown: a message, or how its question ended. A row goes once it has been shown.
-- It is for the holder of a thread, for the next holder of a task, or for an agent that asked with no thread.
CREATE TABLE mail (
  mail_id SERIAL PRIMARY KEY,
  task INTEGER,
  thread_id TEXT,
  agent TEXT,
  message_id INTEGER,
  question_id TEXT,
  must_be_read INTEGER NOT NULL DEFAULT 0,
  CHECK ((message_id IS NULL) <> (question_id IS NULL)),
  CHECK ((task IS NULL) <> (agent IS NULL))
);
CREATE INDEX mail_by_task ON mail (task, mail_id);
CREATE INDEX mail_by_agent ON mail (agent, mail_id) WHERE agent IS NOT NULL;
CREATE UNIQUE INDEX mail_by_question ON mail (question_id) WHERE question_id IS NOT NULL;
INSERT INTO mail (task, thread_id, message_id, must_be_read)
  SELECT m.task, m.thread_id, m.message_id, CASE WHEN m.kind = 'message' AND m.sender = 'leader' THEN 1 ELSE 0 END
  FROM messages m JOIN threads t ON t.thread_id = m.thread_id
  WHERE m.recipient = 'holder' AND m.message_id > COALESCE(t.shown_message, 0) ORDER BY m.message_id;
INSERT INTO mail (task, thread_id, agent, question_id)
  SELECT task, thread_id, CASE WHEN task IS NULL THEN asked_by END, question_id FROM questions
  WHERE shown = 0 AND status <> 'open' AND NOT (status = 'expired' AND expiry_shown = 1) ORDER BY seq;
DROP INDEX questions_unshown;
ALTER TABLE questions DROP COLUMN shown;
ALTER TABLE questions DROP COLUMN expiry_shown;
ALTER TABLE threads DROP COLUMN shown_message;

-- Upkeep that fails is put off, so when it is next tried is not always the deadline.
ALTER TABLE questions ADD COLUMN upkeep_at INTEGER;
UPDATE questions SET upkeep_at = deadline_at WHERE status = 'open';
DROP INDEX questions_due;
CREATE INDEX questions_due ON questions (upkeep_at) WHERE upkeep_at IS NOT NULL;

-- Why the upkeep of a thread or a question last failed.
CREATE TABLE setbacks (
  subject TEXT PRIMARY KEY,
  run_id TEXT,
  task_id TEXT,
  cause TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX setbacks_by_run ON setbacks (run_id);

ALTER TABLE tasks ADD COLUMN depth INTEGER NOT NULL DEFAULT 1;
ALTER TABLE tasks ADD COLUMN phase TEXT;
ALTER TABLE tasks ADD COLUMN team TEXT;
ALTER TABLE tasks ADD COLUMN gave_up INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN in_turn INTEGER NOT NULL DEFAULT 0;
UPDATE tasks SET gave_up = 1 WHERE status = 'skipped' AND concerns <> '[]';
CREATE INDEX tasks_in_phases ON tasks (run_id, phase) WHERE phase IS NOT NULL;
CREATE INDEX tasks_in_teams ON tasks (run_id, team) WHERE team IS NOT NULL;

-- Where the SQLite file and its project were when the paths in the other tables were written. At most one row.
CREATE TABLE home (
  file TEXT PRIMARY KEY,
  project TEXT NOT NULL
) WITHOUT ROWID;
