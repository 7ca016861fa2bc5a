"""A few primitives to serve, so that these tests need no family. It is also a plugin that prints."""

import os
import sys
import threading
import time

import polars as pl

import dale

RAN = []
STARTED, RELEASED = threading.Event(), threading.Event()


def toy(params, **traits):
    """Like `dale.primitive`, but it leaves the default catalog alone."""
    return lambda function: dale.Primitive(function.__name__, function, params, **traits)


class Copies(dale.NewHandleParams):
    handle: dale.ListHandle
    times: int = 1


class Look(dale.Params):
    handle: dale.ListHandle


class Write(Look):
    destination: dale.OutputFile


def price(registry, params):
    return dale.CostEstimate(registry.meta(params.handle).size * params.times, 10_000)


@toy(Copies, cost_estimator=price, creates_handle=True)
def toy_copy(registry, params):
    """Repeat the rows."""
    RAN.append(params.name)
    return pl.concat([registry.table(params.handle)] * params.times)


@toy(Look, reveals_values=True)
def toy_look(registry, params):
    """Show the rows."""
    return dale.PrimitiveOutput(result=registry.get(params.handle))


@toy(Write, writes=(".toy",))
def toy_write(registry, params):
    """Write the number of rows."""
    with registry.files.write(params.destination) as file:
        file.write(b"%d" % registry.meta(params.handle).size)
    return dale.PrimitiveOutput()


@toy(dale.Params)
def toy_wait(registry, params):
    """Wait for the test."""
    STARTED.set()
    RELEASED.wait(20)
    return dale.PrimitiveOutput()


class Read(dale.NewHandleParams):
    file: dale.InputFile


@toy(Read, creates_handle=True, bounded_by_input=True, reads=(".slow",))
def toy_load(registry, params):
    """Load one row, once the file is no longer empty."""
    while not registry.files.input(params.file).stat().st_size:
        time.sleep(0.02)
    return [{"word": "late"}]


@toy(dale.Params)
def toy_print(registry, params):
    """Write to stdout in every way."""
    print("noise from print", end="")
    sys.__stdout__.write("noise from the original stream")
    os.write(1, b"noise from the descriptor")
    return dale.PrimitiveOutput()


@dale.hookimpl
def dale_primitives():
    print("noise from a hook")
    return [toy_print, toy_load]


print("noise from the import")
