"""Copying a store while it is in use."""

import shutil
import time

from matinee.core.errors import StoreError
from matinee.store import experiment_tables
from matinee.store.event_log import identity, set_identity
from matinee.store.pointer import Pointer
from matinee.store.store import UNFINISHED, Store
from matinee.store.versions import Manifest


def back_up(store: Store, copy: Store) -> Manifest:
    """Fill an empty store with the current version and the log."""
    name = store.current()
    if copy.artifacts.local.resolve().is_relative_to(store.artifacts.local.resolve()):
        raise StoreError(f"{copy.root} is inside the store: name a place outside it")
    with store.files(name) as (manifest, path):
        database = copy.database()
        _check_empty(copy)
        log = store.log_of(manifest)
        with copy.writing():
            if database.exists():
                _check_empty(copy)  # Another backup may have ended before we had the lock.
                database.drop()
            database.create(UNFINISHED)
            if name in copy.names():
                copy.artifacts.remove(name)
            staging = copy.artifacts.stage()
            for file in path.iterdir():
                shutil.copyfile(file, staging / file.name)
            copy.artifacts.add(name)
            copy.verify(name)
            log.copy_to(database)
            if copy.version_experiment():  # whose other version the copy lacks
                experiment_tables.stop(database, time.time())
            set_identity(database, log.identity)
            try:
                copy.artifacts.point(str(Pointer(name)))
            except OSError, StoreError:
                set_identity(database, UNFINISHED)
                raise
    return manifest


def _check_empty(copy: Store) -> None:
    """A copy's log gets its own identity last, so one that failed can be told and redone."""
    database = copy.database()
    if database.exists() and not copy.find_pointer() and identity(database) == UNFINISHED:
        return
    if copy.artifacts.occupied():
        raise StoreError(f"{copy.root} is not empty: clear it, or name a new place")
    if database.exists():
        raise StoreError(f"{database.name} has an event log already: name an empty one")
