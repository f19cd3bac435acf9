import datetime as dt
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flowmill import Table, TablePort, Trigger, pl
from flowmill.sdk.node import Fire, Standing
from flowmill_nodes._common.schedule import Schedule

_TIMES_SHOWN = 3
# Short waits notice a clock that was set, or a machine that slept.
_LONGEST_WAIT_SECONDS = 10


class Scheduler(Trigger[Schedule]):
    """Run this path at set times, while the workflow is started.

    Link its order port to the first node of the path. If times were missed, because Flowmill was
    not running or an earlier run was still going, one run makes up for all of them. When the clocks
    change, a daily run is neither skipped nor doubled. A run that fails is tried again until the
    next time comes.
    """

    title = "Scheduler"
    icon = "calendar-clock"
    keywords = ("trigger", "timer", "cron", "daily", "unattended", "schedule")
    outputs = (TablePort("time"),)

    @classmethod
    def summary(cls, settings: Schedule) -> str:
        return settings.describe()

    @classmethod
    def choices(cls, settings: Schedule, setting: str) -> Sequence[str]:
        from zoneinfo import available_timezones

        return sorted(available_timezones())

    def build(self, settings: Schedule) -> Table:
        now = dt.datetime.now(dt.UTC).replace(microsecond=0)
        if settings.repeat == "interval":
            self.context.info("The first run comes one interval after the workflow is started.")
        else:
            coming = itertools.islice(settings.times_after(now), _TIMES_SHOWN)
            shown = "; ".join(f"{time:%a %Y-%m-%d %H:%M:%S %Z}" for time in coming)
            self.context.info(f"Next times: {shown or 'none'}.")
        due = dt.datetime.fromisoformat(self.context.given.get("time", now.isoformat()))
        local = due.astimezone(settings.zone()).replace(tzinfo=None)
        return Table.from_frame(self.context, pl.DataFrame({"time": [local]}))

    def standing(self, settings: Schedule, given: Mapping[str, Any]) -> Standing:
        return "ready" if given["time"] == self.context.notes.get("due") else "past"

    def watch(self, settings: Schedule, fire: Fire, save_notes: Callable[..., None]) -> None:
        notes, stop = self.context.notes, self.context.stop
        if notes.get("schedule") != settings.model_dump_json():
            # A new schedule has missed nothing.
            now = dt.datetime.now(dt.UTC)
            notes.update(schedule=settings.model_dump_json(), handled=now.isoformat())
        while not stop.is_set():
            save_notes()
            due = next(settings.times_after(dt.datetime.fromisoformat(notes["handled"])), None)
            while not stop.is_set() and (due is None or dt.datetime.now(dt.UTC) < due):
                left = (due - dt.datetime.now(dt.UTC)).total_seconds() if due else float("inf")
                stop.wait(min(left, _LONGEST_WAIT_SECONDS))
            if due and not stop.is_set():
                handled = settings.handled_until(due, dt.datetime.now(dt.UTC))
                notes.update(handled=handled.isoformat(), due=due.isoformat())
                fire({"time": due.isoformat()})
