"""One plugin, imported when first needed, with its faults kept from the others."""

from __future__ import annotations

import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy

from dale import hooks
from dale.catalog.curation.installed import Installed
from dale.errors import PolicyError, clip, quote, suggest
from dale.hooks import loading

if TYPE_CHECKING:
    from dale.catalog.curation.lock import Pin
    from dale.grammar.records import Record
    from dale.primitives.spec import Primitive

HOOKS = tuple(name for name in vars(hooks) if name.startswith("dale_"))
CALL_HOOKS = ("dale_before_call", "dale_after_call")

_one_at_a_time = threading.RLock()


class _Fault(Exception):
    """A plugin broke a rule of the hooks."""


class _Held(NamedTuple):
    primitives: tuple[Primitive, ...] = ()
    records: tuple[Record, ...] = ()


class Plugin:
    """An installed plugin. It has its own manager, so that every answer and fault has a known owner.

    Attributes:
        allowed: False if a policy leaves it out. Nothing that it offers can then be used.
        required: True if the first policy in force lists it. A fault then raises `PolicyError`, where it
            would only warn, and its call hooks run even if a second policy leaves it out. A plugin that is
            neither allowed nor required is never imported.
        pin: Its entry in the lock, which says what it holds before it is imported.
        fault: Why it is broken, once that is known.
    """

    def __init__(
        self, installed: Installed, *, allowed: bool = True, required: bool = False, pin: Pin | None = None
    ) -> None:
        self.installed = installed
        self.distribution, self.version = installed.name, installed.version
        self.allowed, self.required, self.pin = allowed, required, pin
        self.fault: str | None = None

    def __repr__(self) -> str:
        return f"<Plugin {self.owner}: {self.status}>"

    @property
    def owner(self) -> str:
        """Its distribution and version."""
        return f"{self.distribution} {self.version}"

    @property
    def status(self) -> str:
        """`ok`, `broken`, or `excluded` by the policy."""
        return "excluded" if not self.allowed else "broken" if self.fault else "ok"

    @property
    def packages(self) -> set[str]:
        """The top-level packages that its entry points name."""
        with suppress(Exception):
            return {entry.module.partition(".")[0] for entry in self.installed.entry_points}
        return set()

    @cached_property
    def hooks(self) -> tuple[str, ...]:
        """The hooks that it implements."""
        return self.pin.hooks if self.pin else _implemented(self._manager)

    def call(self, hook: str, **arguments: Any) -> list[Any]:
        """The answers, other than `None`, of its implementations of a hook."""
        if hook not in self.hooks or self._manager is None:
            return []
        return list(getattr(self._manager.hook, hook)(**arguments))

    def load(self) -> None:
        """Import it now, unless the policy leaves it out."""
        _ = self._manager

    def primitives(self) -> list[Primitive]:
        """The primitives that it adds, marked as its own."""
        return list(self._held.primitives)

    def records(self) -> list[Record]:
        """The functions and measures that it adds, marked as its own."""
        return list(self._held.records)

    def commands(self) -> list[Callable[..., None]]:
        """The functions that it adds as commands."""
        if "dale_commands" not in self.hooks:
            return []
        self.load()
        with self.guarded("dale_commands"):
            return self._listed("dale_commands", "function", lambda f: callable(f) and hasattr(f, "__name__"))
        return []

    def fail(self, fault: str) -> None:
        """Record a fault, and stop DALE if a policy lists this plugin, or else warn."""
        self.fault = clip("".join(c if c.isprintable() else " " for c in fault), 400).rstrip(".")
        if self.required:
            raise PolicyError(
                f"The policy lists {self.owner}, which is broken. Repair it, or take it out of [plugins].",
                {"plugin": self.distribution},
                found=self.fault,
            )
        warn_once(f"the plugin {self.owner} is broken: {self.fault}")

    @contextmanager
    def guarded(self, part: str) -> Iterator[None]:
        """Run some of the plugin's set-up, so that neither its exceptions nor its prints reach the host."""
        with _one_at_a_time, redirect_stdout(sys.stderr):
            token = loading.set(True)
            try:
                yield
            except KeyboardInterrupt:
                raise
            except (_Fault, pluggy.PluginValidationError) as fault:
                self.fail(str(fault))
            except BaseException as error:
                if self.required and isinstance(error, PolicyError):
                    raise
                self.fail(f"{part} raised {type(error).__name__}{self._place(error)}: {error}")
            finally:
                loading.reset(token)

    def _place(self, error: BaseException) -> str:
        """The plugin's own line that was running, since its author sees no traceback."""
        packages = self.packages
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if frame.f_globals.get("__name__", "").partition(".")[0] in packages:
                return f" at {PurePath(frame.f_code.co_filename).name}:{line}"
        return ""

    @cached_property
    def _manager(self) -> pluggy.PluginManager | None:
        if self.fault:
            self.fail(self.fault)
        if self.fault or not (self.allowed or self.required):
            return None
        if self.pin:
            # Checked again, since a long-lived process may get here hours after it started.
            self.pin.require_files(self.installed)
        with self.guarded("importing it"):
            manager = pluggy.PluginManager("dale")
            manager.add_hookspecs(hooks)
            for entry in self.installed.entry_points:
                _register(manager, entry.load(), entry.value)
            if self.pin:
                self.pin.require_hooks(_implemented(manager))
            return manager
        return None

    @cached_property
    def _held(self) -> _Held:
        """What it adds to the catalog. If one of these hooks fails, the plugin adds nothing at all."""
        self.load()
        from dale.catalog.blame import owned
        from dale.grammar.records import Function, MeasureFunction
        from dale.primitives.spec import Primitive

        kinds = {"dale_primitives": Primitive, "dale_functions": Function, "dale_measures": MeasureFunction}
        given = [self._declared(hook, kind) if hook in self.hooks else [] for hook, kind in kinds.items()]
        if None not in given:
            specs, functions, measures = (each or [] for each in given)
            with self.guarded("checking what it adds"):
                _check_primitives(specs)
                _check_distinct("dale_functions and dale_measures", [*functions, *measures])
                if self.pin:
                    self.pin.require_contents(specs, functions, measures)
                return _Held(
                    tuple(replace(s, distribution=self.distribution, version=self.version) for s in specs),
                    tuple(owned(r, self.distribution, self.version) for r in [*functions, *measures]),
                )
        self._manager, self.hooks = None, ()
        return _Held()

    def _declared(self, hook: str, kind: type) -> list[Any] | None:
        word = "primitive" if hook == "dale_primitives" else f"dale.{kind.__name__}"
        with self.guarded(hook):
            return self._listed(hook, word, lambda item: isinstance(item, kind))
        return None

    def _listed(self, hook: str, kind: str, fits: Callable[[Any], bool]) -> list[Any]:
        items: list[Any] = []
        for answer in self.call(hook) or [None]:
            if not isinstance(answer, Iterable) or isinstance(answer, str | bytes | Mapping):
                raise _Fault(f"{hook} must return a list of {kind}s, not {type(answer).__name__}")
            items += answer
        for item in items:
            if not fits(item):
                repair = ". Declare it with @dale.primitive" * (kind == "primitive")
                raise _Fault(f"{hook} gave a {type(item).__name__} where a {kind} belongs{repair}")
        return items


