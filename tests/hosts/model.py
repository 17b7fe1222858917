"""A scripted model on loopback, which speaks Anthropic's Messages API and OpenAI's Responses API.

A script is a generator. It yields a tool call as `(name, arguments)`, and is sent the text that the host returned.
When it ends, the model says "done". Arguments that are a string make a freeform call of Codex's.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part.get("text") or json.dumps(part) for part in content)
    return content if isinstance(content, str) else json.dumps(content)


class Model:
    def __init__(self):
        self.requests, self.calls = [], []
        self.play(None)
        model = self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                kind, text = model._answer(self.path, body)
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def play(self, script):
        self._script, self._pending, self._returned, self._failure = script, None, None, None

    def outcome(self):
        """What the script returned. If it failed, its error is raised here, in the test's own thread."""
        if self._failure:
            raise self._failure
        assert not self._script, "the turn ended before the script did"
        return self._returned

    def _advance(self, results):
        if not self._script:
            return None
        result = results.get(self._pending)
        print(f"<< {str(result)[:3000]}")
        try:
            call = self._script.send(result)
        except StopIteration as end:
            self._script, self._returned = None, end.value
            return None
        except Exception as error:
            self._script, self._failure = None, error
            return None
        print(f">> {call}")
        self.calls.append(call)
        self._pending = f"call_{len(self.calls)}"
        return call

    def _answer(self, path, body):
        if "count_tokens" in path:
            return "application/json", json.dumps({"input_tokens": len(json.dumps(body)) // 4})
        self.requests.append(body)
        if "/messages" in path and not body.get("stream"):
            return "application/json", json.dumps(self._message(body, [{"type": "text", "text": "done"}], "end_turn"))
        events = self._messages(body) if "/messages" in path else self._responses(body)
        return "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)

    def _message(self, body, content, stop):
        fields = {"id": f"msg_{len(self.requests)}", "type": "message", "role": "assistant", "model": body["model"]}
        return fields | {"content": content, "stop_reason": stop, "usage": USAGE}

    def _messages(self, body):
        parts = [part for m in body["messages"] if isinstance(m["content"], list) for part in m["content"]]
        results = {part["tool_use_id"]: text_of(part["content"]) for part in parts if part["type"] == "tool_result"}
        # A request without tools is for something else, such as the session's title.
        call = body.get("tools") and self._advance(results)
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
        if call:
            block = {"type": "tool_use", "id": self._pending, "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        yield {"type": "message_start", "message": self._message(body, [], None)}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": USAGE}
        yield {"type": "message_stop"}

    def _responses(self, body):
        outputs = [item for item in body["input"] if item.get("type", "").endswith("_output") and "call_id" in item]
        results = {item["call_id"]: text_of(item.get("output", item)) for item in outputs}
        call = "write_stdin" in json.dumps(body) and self._advance(results)
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        if call and isinstance(call[1], str):
            item = {"type": "custom_tool_call", "call_id": self._pending, "name": call[0], "input": call[1]}
        elif call:
            arguments = json.dumps(call[1])
            item = {"type": "function_call", "call_id": self._pending, "name": call[0], "arguments": arguments}
        response = {"id": f"resp_{len(self.requests)}"}
        yield {"type": "response.created", "response": response}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response | {"usage": USAGE}}
