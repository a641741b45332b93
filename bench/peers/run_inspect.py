"""Runs work.json as an Inspect eval set. Given the path of restic, it checkpoints every turn."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval_set
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log_sample_summaries
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import CheckpointConfig, TurnInterval, sandbox
from inspect_ai.util._restic.resolver import _current_platform, cache_path

work = json.loads(Path("work.json").read_text())


@scorer(metrics=[accuracy()])
def check():
    async def score(state, target):
        result = await sandbox().exec(["bash", "-c", work["check"]])
        return Score(value=CORRECT if result.success else INCORRECT)

    return score


@solver
def keep_output():
    """The local sandbox gets a new folder after a kill, so the trial's file lies outside it."""

    async def solve(state, generate):
        await sandbox().exec(["ln", "-s", str(Path(f"kept-{state.sample_id}").absolute()), "out.txt"])
        return state

    return solve


def with_checkpoints(restic):
    cached = cache_path(_current_platform())  # where Inspect would download it to
    cached.unlink(missing_ok=True)
    cached.symlink_to(restic)
    # Capturing the local sandbox would back up the user's real home, and restore over it.
    checkpoint = CheckpointConfig(trigger=TurnInterval(every=1), sandbox_paths={"default": []})
    return {"setup": keep_output(), "solver": react(tools=[bash()], submit=False), "checkpoint": checkpoint}


agent = with_checkpoints(sys.argv[1]) if sys.argv[1:] else {"solver": [use_tools(bash()), generate()]}
samples = [Sample(id=n + 1, input=work["prompt"]) for n in range(work["trials"])]
_, logs = eval_set(
    Task(name="steps", dataset=samples, scorer=check(), sandbox="local", **agent),
    log_dir="logs",
    model="openai-api/scripted/scripted",
    model_base_url=work["url"],
    display="none",
    max_samples=work["at_once"],
    max_connections=work["at_once"],
    max_subprocesses=work["at_once"],
)

summaries = read_eval_log_sample_summaries(logs[0].location)
if logs[0].error:
    sys.exit(logs[0].error.message)
Path("passed").write_text("".join(f"{s.id}\n" for s in summaries if s.scores["check"].value == CORRECT))
