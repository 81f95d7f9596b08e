"""Give work kinds, keep datasets' files, and let models say that they take digits"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

CHUNK_BYTES = 4 << 20


def upgrade() -> None:
    _split_jobs()
    op.add_column("jobs", sa.Column("scores", sa.JSON()))
    _mark_digit_models()
    op.add_column("datasets", sa.Column("original", sa.Text()))
    op.create_index("ix_datasets_original", "datasets", ["original"])
    op.add_column("jobs", sa.Column("promotion", sa.JSON()))
    op.add_column("jobs", sa.Column("stopped_by", sa.Text()))
    op.execute(
        "UPDATE jobs SET stopped_by = 'pruned' "
        "WHERE id IN (SELECT job_id FROM trials WHERE status = 'pruned')"
    )
    op.add_column("models", sa.Column("record", sa.Text()))
    op.create_index("ix_models_record", "models", ["record"])
    op.add_column("models", sa.Column("summary", sa.JSON()))
    _create_state("evaluations", sa.Column("findings", sa.JSON(), nullable=False))
    op.create_table(
        "sessions",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    _create_outbox()


def _create_outbox() -> None:
    op.create_table(
        "outbox",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
    )
    op.create_index("outbox_in_order", "outbox", ["due_at", "seq"])
    op.create_table("subscription", sa.Column("expires_at", sa.Double(), primary_key=True))


def _split_jobs() -> None:
    # Only renames and drops in place. To rebuild a table, as `batch_alter_table` does, SQLite
    # drops the old one, and that would cascade to every model, metric and checkpoint.
    op.rename_table("jobs", "work")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER INDEX jobs_pkey RENAME TO work_pkey")
        op.execute("ALTER INDEX jobs_id_key RENAME TO work_id_key")
        op.execute("ALTER SEQUENCE jobs_seq_seq RENAME TO work_seq_seq")
    indexes: dict[str, list[Any]] = {
        "by_status": ["status", "seq"],
        "by_name": ["name", "seq"],
        "by_dataset": ["dataset_id", "seq"],
        "by_sweep": ["sweep_id", "seq"],
        "in_queue_order": ["status", sa.literal_column("priority DESC"), "seq"],
    }
    for name, columns in indexes.items():
        op.drop_index(f"jobs_{name}")
        op.create_index(f"work_{name}", "work", columns)
    runs = sa.text("kind != 'job'")
    op.create_index("work_runs", "work", ["kind", "seq"], sqlite_where=runs, postgresql_where=runs)

    _create_state(
        "jobs",
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("model_id", sa.Text()),
        sa.Column("score", sa.Double()),
    )
    _create_state("scorings", sa.Column("rows", sa.BigInteger(), nullable=False))
    op.execute("INSERT INTO jobs SELECT id, epoch, model_id, score FROM work WHERE kind = 'job'")
    op.execute("INSERT INTO scorings SELECT id, epoch FROM work WHERE kind = 'scoring'")
    for column in ("epoch", "model_id", "score"):
        op.drop_column("work", column)


def _create_state(name: str, *columns: sa.Column[Any]) -> None:
    key = sa.Column("id", sa.Text(), sa.ForeignKey("work.id", ondelete="CASCADE"), primary_key=True)
    op.create_table(name, key, *columns, sqlite_with_rowid=False)


def _mark_digit_models() -> None:
    connection = op.get_bind()
    work = sa.table("work", sa.column("id"), sa.column("dataset_id"))
    models = sa.table(
        "models", *map(sa.column, ("id", "job_id", "bytes")), sa.column("inputs", sa.JSON())
    )
    blobs = sa.table(
        "blobs", *map(sa.column, ("owner_id", "chunk")), sa.column("content", sa.LargeBinary())
    )
    mnist_jobs = sa.select(work.c.id).where(work.c.dataset_id == "mnist")
    of_digits = sa.select(models.c.id, models.c.inputs).where(models.c.job_id.in_(mnist_jobs))
    for model_id, inputs in connection.execute(of_digits).all():
        its_own = blobs.c.owner_id == model_id
        chunks = sa.select(blobs.c.content).where(its_own).order_by(blobs.c.chunk)
        content = _with_digits(b"".join(connection.scalars(chunks)))
        connection.execute(blobs.delete().where(its_own))
        for chunk, start in enumerate(range(0, len(content), CHUNK_BYTES)):
            piece = content[start : start + CHUNK_BYTES]
            connection.execute(blobs.insert().values(owner_id=model_id, chunk=chunk, content=piece))
        changed = {"bytes": len(content), "inputs": inputs | {"digits": True}}
        connection.execute(models.update().where(models.c.id == model_id).values(changed))


def _with_digits(content: bytes) -> bytes:
    """A safetensors file is its header's length, that header, then tensors placed from its end."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    description = json.loads(header["__metadata__"]["epochal"])
    description["encoding"]["digits"] = True
    header["__metadata__"]["epochal"] = json.dumps(description, separators=(",", ":"))
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # Keeps the tensors aligned.
    return len(text).to_bytes(8, "little") + text + content[end:]
