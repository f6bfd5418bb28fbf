"""From `--store` and `--events` to a shelf and a database. The extras load only if named."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from matinee.index.errors import StoreError
from matinee.index.storage.database import Database
from matinee.index.storage.disk import Disk
from matinee.index.storage.shelf import Shelf
from matinee.index.storage.sqlite import Sqlite

if TYPE_CHECKING:
    from matinee.index.storage.postgres import Postgres


def shelf(root: str | Path, events: str | None) -> Shelf:
    if not re.match(r"s3:|\w+://", str(root), re.IGNORECASE):
        return Disk(Path(root))
    if not re.fullmatch(r"s3://[\w.-]+(/[^@]*)?", str(root)):
        raise StoreError("--store must be a folder, or s3://BUCKET/PREFIX")
    if not events:
        raise StoreError(
            f"{root} needs its event log in PostgreSQL: pass --events postgresql://..."
        )
    with _extra("s3"):
        from matinee.index.storage.bucket import Bucket
    return Bucket(str(root), _postgres(events))


def database(local: Path, events: str | None) -> Database:
    own = Sqlite(local / "events.db")
    if events and own.exists():
        raise StoreError(
            f"this store's event log is {own.name}: leave out --events, "
            "or move the store with `matinee backup`"
        )
    return _postgres(events) if events else own


def _postgres(url: str) -> "Postgres":
    with _extra("postgres"):
        from matinee.index.storage.postgres import Postgres
    return Postgres(url)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise StoreError(
            f"this needs Matinee's {name} extra: run `pip install '.[{name}]'` in its source"
        ) from error
