"""`build` and `rebuild`: from data and the log's events to the store's next version."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict

from matinee.build import guards
from matinee.build.absorbing import absorb, unsuperseded
from matinee.build.pipeline import Settings, fit
from matinee.build.progress import Progress, silent
from matinee.index.dataset import Dataset
from matinee.index.errors import MatineeError, NewerStoreError, StoreError
from matinee.index.eventlog import EventLog
from matinee.index.events import Event
from matinee.index.store import Pointer, Store
from matinee.index.versions import Version

logger = logging.getLogger(__name__)

PURGE_PATIENCE = 60.0  # seconds for running servers to let go of the older versions


def build(
    files: Dataset,
    store: Store,
    settings: Settings,
    progress: Progress = silent,
    *,
    force: bool = False,
) -> Version:
    """From new files and every event so far. If this fails, the store serves what it did before."""
    guards.check_ids(files)
    with store.writing():
        pointer = store.find_pointer()
        old = _last_intact(store, pointer, force=force) if pointer else None
        log = store.log_of(old.manifest) if old else store.any_log()
        events, position = _events(log, 0)
        if events and not pointer and not force:
            raise StoreError(
                f"{store.root} has no model, yet its event log has writes. Check --store and "
                "--events, or pass --force if the log is this store's own"
            )
        dataset = absorb(files, unsuperseded(events, files))
        if old:
            since = [event for _, event in log.read(old.manifest.log_position)]
            guards.check_successor(dataset, absorb(old.model.dataset, since))
        return _release(dataset, store, settings, progress, (log, position), pointer, force=force)


def rebuild(
    store: Store, progress: Progress = silent, *, force: bool = False, purge: bool = False
) -> Version:
    """From the current version's own ratings and settings, and the events since."""
    store.current()
    with store.writing(), _purging(store, progress) if purge else nullcontext():
        return _rebuild(store, store.pointer(), progress, force=force)


def rebuild_if_due(
    store: Store, progress: Progress = silent, *, force: bool = False, purge: bool = False
) -> Version | None:
    """A scheduled rebuild: none if nothing has happened, and none that would undo a rollback."""
    with store.writing(), _purging(store, progress) if purge else nullcontext():
        pointer = store.pointer()
        manifest = store.manifest(pointer.version)
        if pointer.rolled_back:
            logger.info("Not rebuilding after a rollback. Run a build or rebuild to go on.")
        elif store.log_of(manifest).end() == manifest.log_position:
            logger.info("Nothing has happened since version %s.", manifest.name)
        else:
            return _rebuild(store, pointer, progress, force=force)
        store.prune()
        return None


def _rebuild(store: Store, pointer: Pointer, progress: Progress, *, force: bool) -> Version:
    manifest, model = store.open(pointer.version)
    log = store.log_of(manifest)
    events, position = _events(log, manifest.log_position)
    dataset, settings = absorb(model.dataset, events), Settings(**manifest.settings)
    return _release(dataset, store, settings, progress, (log, position), pointer, force=force)


@contextmanager
def _purging(store: Store, progress: Progress) -> Iterator[None]:
    """After a rebuild, remove every other version and the log's free pages."""
    try:
        yield
    except MatineeError as error:
        # The other versions stay, as they may be the only ones worth going back to.
        error.add_note("Nothing was purged: the versions still hold the data of deleted users.")
        raise
    if store.pointer().rolled_back:
        logger.warning("Nothing was purged: the store is rolled back.")
        return
    with progress("Purging"):
        store.log_of(store.manifest(store.current())).scrub()
        deadline = time.monotonic() + PURGE_PATIENCE
        while in_use := store.prune(everything=True):
            if time.monotonic() > deadline:
                raise StoreError(
                    f"not purged: a server still uses {', '.join(in_use)}; "
                    "restart it and purge again"
                )
            time.sleep(0.2)


def _release(
    dataset: Dataset,
    store: Store,
    settings: Settings,
    progress: Progress,
    absorbed: tuple[EventLog, int],
    replacing: Pointer | None,
    *,
    force: bool,
) -> Version:
    model = fit(dataset, settings, progress)
    if not force:
        guards.check_quality(model.quality)
    with progress("Publishing"):
        manifest = store.publish(model, asdict(settings), *absorbed, replacing)
        store.prune()
    return Version(manifest, model)


def _events(log: EventLog, after: int) -> tuple[list[Event], int]:
    """The events so far, and the position past which servers will replay the rest."""
    entries = list(log.read(after))
    return [event for _, event in entries], entries[-1][0] if entries else after


def _last_intact(store: Store, pointer: Pointer, *, force: bool) -> Version | None:
    """What to check new files and the log against. Even force spares a newer Matinee's store."""
    for name in dict.fromkeys([pointer.version, *reversed(store.names())]):
        try:
            version = store.open(name)
        except NewerStoreError:
            raise
        except StoreError:
            continue
        return None if force else version
    if not force:
        raise StoreError(
            f"{store.root} has no intact version to check the data against: pass --force"
        )
    return None
