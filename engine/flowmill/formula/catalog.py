"""The one table of functions. The compiler, the editor's completion and the reference read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from propcache import cached_property

BuildT = TypeVar("BuildT", bound=Callable[..., Any])


@dataclass(frozen=True)
class Parameter:
    """One parameter of a function, as its declaration gives it."""

    name: str
    # A key of `arguments.KINDS`.
    kind: str
    # A formula for the value that applies if the argument is left out; "" if there is none.
    default: str | None
    repeats: bool

    def __str__(self) -> str:
        if self.repeats:
            return f"{self.name}…" if self.default is None else f"{self.name}…?"
        if self.default is None:
            return self.name
        return f"{self.name} = {self.default}" if self.default else f"{self.name}?"


@dataclass(frozen=True)
class Function:
    """A function of the formula language, with its help and its implementation."""

    name: str
    category: str
    help: str
    example: str
    # What the example gives, as text. Examples with columns read `EXAMPLE_TABLE`.
    result: str
    # Takes the `Work` and one argument per parameter; gives a `Value` or an expression.
    build: Callable[..., Any]
    declared: str
    reads_other_rows: bool = False
    # The function that this is another name for.
    same_as: str = ""
    # It may give another value in the next run, as the clock does.
    volatile: bool = False
    # It reads other rows only by way of `per_group`, and so honours `TableContext.round_keys`.
    stays_in_group: bool = False

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Parse the declaration, such as "text: text, count: whole = 1, *more: any"."""
        parameters = []
        for item in filter(None, self.declared.split(", ")):
            typed, optional, default = item.partition(" =")
            name, kind = typed.split(": ")
            formula = default.strip() if optional else None
            parameters.append(Parameter(name.lstrip("*"), kind, formula, name.startswith("*")))
        return parameters

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


FUNCTIONS: dict[str, Function] = {}
EXAMPLE_TABLE: dict[str, list[Any]] = {
    "Region": ["north", "north", "north", "south"],
    "Sales": [10, 40, 10, 20],
}


@dataclass(frozen=True)
class Category:
    """A heading of the reference, under which functions are registered."""

    title: str
    reads_other_rows: bool = False
    stays_in_group: bool = False

    def add(
        self,
        declaration: str,
        help: str,
        example: str,
        build: Callable[..., Any],
        *,
        volatile: bool = False,
    ) -> None:
        """Register a function declared as "NAME(parameters)", with an example "formula → result".

        Other names for it follow the first, each after a vertical bar.
        """
        names, _, parameters = declaration.removesuffix(")").partition("(")
        formula, _, result = example.partition(" → ")
        first, *others = names.split("|")
        for name in (first, *others):
            FUNCTIONS[name] = Function(
                name,
                self.title,
                help,
                formula.replace(f"{first}(", f"{name}(", 1),
                result,
                build,
                parameters,
                self.reads_other_rows,
                "" if name == first else first,
                volatile,
                self.stays_in_group,
            )

    def function(
        self, declaration: str, help: str, example: str, *, volatile: bool = False
    ) -> Callable[[BuildT], BuildT]:
        """Register the decorated function, as `add` does."""

        def register(build: BuildT) -> BuildT:
            self.add(declaration, help, example, build, volatile=volatile)
            return build

        return register


def of_values(build: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt an implementation that does not need the `Work`."""
    return lambda _, *arguments: build(*arguments)