def _check_distinct(hook: str, declared: Iterable[Primitive | Record]) -> None:
    for name, count in Counter(each.name for each in declared).items():
        if count > 1:
            raise _Fault(f"{hook} gave {quote(name)} {count} times")


def _check_primitives(specs: list[Primitive]) -> None:
    _check_distinct("dale_primitives", specs)
    for spec in specs:
        if not all(
            suffix.startswith(".") and suffix == suffix.lower() for suffix in (*spec.reads, *spec.writes)
        ):
            raise _Fault(f"{quote(spec.name)} must list lower-case suffixes, as in reads=['.csv']")


def _register(manager: pluggy.PluginManager, plugin: object, name: str) -> None:
    manager.register(plugin, name)
    for hook, caller in vars(manager.hook).items():
        if hook not in HOOKS and not all(impl.optionalhook for impl in caller.get_hookimpls()):
            raise _Fault(f"there is no hook {quote(hook)}. {suggest(hook, HOOKS)}")
    for hook in HOOKS:
        if hook in dir(plugin) and manager.parse_hookimpl_opts(plugin, hook) is None:
            raise _Fault(f"its {hook} is not marked with @dale.hookimpl")


def _implemented(manager: pluggy.PluginManager | None) -> tuple[str, ...]:
    return tuple(sorted(hook for hook in HOOKS if manager and getattr(manager.hook, hook).get_hookimpls()))


@cache
def warn_once(text: str) -> None:
    """Say something about plugins on stderr, once in a process however often they are discovered."""
    print(f"warning: {text}", file=sys.stderr, flush=True)
