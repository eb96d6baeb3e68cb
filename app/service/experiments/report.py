"""An experiment's report, worked out from its members' events each time that it is asked for."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from app.experiments.calibration import ProbeCalibration, calibration
from app.experiments.compare import Difference, Measures, compare
from app.experiments.tallies import mark_active
from app.experiments.verdict import Verdict, verdict
from app.service.core import Service
from app.service.experiments.reading import read_members
from app.service.experiments.setup import Arm, find_experiment, views
from app.service.schemas import TimeOut, about


@dataclass(frozen=True)
class ArmReport(Measures, Arm):
    users_read: Annotated[int, about("Whom the rest are of. In a very large one, a sample.")]
    active_users: Annotated[int, about("Who kept on to within a week of the others.")]
    probed_users: int
    probes: int


@dataclass(frozen=True)
class ExperimentReport:
    name: str
    started_at: TimeOut
    cohort: str | None
    probes_per_day: int
    verdict: Verdict
    arms: dict[str, ArmReport]
    differences: Annotated[list[Difference], about("One for each pair of arms.")]
    calibration: Annotated[ProbeCalibration | None, about("Of the model, on the probes.")]
    model_version: int


def report(service: Service, name: str) -> ExperimentReport:
    configuration = service.configuration()
    with service.database.snapshot() as connection:
        experiment = find_experiment(connection, name)
        [view] = views(connection, [experiment])
    names = list(experiment.arms)
    tallies, probes = read_members(service, configuration, experiment)
    mark_active(tallies)
    measures, differences = compare(tallies, names)

    def arm(name: str) -> ArmReport:
        own = tallies[tallies["arm"] == names.index(name)]
        return ArmReport(
            **vars(view.arms[name]),
            **vars(measures[name]),
            users_read=len(own),
            active_users=int(own["active"].sum()),
            probed_users=int(np.count_nonzero(own["probes"])),
            probes=int(own["probes"].sum()),
        )

    return ExperimentReport(
        *(name, view.started_at, view.cohort, view.probes_per_day),
        verdict=verdict(tallies, names, differences),
        arms={name: arm(name) for name in names},
        differences=differences,
        calibration=calibration(probes),
        model_version=configuration.version,
    )
