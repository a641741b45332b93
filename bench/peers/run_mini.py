"""Runs work.json through mini-swe-agent's batch runner, without its slow data set loader."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import litellm.cost_calculator  # mini-swe-agent expects it loaded, and this litellm loads lazily
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.exceptions import Submitted
from minisweagent.run.benchmarks.swebench import process_instance
from minisweagent.run.benchmarks.utils.batch_progress import RunBatchProgressManager

work = json.loads(Path("work.json").read_text())
results = Path("results")


class CheckedFolder(LocalEnvironment):
    """The runner has neither a folder for each trial nor a grader."""

    def __init__(self, **settings):
        self.folder = tempfile.TemporaryDirectory()
        super().__init__(cwd=self.folder.name, **settings)

    def execute(self, action, *args, **kwargs):
        try:
            return super().execute(action, *args, **kwargs)
        except Submitted as submitted:
            failed = super().execute({"command": work["check"]})["returncode"]
            submitted.messages[0]["extra"]["submission"] = "failed" if failed else "passed"
            self.folder.cleanup()
            raise


def finished():
    path = results / "preds.json"
    return json.loads(path.read_text()) if path.exists() else {}


# Without a price, each reply would take litellm's error path.
price = {"input_cost_per_token": 1e-9, "output_cost_per_token": 1e-9, "litellm_provider": "openai", "mode": "chat"}
litellm.register_model({"scripted": price})

config = get_config_from_spec("mini.yaml")
config["environment"]["environment_class"] = "__main__.CheckedFolder"
config["model"]["model_name"] = "openai/scripted"
config["model"]["model_kwargs"].update(api_base=work["url"], api_key="made-up")

results.mkdir(exist_ok=True)
waiting = sorted({f"trial-{n}" for n in range(work["trials"])} - finished().keys())
progress = RunBatchProgressManager(len(waiting))
with ThreadPoolExecutor(work["at_once"]) as pool:
    for name in waiting:
        pool.submit(process_instance, {"instance_id": name, "problem_statement": work["prompt"]}, results, config, progress)

Path("passed").write_text("".join(f"{name}\n" for name, result in finished().items() if result["model_patch"] == "passed"))
