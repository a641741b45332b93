"""Runs work.json as a Harbor job, given the path of Docker Compose."""

import json
import os
import sys
from pathlib import Path

import litellm
from harbor.agents.base import BaseAgent
from harbor.cli.main import app

work = json.loads(Path("work.json").read_text())
parameters = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
tools = [{"type": "function", "function": {"name": "bash", "parameters": parameters}}]


class Loop(BaseAgent):
    """The least that an agent can do. Harbor's own agents install programs in the container."""

    @staticmethod
    def name():
        return "loop"

    def version(self):
        return "1"

    async def setup(self, environment):
        pass

    async def run(self, instruction, environment, context):
        messages = [{"role": "user", "content": instruction}]
        while True:
            reply = await litellm.acompletion("openai/scripted", messages, tools=tools, api_base=work["url"], api_key="made-up")
            said = reply.choices[0].message
            if not said.tool_calls:
                return
            messages.append(said.model_dump())
            for call in said.tool_calls:
                result = await environment.exec(json.loads(call.function.arguments)["command"])
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result.stdout or ""})


files = {
    "task/task.toml": f'environment.docker_image = "{os.environ["NIGHTLAB_TEST_IMAGE"]}"\nagent.timeout_sec = 3600\n',
    "task/instruction.md": work["prompt"],
    "task/environment/Dockerfile": f"FROM {os.environ['NIGHTLAB_TEST_IMAGE']}\n",
    "task/tests/test.sh": f"#!/bin/bash\n{work['check']}\necho $((!$?)) > /logs/verifier/reward.txt\n",
    "closed.yaml": "services: {main: {network_mode: none}}\n",
}
for name, text in files.items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)

plugin = Path.home() / ".docker/cli-plugins/docker-compose"
if not plugin.exists():
    plugin.parent.mkdir(parents=True)
    plugin.symlink_to(sys.argv[1])

command = "run --path task --agent __main__:Loop --job-name steps --extra-docker-compose closed.yaml --quiet --yes"
app([*command.split(), "-k", str(work["trials"]), "-n", str(work["at_once"])], standalone_mode=False)

results = [json.loads(path.read_text()) for path in Path("jobs/steps").glob("*/result.json")]
for result in results:
    if result["exception_info"]:
        sys.exit(result["exception_info"]["exception_message"])
Path("passed").write_text("".join(f"{r['trial_name']}\n" for r in results if r["verifier_result"]["rewards"]["reward"] == 1))
