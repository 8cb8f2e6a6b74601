"""For how long a program's own run is watched, if it does not end first."""

from .project_imports import EVENT_LOOP

MYPY = False
if MYPY:
    from .observer import Loop, Observer

# A loop that will not end soon has shown itself after so many passes and seconds.
GLANCES = ((64, 0.1), (3, 2.0))
# What is not known to last is given this share of the budget to end in.
SHARE_OF_BUDGET = 1 / 6.0
PLENTY_OF_GROWTH = 1 << 20


def has_seen_enough(observer, main_file, chosen_line, budget):
    # type: (Observer, str, int, float) -> bool
    """A loop that is still to come in the script itself may be the one that matters, so it is waited for longest."""
    loops, now = list(observer.loops), observer.now()
    running = [loop for loop in loops if loop.depth and loop.runs and loop.runs[0].levels]
    running = [loop for loop in running if loop.file != EVENT_LOOP] or running
    unreached = [loop for loop in loops if loop.file == main_file and not loop.starts]
    if any(loop.node.lineno == chosen_line for loop in unreached):
        return False
    to_come = [loop for loop in unreached if not loop.only_prints]
    patience = budget if to_come else budget * SHARE_OF_BUDGET
    leading = [loop for loop in running if not to_come or is_main_loop(loop, observer)]
    if any(will_outlast(loop, now, patience, not to_come) for loop in leading):
        return True
    is_busy = any(loop.passes > GLANCES[0][0] and loop.length is None for loop in running)
    news = max([observer.imported] + [loop.began for loop in loops])
    return now - news > (budget * SHARE_OF_BUDGET if is_busy else patience)


def may_run_again(observer, is_sandboxed):
    # type: (Observer, bool) -> bool
    """For a program with effects, as `Loops.ways_to_step` decides it. If not, this run is all that will be seen."""
    sources = [loop.facts.get("source") for loop in list(observer.loops) if loop.depth and loop.file != EVENT_LOOP]
    return "endless" in sources or (is_sandboxed and sources[:1] in ([], ["count"]))


def is_main_loop(loop, observer):
    # type: (Loop, Observer) -> bool
    return loop.thread == observer.main_thread and not loop.facts["yields"] and loop.file != EVENT_LOOP


def will_outlast(loop, now, patience, is_last):
    # type: (Loop, float, float, bool) -> bool
    passes, seconds = loop.passes - loop.passes_before, now - loop.entered
    is_endless = loop.facts["source"] == "endless"
    glances = GLANCES if is_endless and not loop.facts["yields"] else GLANCES[1:]
    if loop.starts > 1 or not any(passes >= least and seconds >= wait for least, wait in glances):
        return False
    levels = loop.runs[0].levels
    has_grown = is_last and levels[-1] - levels[len(levels) // 2] > PLENTY_OF_GROWTH
    if is_last and loop.facts["source"] == "condition" and seconds > patience / 4:  # as `while running:`
        return True
    return is_endless or (seconds * loop.length / passes > patience if loop.length else has_grown)
