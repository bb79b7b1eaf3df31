"""What a new online session is made from: the study file and the build as they stand."""

from deadpan.experiment.level import stimulus_levels
from deadpan.experiment.plan import plan_session
from deadpan.experiment.schedule import STATION_SLOTS, Scheduler
from deadpan.experiment.station import Station
from deadpan.study.folder import Study
from deadpan.study.journal import Header
from deadpan.study.manifest import current_manifest

STATION = "WEB"


def stamp(study: Study) -> list[int]:
    return [path.stat().st_mtime_ns for path in (study.file, study.manifest_file) if path.exists()]


class Intake:
    """The station's checks read every journal, so they are made once here, and not for each listener."""

    def __init__(self, station: Station) -> None:
        self.stamp, self._first = stamp(station.study), station.plan(None, "web")
        study = Study.open(station.study.root)
        self.spec, self.mean_dbfs = study.spec, stimulus_levels(study)["mean_dbfs"]
        # The lab's stock endings ask the listener to call the experimenter.
        texts, own = self.spec.texts, self.spec.web.texts
        endings = {
            name: getattr(own, name)
            for name in ("thanks", "declined")
            if name in own.model_fields_set or name not in texts.model_fields_set
        }
        online = self.spec.model_copy(update={"texts": texts.model_copy(update=endings)})
        self._scheduler = Scheduler(online, current_manifest(study))
        self.prefix = self._first.participant.rstrip("0123456789")
        self.first_number = int(self._first.participant.removeprefix(self.prefix))
        self.first_slot = self._first.slot - self._first.slot % STATION_SLOTS

    def plan(self, number: int, slot: int) -> Header:
        return plan_session(
            self._scheduler,
            participant=f"{self.prefix}{number:03}",
            kind=self._first.kind,
            front_end="web",
            slot=slot,
            build=self._first.build,
            station=STATION,
        )
