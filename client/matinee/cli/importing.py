"""`matinee import`: a file's events, sent to a running server."""

import json as jsonlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from matinee.cli import groups, operate, options, terminal
from matinee.cli.progress import stage
from matinee.client import Client
from matinee.core.errors import DataError
from matinee.v1 import recommender_pb2 as pb

if TYPE_CHECKING:
    from matinee.data import Inputs, Reading

BATCH = 2000  # events to a call: few enough that reads never wait long behind one
MAX_CAUSES = 5
MANY = 100  # ratings, which would hardly all be 1


@groups.group(inputs=groups.inputs, client=groups.client)
def import_(data: operate.Data, inputs: Inputs, client: Client, json: options.Json = False) -> None:
    """Send the events in DATA to a server. Sending any of them again changes nothing."""
    model = client.get_model()  # before the long read, in case no server is there
    reading = operate.read(data, brief=True, **inputs)
    if len(reading.reports) > 1:
        terminal.note("Only events are sent, and not the movie or user table.")
    total, sent, causes = len(reading.dataset.events), 0, Counter[str]()
    with stage("Sending") as report:
        for batch in _batches(reading, model.min_rating, model.max_rating):
            causes.update(each.error.message for each in client.record_events(batch).rejections)
            sent += len(batch)
            report(sent / total, "")
    rejected = causes.total()
    if json:
        print(jsonlib.dumps({"recorded": total - rejected, "rejected": rejected}))
    else:
        terminal.line(f"Events recorded: {total - rejected:,}, of {total:,} that matter.")
    if rejected:
        error = DataError(f"the server refused {rejected:,}. Mend that, and import again")
        for cause, count in causes.most_common(MAX_CAUSES):
            error.add_note(f"{count:,}: {cause}")
        if not inputs.get("skip_bad_rows"):
            raise error
        for line in (f"Skipped {rejected:,} that the server refused:", *error.__notes__):
            terminal.note(line)


def _batches(reading: Reading, low: float, high: float) -> Iterator[list[pb.Event]]:
    """Each user's events stay together, so that the log takes them in few rows."""
    from matinee.core.arrays import owners
    from matinee.core.events import Kind, as_events, rescaled
    from matinee.core.scale import Scale
    from matinee.server.replies import event

    dataset, served = reading.dataset, Scale(low, high)
    records, users = dataset.events.records, owners(dataset.events.starts)
    ratings = records["value"][records["kind"] == Kind.RATE]
    if not reading.scale_known and ((ratings < low) | (ratings > high)).any():
        raise DataError(
            f"{dataset.name} has ratings from {ratings.min():g} to {ratings.max():g}, and the "
            f"server's scale is {served}; pass --scale LOW,HIGH to convert from the file's"
        )
    if not reading.scale_known and len(ratings) >= MANY and (ratings == 1).all():
        raise DataError(
            f"every rating in {dataset.name} is 1; pass --unrated 1 if that means watched, "
            f"or --scale {low:g},{high:g} if they are ratings"
        )
    given = dataset.scale if reading.scale_known else served
    for first in range(0, len(records), BATCH):
        events = as_events(records[first : first + BATCH], dataset.movies.ids)
        owner_ids = (dataset.users.ids[row] for row in users[first : first + BATCH].tolist())
        yield list(map(event, owner_ids, rescaled(events, given, served), strict=True))
