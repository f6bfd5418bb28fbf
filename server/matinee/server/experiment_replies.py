"""GetExperiment's response, with its verdict in words."""

from matinee.core.errors import NotFoundError, quoted
from matinee.core.experiment import Arm, Experiment
from matinee.online import experiment_results
from matinee.online.experiment_results import MIN_USERS, Results
from matinee.server.timestamps import timestamp
from matinee.store import experiment_tables
from matinee.store.event_log import EventLog
from matinee.v1 import recommender_pb2 as pb


def status(log: EventLog, name: str) -> pb.GetExperimentResponse:
    with log.reading() as database:
        experiment = experiment_tables.find(database, name) if name.isprintable() else None
    if experiment is None:
        if name:
            raise NotFoundError(f"unknown experiment {quoted(name)}")
        return pb.GetExperimentResponse(verdict="No experiment has been started.")
    results = experiment_results.read(log, experiment)
    response = pb.GetExperimentResponse(
        name=experiment.name,
        running=experiment.stop_time is None,
        share=experiment.share,
        version=experiment.version,
        strategy=experiment.strategy,
        outside=not (experiment.version or experiment.strategy),
        start_time=timestamp(experiment.start_time),
        stop_time=None if experiment.stop_time is None else timestamp(experiment.stop_time),
        control_users=results.users[Arm.CONTROL],
        treatment_users=results.users[Arm.TREATMENT],
        winner="" if results.winner is None else results.winner.label,
        verdict=_verdict(experiment, results),
    )
    for measure, control, treatment, interval in results.measures:
        entry = response.measures.add(
            name=measure, control=control, treatment=treatment, difference=treatment - control
        )
        if interval:
            entry.low, entry.high = interval
    if results.wrong_split:
        response.warning = (
            f"The treatment has {response.treatment_users / sum(results.users):.1%} of the users, "
            f"and was meant to have {experiment.share:.1%}. Do not trust these results: look for "
            "calls that fail, or users who are dropped, in one arm alone."
        )
    return response


def _verdict(experiment: Experiment, results: Results) -> str:
    _, control, treatment, interval = results.measures[0]
    undecided = "No winner yet" if experiment.stop_time is None else "No winner"
    if results.wrong_split:
        return "No verdict: the users are not split as was asked."
    if interval is None:
        return f"{undecided}: each arm needs at least {MIN_USERS} users."
    shares = f"{treatment:.1%} of the treatment's users played something, against {control:.1%}"
    if results.winner is None:
        return f"{undecided}: {shares} of the control's, which could be chance."
    return f"The {results.winner.label} wins: {shares} of the control's."
