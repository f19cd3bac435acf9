"""The settings of Scheduler, and the times at which they are due."""

import datetime as dt
import itertools
import zoneinfo
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from cronsim import CronSim, CronSimError
from pydantic import Field, ValidationInfo, field_validator

from flowmill import Editor, NodeSettings, ShownWhen

Weekday = Literal["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"]
_INTERVAL = ShownWhen("repeat", ("interval",))


class Schedule(NodeSettings):
    repeat: Literal["interval", "daily", "weekly", "cron"] = Field(
        "daily", description="How the times are given."
    )
    every: Annotated[float, _INTERVAL] = Field(
        15, gt=0, le=100_000, description="The time from one start to the next."
    )
    unit: Annotated[Literal["seconds", "minutes", "hours"], _INTERVAL] = Field(
        "minutes", description="The unit of that time."
    )
    days: Annotated[list[Weekday], ShownWhen("repeat", ("weekly",))] = Field(
        ["monday"], min_length=1, description="The days to run on."
    )
    at: Annotated[str, ShownWhen("repeat", ("daily", "weekly"))] = Field(
        "06:00", description="The time of day, such as 06:00 or 18:30."
    )
    cron: Annotated[str, ShownWhen("repeat", ("cron",))] = Field(
        "0 6 * * 1-5", description="Minute, hour, day, month and weekday, as cron takes them."
    )
    time_zone: Annotated[str, Editor("choice")] = Field(
        "", description="A zone such as Europe/Berlin. If empty, the computer's own is used."
    )

    @field_validator("at")
    @classmethod
    def _is_a_time(cls, at: str) -> str:
        try:
            return f"{dt.datetime.strptime(at.strip(), '%H:%M'):%H:%M}"
        except ValueError:
            raise ValueError("Write the time as hours and minutes, such as 18:30.") from None

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str, info: ValidationInfo) -> str:
        try:
            if info.data.get("repeat") == "cron":
                CronSim(cron, dt.datetime.now(dt.UTC))
        except CronSimError as error:
            raise ValueError(f"{error}. Write five fields, such as 0 6 * * 1-5.") from None
        return cron

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return name and zoneinfo.ZoneInfo(name).key
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'"{name}" is no time zone. Use one such as Europe/Berlin.') from None

    def zone(self) -> dt.tzinfo:
        import tzlocal

        return zoneinfo.ZoneInfo(self.time_zone) if self.time_zone else tzlocal.get_localzone()

    def describe(self) -> str:
        interval = self.unit[:-1] if self.every == 1 else f"{self.every:g} {self.unit}"
        return {
            "interval": f"every {interval}",
            "daily": f"daily at {self.at}",
            "weekly": f"{', '.join(day[:3].capitalize() for day in self.days)} at {self.at}",
            "cron": self.cron,
        }[self.repeat]

    def times_after(self, moment: dt.datetime) -> Iterator[dt.datetime]:
        if self.repeat == "interval":
            start = moment.astimezone(dt.UTC)
            return (
                (start + n * self._interval).astimezone(self.zone()) for n in itertools.count(1)
            )
        hour, minute = map(int, self.at.split(":"))
        days = ",".join(str(get_args(Weekday).index(day)) for day in self.days)
        fields = f"{minute} {hour} * * {days if self.repeat == 'weekly' else '*'}"
        times = CronSim(
            self.cron if self.repeat == "cron" else fields, moment.astimezone(self.zone())
        )
        # In an hour that comes twice, the clock's first 02:30 can lie before its second 02:10.
        return (time for time in times if time.timestamp() > moment.timestamp())

    def handled_until(self, due: dt.datetime, now: dt.datetime) -> dt.datetime:
        """Return the time up to which one run counts: now, or an interval's last beat."""
        if self.repeat != "interval":
            return now
        return now - (now - due) % self._interval

    @property
    def _interval(self) -> dt.timedelta:
        return max(dt.timedelta(**{str(self.unit): self.every}), dt.timedelta(milliseconds=100))
