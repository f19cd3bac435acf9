"""What a node declares and does. Plug-ins and built-in nodes use the same base class."""

from __future__ import annotations

import enum
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from flowmill.sdk.hints import Hints, hints_of
from flowmill.values.settings import NodeSettings

if TYPE_CHECKING:
    from flowmill.sdk.context import Context
    from flowmill.values.variables import Question

PortKind = Literal["table", "model", "chart", "report", "text", "file"]
ORDER_PORT = "order"
SettingsT = TypeVar("SettingsT", bound=NodeSettings)


@dataclass(frozen=True)
class Port:
    """An input or output. An optional input arrives as None, and one with `many` as a list."""

    name: str
    kind: PortKind
    optional: bool = False
    many: bool = False
    # True if a branch that was not taken stands in that list as None, so that no other moves up.
    keeps_places: bool = False
    # Why this output is sometimes left out, if that is no choice between branches.
    why_absent: str = ""

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class TablePort(Port):
    kind: PortKind = "table"


class Effect(enum.Enum):
    """What executing a node does beyond giving results."""

    NONE = "none"
    READS_REMOTE = "reads_remote"  # Asks a server, and changes nothing there.
    RUNS_CODE = "runs_code"
    WRITES_FILE = "writes_file"
    SENDS = "sends"  # A mail, a database write or a request that changes something.

    @property
    def is_output(self) -> bool:
        return self in (Effect.WRITES_FILE, Effect.SENDS)


class Branch(enum.Enum):
    """A marker that a node gives for an output, so that what is linked to it is skipped."""

    NOT_TAKEN = "not taken"


class Node(Generic[SettingsT]):
    """One kind of step. Its docstring is its help, and the first sentence its palette entry.

    Define `build(self, settings, <one argument per input>)`, which returns a value per output
    and has no effects, since it also serves to find columns and to preview. A node that writes,
    sends, trains or runs code defines `run` with the same arguments; only executing calls it.
    """

    # The name in project files. By default it is the module's, such as "sort" for rows/sort.py.
    type: ClassVar[str]
    title: ClassVar[str]
    # The palette's section. By default it is the node's folder, such as "Rows" for rows/sort.py.
    section: ClassVar[str]
    # A Material Design icon, by its name in qtawesome's "mdi6" set.
    icon: ClassVar[str] = "cube-outline"
    # Other words that the palette's search knows the node by.
    keywords: ClassVar[tuple[str, ...]] = ()
    inputs: ClassVar[tuple[Port, ...]] = ()
    outputs: ClassVar[tuple[Port, ...]] = ()
    # Increased when stored settings change their meaning; `upgrade` then converts older ones.
    version: ClassVar[int] = 1
    effect: ClassVar[Effect] = Effect.NONE
    hints: ClassVar[Hints] = Hints()
    # Whether the class itself, and not only a base class, says that it is reusable.
    declares_reuse: ClassVar[bool] = False
    # File endings that a source opens through its `path` setting, such as ".csv".
    opens: ClassVar[tuple[str, ...]] = ()
    settings_model: ClassVar[typing.Type[NodeSettings]] = NodeSettings  # noqa: UP006

    build: Callable[..., Any]
    run: Callable[..., Any]

    def __init__(self, context: Context) -> None:
        self.context = context

    def __init_subclass__(cls) -> None:
        cls.declares_reuse = "hints" in vars(cls) and bool(cls.hints.reusable)
        cls.hints = hints_of(cls)
        if hasattr(cls, "title"):
            folder, module = f".{cls.__module__}".split(".")[-2:]
            cls.type = getattr(cls, "type", module)
            cls.section = getattr(cls, "section", folder.capitalize())
        for base in cls.__dict__.get("__orig_bases__", ()):
            for argument in typing.get_args(base):
                if inspect.isclass(argument) and issubclass(argument, NodeSettings):
                    cls.settings_model = argument

    @classmethod
    def help(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def summary(cls, settings: SettingsT) -> str:
        """Describe these settings in one short line, which is shown under the node."""
        return ""

    @classmethod
    def effect_of(cls, settings: SettingsT) -> Effect:
        return cls.effect

    @classmethod
    def variables(cls, settings: SettingsT) -> Sequence[str]:
        """Name the variables that the node will set with `context.set_variable`."""
        return ()

    @classmethod
    def questions(cls, settings: SettingsT) -> Sequence[Question]:
        """List the values to ask for when a run starts. The answers arrive in `context.given`."""
        return ()

    @classmethod
    def without_secrets(
        cls, settings: dict[str, Any], is_secret: Callable[[str, Any, bool | None], bool]
    ) -> dict[str, Any]:
        """Leave secrets out of stored settings. `is_secret` takes a name, a value, and whether
        the user has declared it secret."""
        return settings

    @classmethod
    def choices(cls, settings: SettingsT, setting: str) -> Sequence[str]:
        """Suggest values for a "choice" setting, such as a workbook's sheets. May be slow."""
        return ()

    def locate(self, settings: SettingsT, row: int) -> str:
        """Say where a source read a row (counted from 0), such as "line 12 of orders.csv"."""
        return ""

    @classmethod
    def upgrade(cls, settings: dict[str, Any], version: int) -> dict[str, Any]:
        """Convert settings that were stored by an older version of the node."""
        return settings


class Fire(typing.Protocol):
    def __call__(self, given: Mapping[str, Any], *, grown: bool = False, doubt: str = "") -> None:
        """Run the trigger's path, and hand `given` to the node as `context.given`.

        `grown` goes on with the last occasion that had the same `given`. If that has sent
        anything, a `doubt` is put to the user first. Raises Stopped if the workflow has ended.
        """


# A "gone" occasion that is unfinished needs attention; a later one has replaced a "past" one.
Standing = Literal["ready", "changing", "gone", "past"]


class Trigger(Node[SettingsT]):
    """A node that starts runs of its own path while the workflow is started."""

    hints = Hints(leads_path=True)
    # What the window tells a user who is about to send by hand from a node after this one.
    caution_by_hand: ClassVar[str] = ""

    def watch(self, settings: SettingsT, fire: Fire, save_notes: Callable[..., None]) -> None:
        """Wait for occasions, on a thread of its own, until `context.stop` is set.

        Note an occasion in `context.notes`, then call `fire`. It puts both on record at once, so
        that a crash neither loses nor doubles it, and returns after the first try. `save_notes`
        records the notes alone, and takes a sentence on what the trigger is waiting for.
        """
        raise NotImplementedError

    def standing(self, settings: SettingsT, given: Mapping[str, Any]) -> Standing:
        """Tell from `context.notes` whether an earlier occasion can be tried again."""
        return "ready"

    def given_by_hand(self, settings: SettingsT) -> Mapping[str, Any]:
        """Give the occasion that executing the node by hand stands for, if any."""
        return {}

    def skip_present(self, settings: SettingsT) -> None:
        """Note in `context.notes` that all occasions up to now have been handled."""
