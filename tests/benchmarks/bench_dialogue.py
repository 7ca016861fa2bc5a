"""Hops a second against dialogus, and memory over a million messages.

    python tests/benchmarks/bench_dialogue.py [RIVAL_PYTHON]

RIVAL_PYTHON is a Python 3.13 with dialogus 0.1.1. Both frameworks run on it, so the interpreter favours
neither, and dialogus has its logging switched off.
"""

import asyncio
import importlib.util
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

from timing import best_times, print_header, print_row

HOPS = 10_000
SHAPES = [(2, False), (5, False), (25, False), (5, True)]


def ours():
    import dale_dialogue as d

    return d.Message, d.EgressMessage, d.Processor, d.Composite, d.BaseObserver, d.TaskManager


def theirs():
    from dialogus.asynchronous.manager import TaskManager
    from dialogus.messages.message import EgressMessage, Message
    from dialogus.observers.observer import BaseObserver
    from dialogus.processors.composite import Composite
    from dialogus.processors.processor import Processor
    from loguru import logger

    logger.remove()
    return (
        Message,
        EgressMessage,
        Processor,
        Composite,
        BaseObserver,
        lambda: TaskManager(asyncio.get_running_loop()),
    )


def job(framework, hops, observed, runs):
    """A function that sends `runs` messages down a chain of `hops` processors, each adding one."""
    message, egress, processor, composite, observer, task_manager = framework
    kinds = [type(f"Stage{n}", (message,), {}) for n in range(hops)] + [egress]

    class Watcher(observer):
        async def on_message_received(self, event): ...
        async def on_message_processed(self, event): ...
        async def on_message_error(self, event): ...

    def link(takes, gives):
        class Link(processor[takes, gives]):
            async def _process(self, message):
                return gives(message.content + 1)

        return Link(observers=[Watcher()] if observed else None)

    async def main():
        chain = composite(processors=list(map(link, kinds, kinds[1:])), task_manager=task_manager())
        for _ in range(runs):
            assert (await chain.process(kinds[0](0))).content == hops

    return lambda: asyncio.run(main())


def speed():
    frameworks = [ours(), theirs()] if importlib.util.find_spec("dialogus") else [ours()]
    print(f"Python {sys.version.split()[0]}\n")
    print_header("hops a run", "observer", "hops a second", "dialogus", "ratio")
    for hops, observed in SHAPES:
        times = best_times(*(job(each, hops, observed, HOPS // hops) for each in frameworks))
        rates = [f"{HOPS / seconds:,.0f}" for seconds in times]
        print_row(hops, "yes" if observed else "no", *rates, *([times[1] / times[0]] if times[1:] else "--"))


def memory():
    print()
    print_header("messages", "peak KB allocated")
    for messages in (10_000, 1_000_000):
        send = job(ours(), 9, False, messages // 10)
        tracemalloc.start()
        send()
        print_row(f"{messages:,}", tracemalloc.get_traced_memory()[1] // 1000)
        tracemalloc.stop()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        # The framework is pure Python, so the other interpreter can borrow it from this one.
        folders = [
            Path(importlib.util.find_spec(name).origin).parents[1]
            for name in ("dale_dialogue", "dale", "pluggy")
        ]
        paths = json.dumps([str(folder) for folder in (Path(__file__).parent, *folders)])
        code = f"import sys; sys.path += {paths}; import bench_dialogue; bench_dialogue.speed()"
        subprocess.run([sys.argv[1], "-B", "-c", code], check=True)
    else:
        speed()
    memory()
