"""A small web app for a repo's `preview` command. It reports what it was sent, and sets what it is told."""

import json
import os
from pathlib import Path
from urllib.parse import parse_qsl

import uvicorn


async def app(scope, receive, send):
    seen = {
        "target": (scope["raw_path"] + b"?" + scope["query_string"]).decode(),
        "headers": {name.decode(): value.decode() for name, value in scope["headers"]},
        "folder": str(Path.cwd()),
        "pid": os.getpid(),
    }
    await (echo if scope["type"] == "websocket" else report)(scope, receive, send, seen)


async def echo(scope, receive, send, seen):
    await receive()
    await send({"type": "websocket.accept", "subprotocol": scope["subprotocols"][-1]})
    await send({"type": "websocket.send", "text": json.dumps(seen)})
    while (message := await receive())["type"] == "websocket.receive":
        if message.get("text") == "close":
            return await send({"type": "websocket.close", "code": 4321})
        await send({**message, "type": "websocket.send"})
    return None


async def report(scope, receive, send, seen):
    size, message = 0, {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        size += len(message.get("body", b""))
    if scope["path"] == "/crash":
        print("the app has crashed", flush=True)
        os._exit(7)
    query = parse_qsl(scope["query_string"].decode())
    headers = [(name.encode(), value.replace("PORT", os.environ["PORT"]).encode()) for name, value in query]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    body = json.dumps({**seen, "size": size}).encode() + b"\n"
    await send({"type": "http.response.body", "body": body, "more_body": scope["path"] == "/stream"})
    await receive()


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ["PORT"]), lifespan="off", timeout_graceful_shutdown=0)
