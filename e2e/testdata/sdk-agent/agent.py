"""A coding agent on the vendors' own SDKs: agent.py API streamed|whole strict|lenient PROMPT.

It prints each reply as the SDK understood it, as a line of JSON. A strict client checks every
reply and event against the SDK's types, so one that strays from the protocol ends the program.
"""

import json
import os
import subprocess
import sys

API, MODE, CHECKING, PROMPT = sys.argv[1:]
STREAMED = MODE == "streamed"
MODEL = os.environ["NIGHTLAB_MODEL"]
CLIENT = {"_strict_response_validation": CHECKING == "strict", "max_retries": 0}
BASH = {"name": "bash", "description": "Runs a command."}
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}


def bash(arguments):
    done = subprocess.run(["bash", "-c", arguments["command"]], capture_output=True, text=True)
    return done.stdout + done.stderr


def note(ending, text, calls, input_tokens, output_tokens):
    print(json.dumps({"ending": ending, "text": text, "calls": len(calls), "input": input_tokens, "output": output_tokens}), flush=True)


def chat(history):
    import openai

    completions = openai.OpenAI(**CLIENT).chat.completions
    request = {"model": MODEL, "messages": history, "tools": [{"type": "function", "function": {**BASH, "parameters": SCHEMA}}]}
    while True:
        if STREAMED:
            with completions.stream(**request, stream_options={"include_usage": True}) as stream:
                reply = stream.get_final_completion()
        else:
            reply = completions.create(**request)
        choice = reply.choices[0]
        calls = choice.message.tool_calls or []
        note(choice.finish_reason, choice.message.content or "", calls, reply.usage.prompt_tokens, reply.usage.completion_tokens)
        if not calls:
            return
        history.append(choice.message)
        for call in calls:
            history.append({"role": "tool", "tool_call_id": call.id, "content": bash(json.loads(call.function.arguments))})


def responses(history):
    import openai

    client = openai.OpenAI(**CLIENT)
    request = {"model": MODEL, "input": history, "tools": [{"type": "function", **BASH, "parameters": SCHEMA, "strict": False}]}
    while True:
        if STREAMED:
            with client.responses.stream(**request) as stream:
                reply = stream.get_final_response()
        else:
            reply = client.responses.create(**request)
        calls = [item for item in reply.output if item.type == "function_call"]
        note(reply.status, reply.output_text, calls, reply.usage.input_tokens, reply.usage.output_tokens)
        if not calls:
            return
        history.extend(reply.output)
        for call in calls:
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": bash(json.loads(call.arguments))})


def messages(history):
    import anthropic

    client = anthropic.Anthropic(**CLIENT)
    request = {"model": MODEL, "max_tokens": 1024, "messages": history, "tools": [{**BASH, "input_schema": SCHEMA}]}
    while True:
        if STREAMED:
            with client.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(**request)
        calls = [block for block in reply.content if block.type == "tool_use"]
        text = "".join(block.text for block in reply.content if block.type == "text")
        note(reply.stop_reason, text, calls, reply.usage.input_tokens, reply.usage.output_tokens)
        if not calls:
            return
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": bash(call.input)} for call in calls]
        history.extend([{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}])


converse = {"openai-chat": chat, "openai-responses": responses, "anthropic": messages}[API]
converse([{"role": "user", "content": PROMPT}])
