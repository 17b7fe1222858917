"""Google's own agent engine, dressed as agy: a mock model has it call the tools that $ENGINE_CALLS lists.

The engine is real, and so is all that its tools do. It speaks no stream-json, so this file reports its steps. It runs
under the engine's Python, in an empty network namespace.
"""

import asyncio
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CALLS = json.loads(os.environ["ENGINE_CALLS"])
LABELS = {"toolAction": "Working", "toolSummary": "Work"}


def emit(kind, **payload):
    print(json.dumps({"event": kind, kind: {"conversation_id": "engine-conversation", **payload}}), flush=True)


class Model(BaseHTTPRequestHandler):
    """Asks for one call after another, and then answers with all that the tools said."""

    made = 0

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if Model.made < len(CALLS):
            name, arguments = CALLS[Model.made]
            part = {"functionCall": {"name": name, "args": arguments | LABELS}}
            Model.made += 1
        else:
            parts = (part for content in request["contents"] for part in content["parts"])
            part = {"text": json.dumps([part["functionResponse"] for part in parts if "functionResponse" in part])}
        answer = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(answer)}\n\n".encode())

    def log_message(self, *_):
        pass


async def work(port, folders):
    from google import antigravity
    from google.antigravity.hooks import policy

    endpoint = antigravity.GeminiAPIEndpoint(base_url=f"http://127.0.0.1:{port}", api_key="dummy")
    model = antigravity.ModelTarget(name="gemini-mock", endpoint=endpoint)
    config = antigravity.LocalAgentConfig(
        model=model, api_key="dummy", policies=[policy.allow_all()], workspaces=folders
    )
    async with antigravity.Agent(config) as agent:
        return await (await agent.chat("Do the task.")).text()


def main():
    if "--version" in sys.argv or "--help" in sys.argv:
        print("1.5.13" if "--version" in sys.argv else "Usage of agy:\n  --settings\n  --input-format")
        return
    sys.stdin.read()
    emit("init", cwd=os.getcwd())
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # The engine's own policy would keep its file tools in the workspace. Here only the view may stop them.
    response = asyncio.run(work(server.server_port, [os.getcwd(), "/"]))
    for index, (name, arguments) in enumerate(CALLS):
        info = {"name": name, "parameters": arguments}
        emit("step_update", step_index=index, state="DONE", step_type="tool", tool_name=name, tool_info=info)
    emit("result", status="SUCCESS", response=response, num_turns=1, usage={"total_tokens": 1})


if __name__ == "__main__":
    main()
