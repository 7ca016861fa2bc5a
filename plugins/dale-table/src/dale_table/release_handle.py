"""Freeing memory."""

from typing import Annotated

import dale


class ReleaseHandleParams(dale.Params):
    handle: Annotated[str, dale.HandleRef(releases=True)]


@dale.primitive(
    "release_handle",
    ReleaseHandleParams,
    bounded_by_input=True,
    decimals=True,
    needs="named",
    says=lambda params: f"free {params.handle}",
    keywords="free delete discard memory",
    example=dale.Example(
        data={"draft": [{"id": 1}]},
        params={"handle": "draft"},
        gives={"released": "draft", "handles_remaining": 0},
    ),
)
def release_handle(registry: dale.DataRegistry, params: ReleaseHandleParams) -> dale.PrimitiveOutput:
    """Free a handle and its name.

    Handles made from it are unaffected.
    """
    registry.release(params.handle)
    result = {"released": params.handle, "handles_remaining": registry.handle_count()}
    return dale.PrimitiveOutput(result=result)
