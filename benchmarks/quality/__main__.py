"""Measure Matinee and its peers on one data set, and print Markdown."""

import argparse
import sys
from pathlib import Path

from benchmarks.quality import entries, report
from benchmarks.quality.peers import PEERS
from benchmarks.quality.splits import in_rare_genres, split, thin
from matinee.build.evaluation.protocols import Protocol
from matinee.core.errors import DataError
from matinee.core.settings import Settings
from matinee.data import load

SMALL = 200_000  # ratings; the time that SVD++ takes grows with the square of a history's length


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a MovieLens folder, zip or ratings file")
    add(
        "--peers", nargs="*", choices=list(PEERS), help="default: all, but svdpp on small data only"
    )
    add("--protocols", nargs="+", choices=[each.value for each in Protocol], help="default: all")
    add("--no-matinee", action="store_true", help="measure the peers alone")
    add("--epochs", type=int, help="the most epochs for Matinee, for a quick trial")
    add("--thin", type=int, metavar="SEED", help="keep 1 to 5 ratings of each user, at random")
    options = parser.parse_args()
    if options.epochs is not None and options.epochs < 1:
        parser.error("--epochs must be at least 1")
    if options.thin is not None and options.thin < 0:
        parser.error("--thin takes a seed of 0 or more")
    return options


def main() -> None:
    options = arguments()
    dataset = load(options.data)
    if options.thin is not None:
        dataset = thin(dataset, options.thin)
    peers = options.peers
    if peers is None:
        peers = [name for name in PEERS if name != "svdpp" or len(dataset.ratings) <= SMALL]
    print(report.heading(dataset), flush=True)
    for protocol in map(Protocol, options.protocols or Protocol):
        parts = split(dataset, protocol, options.data)
        if parts is None:
            print(f"\n## {protocol}\n\nThe data cannot support this protocol.")
            continue
        settings = Settings(options.epochs)
        ours = None if options.no_matinee else entries.fitted(parts, settings)
        rows = entries.matinee(parts, settings, *ours) if ours else []
        rating = protocol is Protocol.RATING
        live = protocol is Protocol.REPLAY  # which no peer follows
        rows += [
            entries.peer(parts, each) for each in peers if PEERS[each].rates == rating and not live
        ]
        if rows:
            print(report.section(parts, rows), flush=True)
        if ours and not live and (rare := in_rare_genres(parts)):
            print(report.section(rare, entries.matinee(rare, settings, *ours)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (DataError, entries.PeerError) as error:
        sys.exit(f"error: {error}")
