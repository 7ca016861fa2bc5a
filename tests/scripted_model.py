"""A model server on loopback that gives scripted replies. It proves wiring, and says nothing of accuracy.

    with ScriptedModel(plan(step, handle="top")) as server:
        subprocess.run(["dale", "ask", ...], env=os.environ | server.environment)
        server.requests  # each request's JSON; server.sent is all of it as text

It speaks OpenAI's chat and Responses protocols, Anthropic's and Gemini's, as the path asks. A reply is a
`Call`, a list of them, text, a `Status`, an `Ended`, a `Stall`, or a function from the request to one.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Call:
    """A tool call. Text as `arguments` is sent as it is, so it can be broken JSON."""

    tool: str
    arguments: Any

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)

    @property
    def object(self):
        # These protocols carry arguments as an object, so the nearest thing to broken JSON is a broken part.
        return {"steps": self.arguments} if isinstance(self.arguments, str) else self.arguments


@dataclass
class Status:
    code: int
    message: str = "scripted failure"
    retry_after: int = 0


@dataclass
class Ended:
    """A reply with no content, which ends for a `reason` in the protocol's own words."""

    reason: str


class Stall:
    """No answer until the server closes."""


def plan(*steps, **finish):
    """A `run_plan` call, which finishes if given `handle=` or `exported_to=`."""
    steps = [{"intent": f"do {step['primitive']}", **step} for step in steps]
    return Call("run_plan", {"steps": steps, **({"finish": finish} if finish else {})})


def final(**ending):
    return Call("final_result", ending)


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.closing = list(replies), [], threading.Event()
        self.paths, self.prompt_tokens = [], 1000
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.environment = {
            "DALE_MODEL": "openai-chat:scripted",
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": "scripted",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    @property
    def sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.paths.append(self.path)
        reply = self.server.replies.pop(0) if self.server.replies else Status(400, "the script has ended")
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Stall):
            self.server.closing.wait(60)
        elif isinstance(reply, Status):
            error = {"code": reply.code, "message": reply.message, "type": "error"}
            self._send(reply.code, {"error": error}, reply.retry_after)
        elif isinstance(reply, Ended):
            speak = next(speak for part, speak in _PROTOCOLS.items() if part in self.path)
            body = json.dumps(speak(request.get("model", "scripted"), "", {}, request.get("stream")))
            self._send(200, json.loads(re.sub('"(stop|end_turn|STOP)"', json.dumps(reply.reason), body)))
        else:
            text = reply if isinstance(reply, str) else None
            calls = [] if text is not None else reply if isinstance(reply, list) else [reply]
            named = {f"call_{len(self.server.requests)}_{n}": call for n, call in enumerate(calls)}
            speak = next(speak for part, speak in _PROTOCOLS.items() if part in self.path)
            body = speak(request.get("model", "scripted"), text, named, request.get("stream"))
            if speak is _chat:
                body["usage"]["prompt_tokens"] = self.server.prompt_tokens
            self._send(200, body)

    def _send(self, code, body, retry_after=0):
        events = isinstance(body, list)
        text = (
            "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in body)
            if events
            else json.dumps(body)
        )
        self.send_response(code)
        self.send_header("Content-Type", "text/event-stream" if events else "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _chat(model, text, calls, stream):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": id_, "type": "function", "function": {"name": call.tool, "arguments": call.text}}
            for id_, call in calls.items()
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return {
        "id": "r",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [choice],
        "usage": usage,
    }


def _responses(model, text, calls, stream):
    output = [
        {
            "type": "function_call",
            "id": f"fc_{id_}",
            "call_id": id_,
            "name": call.tool,
            "arguments": call.text,
        }
        for id_, call in calls.items()
    ]
    words = {"type": "output_text", "text": text, "annotations": []}
    output = output or [{"type": "message", "id": "m", "role": "assistant", "content": [words]}]
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    head = {"id": "r", "object": "response", "created_at": 1, "model": model, "status": "completed"}
    return {**head, "output": output, "usage": usage}


def _anthropic(model, text, calls, stream):
    blocks = [{"type": "tool_use", "id": id_, "name": c.tool, "input": c.object} for id_, c in calls.items()]
    blocks = blocks or [{"type": "text", "text": text}]
    end = {"stop_reason": "tool_use" if calls else "end_turn"}
    usage = {"input_tokens": 1000, "output_tokens": 100}
    message = {"id": "r", "type": "message", "role": "assistant", "model": model, "usage": usage}
    if not stream:
        return {**message, **end, "content": blocks}
    events = [{"type": "message_start", "message": {**message, "content": []}}]
    for index, block in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    return [*events, {"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]


def _gemini(model, text, calls, stream):
    parts = [{"functionCall": {"name": call.tool, "args": call.object}} for call in calls.values()]
    candidate = {"content": {"role": "model", "parts": parts or [{"text": text}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    return {"candidates": [candidate], "usageMetadata": usage}


_PROTOCOLS = {"/chat/": _chat, "/responses": _responses, "/messages": _anthropic, ":generateContent": _gemini}
