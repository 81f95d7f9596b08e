"""The tables. Times are Unix seconds on the database's clock; `seq` orders lists."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    literal_column,
)

metadata = MetaData()


def _identity() -> list[Column[Any]]:
    return [
        # SQLite numbers rows by itself only in an INTEGER key.
        Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
    ]


def _job_key(**options: Any) -> Column[Any]:
    return Column("job_id", Text, ForeignKey("work.id", ondelete="CASCADE"), **options)


def _state(name: str, *columns: Column[Any]) -> Table:
    key = Column("id", Text, ForeignKey("work.id", ondelete="CASCADE"), primary_key=True)
    return Table(name, metadata, key, *columns, sqlite_with_rowid=False)


# What was ordered, and where it stands in the queue, whatever its kind.
work = Table(
    "work",
    metadata,
    *_identity(),
    Column("kind", Text, nullable=False),
    Column("name", Text),
    Column("spec", JSON, nullable=False),
    Column("dataset_id", Text, nullable=False),
    Column("dataset_name", Text, nullable=False),
    Column("sweep_id", Text),
    Column("priority", Integer, nullable=False),
    Column("threads", Integer, nullable=False),
    Column("status", Text, nullable=False),
    # The status that a user has asked running work to stop in.
    Column("requested", Text),
    Column("attempts", Integer, nullable=False, default=0),
    # Attempts in a row that died without storing progress. The running one counts until it does.
    Column("crashes", Integer, nullable=False, default=0),
    Column("worker_id", Text),
    Column("slot", Integer),
    Column("lease_until", Double),
    Column("fraction", Double, nullable=False, default=0),
    Column("seconds", Double, nullable=False, default=0),
    Column("warnings", JSON, nullable=False, default=[]),
    Column("error", Text),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index("work_by_status", "status", "seq"),
    Index("work_by_name", "name", "seq"),
    Index("work_by_dataset", "dataset_id", "seq"),
    Index("work_by_sweep", "sweep_id", "seq"),
)
Index("work_in_queue_order", work.c.status, work.c.priority.desc(), work.c.seq)
# Runs are few among many jobs. A partial index serves only a query that repeats its condition.
is_run = work.c.kind != literal_column("'job'")
Index("work_runs", work.c.kind, work.c.seq, sqlite_where=is_run, postgresql_where=is_run)

jobs = _state(
    "jobs",
    Column("epoch", Integer, nullable=False, default=0),
    Column("model_id", Text),
    Column("score", Double),
    Column("scores", JSON),
    Column("promotion", JSON),
    Column("stopped_by", Text),
)
scorings = _state("scorings", Column("rows", BigInteger, nullable=False, default=0))
evaluations = _state("evaluations", Column("findings", JSON, nullable=False, default={}))
STATES = {"job": jobs, "scoring": scorings, "evaluation": evaluations}
"""For each kind of work, the table of what it has done so far."""

tags = Table(
    "tags",
    metadata,
    Column("job_seq", BigInteger, ForeignKey("work.seq", ondelete="CASCADE"), primary_key=True),
    Column("tag", Text, primary_key=True),
    Index("tags_by_name", "tag", "job_seq"),
)

metrics = Table(
    "metrics",
    metadata,
    _job_key(primary_key=True),
    Column("epoch", Integer, primary_key=True),
    Column("train_loss", Double, nullable=False),
    Column("val_loss", Double),
    Column("val_score", Double),
    Column("seconds", Double, nullable=False),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    metadata,
    *_identity(),
    _job_key(nullable=False, unique=True),
    Column("epoch", Integer, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("platform", Text, nullable=False),
)

models = Table(
    "models",
    metadata,
    *_identity(),
    _job_key(nullable=False),
    Column("epoch", Integer, nullable=False),
    Column("task", Text, nullable=False),
    Column("classes", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("weights_sha256", Text, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("metrics", JSON, nullable=False),
    Column("insight", JSON, nullable=False, default={}),
    # The SHA-256 of the record of what it learned from, a blob that a sweep's models share.
    Column("record", Text, index=True),
    # Of the training rows, for drift. It holds some of their values, so it is in no export.
    Column("summary", JSON),
    Index("models_by_job", "job_id", "seq"),
)

aliases = Table(
    "aliases",
    metadata,
    *_identity(),
    Column("model_id", Text, ForeignKey("models.id"), nullable=False, index=True),
    Column("updated_at", Double, nullable=False),
)

alias_changes = Table(
    "alias_changes",
    metadata,
    *_identity(),
    Column("alias", Text, ForeignKey("aliases.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("model_id", Text, nullable=False),
    Column("cause", Text, nullable=False),
)

sweeps = Table(
    "sweeps",
    metadata,
    *_identity(),
    Column("name", Text),
    Column("spec", JSON, nullable=False),
    Column("dataset_name", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("warnings", JSON, nullable=False),
    Column("error", Text),
    Column("finished_at", Double),
)

trials = Table(
    "trials",
    metadata,
    Column("sweep_id", Text, ForeignKey("sweeps.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("job_id", Text, ForeignKey("work.id"), unique=True),
    Column("params", JSON, nullable=False),
    Column("rungs", JSON, nullable=False, default=[]),
    # Set only where no job can tell them: the trial was pruned or refused, or its job is deleted.
    Column("status", Text),
    Column("score", Double),
    Column("error", Text),
)

datasets = Table(
    "datasets",
    metadata,
    *_identity(),
    Column("name", Text, nullable=False, unique=True),
    Column("sha256", Text, nullable=False, index=True),
    Column("bytes", BigInteger, nullable=False),
    Column("info", JSON, nullable=False),
    # The SHA-256 of the packed file that a table was read from. Both digests own a blob.
    Column("original", Text, index=True),
)

# Unfinished work holds the datasets and models that it needs, so that they are not deleted.
holds = Table(
    "holds",
    metadata,
    Column("holder_id", Text, primary_key=True),
    Column("held_id", Text, primary_key=True, index=True),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("request_sha256", Text, nullable=False),
    Column("resource_id", Text, nullable=False, index=True),
)

workers = Table(
    "workers",
    metadata,
    *_identity(),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("lease_until", Double, nullable=False),
)

# Sign-ins to the dashboard. The id is a digest of the cookie, so a backup signs nobody in.
sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
)

# Events that the operator's webhook has not accepted yet.
outbox = Table(
    "outbox",
    metadata,
    *_identity(),
    Column("type", Text, nullable=False),
    Column("data", JSON, nullable=False),
    Column("failures", Integer, nullable=False, default=0),
    Column("due_at", Double, nullable=False),
    Index("outbox_in_order", "due_at", "seq"),
)

# At most one row, which says that some process has a webhook. Its address is never stored.
subscription = Table("subscription", metadata, Column("expires_at", Double, primary_key=True))

blobs = Table(
    "blobs",
    metadata,
    Column("owner_id", Text, primary_key=True),
    Column("chunk", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
