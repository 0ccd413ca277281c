"""Run Foldwise and its peers in turn, check that their answers agree, and print the ratio of the medians."""

import statistics
import time
from typing import NamedTuple


class Timed(NamedTuple):
    """From a contestant that keeps its own time, to leave out what is not its work."""

    seconds: float
    answer: object


def timed(work):
    started = time.perf_counter()
    answer = work()
    return answer if isinstance(answer, Timed) else Timed(time.perf_counter() - started, answer)


def race(work, ours, peers, agree, rounds=5, warm_up=True):
    """`ours(seed)` and each `peers[name] = (run(seed), target)` get a new seed each round.

    `agree(our answer, name, its answer)` must hold in every round.
    """
    seconds = {name: [] for name in (None, *peers)}
    for seed in range(not warm_up, rounds + 1):
        mine = timed(lambda seed=seed: ours(seed))
        laps = {name: timed(lambda run=run, seed=seed: run(seed)) for name, (run, _) in peers.items()}
        for name, lap in laps.items():
            assert agree(mine.answer, name, lap.answer), (
                f"{work}: {mine.answer} against {name}'s {lap.answer}"
            )
        for name, lap in ({None: mine} | laps).items() if seed else ():
            seconds[name].append(lap.seconds)
    medians = {name: statistics.median(laps) for name, laps in seconds.items()}
    for name, (_, target) in peers.items():
        report(
            work,
            duration(medians[None]),
            name,
            duration(medians[name]),
            medians[name] / medians[None],
            target,
        )


def report(work, ours, peer, theirs, ratio, target):
    print(f"| {work} | {ours} | {peer} | {theirs} | {ratio:.3g}x | {target} |", flush=True)


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def within(tolerance):
    return lambda ours, _, theirs: abs(ours - theirs) <= tolerance * abs(theirs)
