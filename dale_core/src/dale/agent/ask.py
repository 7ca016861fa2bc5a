"""One line from a task and its data to an answer."""

from collections.abc import Callable, Iterable
from typing import Any

from dale.catalog.catalog import Catalog
from dale.engine.gate import Approve
from dale.engine.limits import RegistryLimits
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.errors import InvalidParamsError
from dale.plans.answer import Answer, Outputs, bind, check_options
from dale.sources.files import PathLike


async def ask_async(
    task: str,
    /,
    *,
    model: Any = None,
    out: Outputs = None,
    privacy_mode: bool = False,
    limits: RegistryLimits | None = None,
    approve: Approve | None = None,
    catalog: Catalog | None = None,
    primitives: Iterable[str] | None = None,
    structured: bool = False,
    confirm: Callable[[Answer], bool] | None = None,
    log_file: PathLike | None = None,
    **data: Any,
) -> Answer:
    """Have a model plan a task, and run the plan. A failure raises a `DaleError` with `usage` and `log`.

    Args:
        task: What to do, in plain words.
        model: A name such as `ollama:qwen3`, or a pydantic-ai model. By default, `dale.agent.pick_model()`.
        out: Where to write the answer: a path, or a path for each name.
        privacy_mode: Tell the model nothing of the data but its names and types.
        limits: Ceilings other than the defaults.
        approve: Asked about each step that the cost gate refuses.
        catalog: A catalog other than the default.
        primitives: The only primitives that the model may see or run.
        structured: For a model that cannot call tools. It needs `confirm`.
        confirm: Shown the answer and its plan before any file is written. Only `True` delivers it.
        log_file: A file to append the steps to.
        **data: The inputs by name: a path for a file, or records, a dict, a set or a table for a handle.
    """
    from dale.agent.runtime.models import pick_model
    from dale.agent.runtime.threads import off_loop

    check_options(out=out, limits=limits, approve=approve, catalog=catalog, log_file=log_file)
    if structured and confirm is None:
        raise InvalidParamsError(
            "Small models write plans that are valid and wrong, so structured=True needs confirm=, "
            "a function that looks at answer.plan and returns True to deliver it."
        )
    chosen, registry = pick_model(model), DataRegistry(limits, privacy_mode=privacy_mode, catalog=catalog)

    from dale.agent.runtime.loop import build_agent
    from dale.agent.runtime.tasks import answer_task

    agent = build_agent(
        registry, ActionLog(), model=chosen, primitives=primitives, approve=approve, structured=structured
    )
    await off_loop(lambda: bind(registry, data, out, log_file))
    return await answer_task(agent, task, confirm)


def ask(task: str, /, **arguments: Any) -> Answer:
    """`ask_async`, blocking. Steps and callbacks run on the calling thread."""
    from dale.agent.runtime.threads import run_blocking

    return run_blocking(ask_async(task, **arguments))
