"""What a scenario is, and the decorators that declare one."""

import importlib
import pkgutil
from dataclasses import dataclass
from typing import Callable, Sequence

from eval import scenarios
from eval.rig import Host, Rig

CHECK_S = 4
Setup = Callable[[Rig], None]


@dataclass(frozen=True)
class Scenario:
    setup: Setup
    causes: tuple[str, ...]  # in order of rank; none when it is healthy
    in_any_order: bool
    effects: tuple[str, ...]  # rules that are true of it too, but must not rank first
    source: str  # the public report
    host: Host
    seconds: int

    @property
    def name(self) -> str:
        return self.setup.__name__.replace("_", "-")

    @property
    def keywords(self) -> tuple[str, ...]:
        return (self.name, self.setup.__module__.rpartition(".")[2], self.host.value, *self.causes)


DECLARED: list[Scenario] = []


def fault(
    *causes: str,
    in_any_order: bool = False,
    effects: Sequence[str] = (),
    source: str = "",
    host: Host = Host.QUIET,
    seconds: int = CHECK_S,
) -> Callable[[Setup], Setup]:
    def declare(setup: Setup) -> Setup:
        DECLARED.append(Scenario(setup, causes, in_any_order, tuple(effects), source, host, seconds))
        return setup

    return declare


def healthy(source: str = "", host: Host = Host.QUIET, seconds: int = CHECK_S) -> Callable[[Setup], Setup]:
    return fault(source=source, host=host, seconds=seconds)


def all_scenarios() -> list[Scenario]:
    for module in pkgutil.iter_modules(scenarios.__path__):
        importlib.import_module(f"{scenarios.__name__}.{module.name}")
    return DECLARED
