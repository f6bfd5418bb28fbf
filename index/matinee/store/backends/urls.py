"""From `--store` and `--events` to their back ends. The extras load only if named."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from matinee.core.errors import StoreError
from matinee.store.backends.artifacts import ArtifactStore
from matinee.store.backends.database import Database
from matinee.store.backends.disk import Disk
from matinee.store.backends.sqlite import Sqlite

if TYPE_CHECKING:
    from matinee.store.backends.postgres import Postgres


def artifact_store(root: str | Path, events: str | None) -> ArtifactStore:
    if not re.match(r"s3:|\w+://", str(root), re.IGNORECASE):
        return Disk(Path(root))
    if not re.fullmatch(r"s3://[\w.-]+(/[^@]*)?", str(root)):
        raise StoreError("--store must be a folder, or s3://BUCKET/PREFIX")
    if not events:
        raise StoreError(
            f"{root} needs its event log in PostgreSQL: pass --events postgresql://..."
        )
    with _extra("s3"):
        from matinee.store.backends.s3 import S3
    return S3(str(root), _postgres(events))


def database(local: Path, events: str | None) -> Database:
    own = Sqlite(local / "events.db")
    if events and own.exists():
        raise StoreError(
            f"this store's event log is {own.name}: leave out --events, "
            "or move the store with `matinee backup`"
        )
    return _postgres(events) if events else own


def _postgres(url: str) -> Postgres:
    with _extra("postgres"):
        from matinee.store.backends.postgres import Postgres
    return Postgres(url)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise StoreError(
            f"this needs Matinee's {name} extra: run `pip install '.[{name}]'` in its source"
        ) from error
