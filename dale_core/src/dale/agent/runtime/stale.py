"""Keeps a long session from answering with rows that its inputs no longer have."""

from collections.abc import Collection
from dataclasses import replace

from dale.agent.runtime.inputs import Sources
from dale.agent.runtime.runner import Runner
from dale.engine.log import LogEntry


def drop_stale(real: Runner, stage: Runner, files: Collection[str]) -> None:
    """Release all that was read from these inputs or built on them, and in private mode its twin."""
    entries = _descendants(real.log.entries, files)
    latest = {e.handle.handle: e for e in real.log.entries if e.handle and not e.off_plan}
    names = {name for name, entry in latest.items() if any(entry is stale for stale in entries)}
    names |= {each.step["name"] for each in real.sources.offered if each.file in files}
    for runner in dict.fromkeys([real, stage]):
        for name in names:
            runner.shelf.pop(name, None)
            if name in runner.registry:
                runner.registry.release(name)
        # A saved plan must not have the old steps, nor their checks.
        for entry in _descendants(runner.log.entries, files):
            entry.off_plan = True
    real.sources = Sources(real.registry)


def shelve_servers(real: Runner) -> None:
    """Have the next plan read a server's tables again, since a server does not say when they change."""
    files, offered = real.registry.files, {each.step["name"] for each in real.sources.offered}
    for name in real.registry.handle_names():
        maker = real.maker_of(name)
        if maker and maker.call and not all(map(files.paths, maker.call.references.inputs)):
            step = real.hosts_own({"primitive": maker.primitive, **maker.params})
            real.shelf[name] = replace(step, entries=[maker], implied=name in offered)
            real.registry.release(name)


def _descendants(entries: list[LogEntry], files: Collection[str]) -> list[LogEntry]:
    found, names = [], set[str]()
    for entry in (entry for entry in entries if not entry.off_plan):
        read = entry.call.references.inputs if entry.call else ()
        made = {entry.handle.handle} if entry.handle else set()
        if any(file in files for file in read) or names.intersection(entry.reads):
            found.append(entry)
            names |= made
        else:
            names -= made
    return found
