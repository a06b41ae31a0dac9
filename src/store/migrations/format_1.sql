-- Documents are the JSON of the model's types. Columns exist only for what queries select by.
CREATE TABLE jobs (id TEXT PRIMARY KEY, doc TEXT NOT NULL);
CREATE TABLE plans (id TEXT PRIMARY KEY, doc TEXT NOT NULL);

-- Large or secret, so kept out of the documents. The owner is a job, a plan or a trash entry.
CREATE TABLE prompts (owner TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE environments (owner TEXT PRIMARY KEY, doc TEXT NOT NULL);

-- The numbers have no gaps, so a missing row is damage. None is ever used again.
CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, doc TEXT NOT NULL);

CREATE TABLE test_runs (
    id TEXT PRIMARY KEY,
    git_dir TEXT NOT NULL,
    tree TEXT NOT NULL,
    doc TEXT NOT NULL
);
CREATE INDEX test_runs_by_tree ON test_runs (tree);

CREATE TABLE trash (id TEXT PRIMARY KEY, doc TEXT NOT NULL);
CREATE TABLE tmux_servers (socket TEXT PRIMARY KEY);
