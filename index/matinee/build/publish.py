"""`build` and `rebuild`: from data and the log's events to the store's next version."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from operator import attrgetter

from matinee.build import guards
from matinee.build.apply_log import apply_log
from matinee.build.pipeline import fit
from matinee.build.progress import Progress, silent
from matinee.core.arrivals import Arrival
from matinee.core.catalog import Catalog, Status
from matinee.core.dataset import Dataset
from matinee.core.errors import (
    BuildError,
    LogError,
    MatineeError,
    NewerStoreError,
    StoreError,
    quoted,
)
from matinee.core.settings import Settings
from matinee.models.model import Model
from matinee.store.compaction import compact
from matinee.store.pointer import Pointer
from matinee.store.store import Store
from matinee.store.versions import Checkpoint, Manifest, Version

logger = logging.getLogger(__name__)

PURGE_TIMEOUT = 60.0  # seconds for running servers to let go of the older versions
MAX_ERASURE_DELAY = 7 * 86_400  # seconds for which a poor model may hold up an erasure


def build(
    files: Dataset,
    store: Store,
    settings: Settings,
    progress: Progress = silent,
    *,
    force: bool = False,
    stage: bool = False,
) -> Version:
    """From new files and every event so far. If this fails, the store serves what it did before."""
    guards.check_ids(files)
    with store.writing():
        pointer = store.find_pointer()
        if stage and not pointer:
            raise StoreError(f"{store.root} serves nothing yet, so build without --stage")
        _check_no_experiment(store, stage=stage)
        old = _last_intact(store, pointer, force=force) if pointer else None
        log = store.log_of(old[0]) if old and not force else store.any_log()
        if log.end() and not pointer and not force:
            raise StoreError(
                f"{store.root} has no model, yet its event log has writes. Check --store and "
                "--events, or pass --force if the log is this store's own"
            )
        dataset, checkpoint = apply_log(files, log)
        _report_overrides(files, dataset)
        if old and old[0].log.identity == log.identity and old[0].log.position <= log.end():
            before = apply_log(old[1], log, old[0].log)[0]
            if not force:
                guards.check_successor(dataset, before)
            dataset = _with_arrivals(dataset, before)
            del before
        model = fit(dataset, settings, progress)
        if not force:
            _check_quality(model, store, pointer)
        return _publish(store, model, settings, checkpoint, pointer, progress, stage=stage)


def rebuild(
    store: Store,
    progress: Progress = silent,
    *,
    force: bool = False,
    purge: bool = False,
    stage: bool = False,
    device: str = "auto",
) -> Version:
    """From the current version's own data and settings, and the events since.

    It reads nothing derived, so it also migrates a store of an earlier release.
    """
    store.current()
    with store.writing(), _purging(store, progress) if purge else nullcontext():
        return _rebuild(
            store, store.pointer(), progress, force=force, purge=purge, stage=stage, device=device
        )


def rebuild_if_due(
    store: Store,
    progress: Progress = silent,
    *,
    force: bool = False,
    purge: bool = False,
    stage: bool = False,
    device: str = "auto",
) -> Version | None:
    """A scheduled rebuild: none with nothing new, after a rollback, or while versions compete."""
    with store.writing(), _purging(store, progress) if purge else nullcontext():
        pointer = store.pointer()
        manifest = store.manifest(pointer.version)
        if pointer.rolled_back and manifest.outdated:
            return _refit(store, pointer.version, progress, device)
        if stage and pointer.staged and not manifest.outdated:
            manifest = max(manifest, store.manifest(pointer.staged), key=attrgetter("log.position"))
        if pointer.rolled_back:
            logger.info("Not rebuilding after a rollback. Run a build or rebuild to go on.")
        elif not (stage or manifest.outdated) and (experiment := store.version_experiment()):
            logger.info(
                "Not rebuilding while the experiment %s compares versions.", experiment.name
            )
        elif manifest.outdated or store.log_of(manifest).end() > manifest.log.position:
            return _rebuild(
                store, pointer, progress, force=force, purge=purge, stage=stage, device=device
            )
        else:
            logger.info("Nothing has happened since version %s.", manifest.name)
        store.prune()
        return None


def roll_back(store: Store, wanted: str | None = None, progress: Progress = silent) -> Manifest:
    """Once a store is migrated, a version from before that is fitted again to be served."""
    name = store.find_version(wanted)
    if store.manifest(name).outdated and not store.manifest(store.current()).outdated:
        with store.writing():
            return _refit(store, name, progress).manifest
    return store.roll_back(wanted)


def _rebuild(
    store: Store,
    pointer: Pointer,
    progress: Progress,
    *,
    force: bool,
    purge: bool,
    stage: bool,
    device: str,
) -> Version:
    _check_no_experiment(store, stage=stage)
    manifest, dataset = store.read_data(pointer.version)
    if manifest.outdated:
        logger.info("Migrating: version %s is from an earlier release.", manifest.name)
    log = store.log_of(manifest)
    dataset, checkpoint = apply_log(dataset, log, manifest.log)
    model = fit(dataset, replace(manifest.settings, device=device), progress)
    try:
        if not force:
            _check_quality(model, store, pointer)
    except BuildError as error:
        erased = log.has_erasure(manifest.log.position, checkpoint.position)
        cause = str(error).partition(". Nothing")[0]
        if purge and not erased:  # The version in service holds no deleted user.
            logger.warning("Keeping version %s, as %s.", manifest.name, cause)
            return store.open(manifest.name)
        if not (erased and (purge or time.time() > manifest.build_time + MAX_ERASURE_DELAY)):
            raise
        logger.warning("Publishing so that deleted users are erased, although %s.", cause)
    return _publish(store, model, manifest.settings, checkpoint, pointer, progress, stage=stage)


def _refit(store: Store, name: str, progress: Progress, device: str = "auto") -> Version:
    """A copy of an earlier release's version that this one can serve, as if rolled back to.

    It applies no events, since the rollback may have been to get away from them.
    """
    logger.info("Fitting version %s again, as it is from an earlier release.", name)
    pointer, (manifest, dataset) = store.pointer(), store.read_data(name)
    store.log_of(manifest)
    model = fit(dataset, replace(manifest.settings, device=device), progress)
    return _publish(store, model, manifest.settings, manifest.log, pointer, progress, manifest)


def _report_overrides(files: Dataset, dataset: Dataset) -> None:
    if files.unlisted is None or dataset.movies is files.movies:
        return
    before, after = Catalog(files), Catalog(dataset)
    edits: dict[str, list[str]] = {"added": [], "changed": [], "withdrawn": []}
    for row, movie_id in enumerate(after.ids):
        listed = after.statuses[row] == Status.LISTED
        if before.has(movie_id) != listed:
            edits["added" if listed else "withdrawn"].append(movie_id)
        elif listed and before[row] != after[row]:
            edits["changed"].append(movie_id)
    found = [
        f"{len(ids):,} {kind} ({', '.join(map(quoted, ids[:5]))}{', ...' * (len(ids) > 5)})"
        for kind, ids in edits.items()
        if ids
    ]
    if found:
        logger.warning(
            "Earlier edits through the API override the movie table: %s. To undo them, run "
            "`matinee sync` with the table.",
            "; ".join(found),
        )


def _with_arrivals(dataset: Dataset, before: Dataset) -> Dataset:
    """A movie that the store did not have has arrived now."""
    had, now = set(before.movies.ids).difference(before.unlisted or ()), Arrival(time.time())
    listed = set(dataset.movies.ids).difference(dataset.unlisted or ())
    arrivals = dict.fromkeys(sorted(listed - had), now) | dataset.arrivals | before.arrivals
    return replace(dataset, arrivals={key: own for key, own in arrivals.items() if key in listed})


def _check_no_experiment(store: Store, *, stage: bool) -> None:
    if not stage and (experiment := store.version_experiment()):
        raise StoreError(
            f"the experiment {experiment.name} is comparing the current version with another, and "
            "a fresher one would make that unfair: run `matinee experiment stop`, or pass --stage"
        )


def _check_quality(model: Model, store: Store, pointer: Pointer | None) -> None:
    serving = None
    with suppress(StoreError):  # One that cannot be served is no rival.
        serving = store.open(pointer.version).model if pointer else None
    guards.check_quality(model, serving)


def _publish(
    store: Store,
    model: Model,
    settings: Settings,
    log: Checkpoint,
    replacing: Pointer | None,
    progress: Progress,
    refit_of: Manifest | None = None,
    *,
    stage: bool = False,
) -> Version:
    with progress("Publishing"):
        manifest = store.publish(model, settings, log, replacing, refit_of=refit_of, stage=stage)
        store.prune()
    if log.position and not refit_of and not stage:
        with progress("Compacting the event log"):
            try:
                compact(store.log_of(manifest), log)
            except LogError as error:  # The version is out, and the next build will catch up.
                logger.warning("The event log was not compacted: %s", error)
    return Version(manifest, model)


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
    if experiment := store.version_experiment():
        logger.warning(
            "Nothing was purged: the experiment %s needs both versions.", experiment.name
        )
        return
    with progress("Purging"):
        store.log_of(store.manifest(store.current())).scrub()
        deadline = time.monotonic() + PURGE_TIMEOUT
        while in_use := store.prune(everything=True):
            if time.monotonic() > deadline:
                raise StoreError(
                    f"not purged: a server still uses {', '.join(in_use)}; "
                    "restart it on this release, and purge again"
                )
            time.sleep(0.2)


def _last_intact(store: Store, pointer: Pointer, *, force: bool) -> tuple[Manifest, Dataset] | None:
    """What to check new files and the log against. Even force spares a newer Matinee's store."""
    for name in dict.fromkeys([pointer.version, *reversed(store.names())]):
        try:
            found = store.read_data(name)
        except NewerStoreError:
            raise
        except StoreError:
            continue
        return found
    if not force:
        raise StoreError(
            f"{store.root} has no intact version to check the data against: pass --force"
        )
    return None
