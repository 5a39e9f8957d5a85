"""How long a short request waits while `zoo serve` parses a file, and how much work goes on after its caller hangs up.

    python benchmarks/uploads.py [PARAGRAPHS]

The file is Markdown with 15,000 paragraphs, unless another number is given. Nothing but this script calls the server.
"""

import http.client
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psutil
import requests

PARAGRAPH = "A **dog** runs on the [beach](https://example.org/{0}) with `ball {0}`.\n\n"


def waits(session, address, more):
    """The seconds that each short request took, for as long as `more(count)` holds."""
    seconds = []
    while more(len(seconds)):
        started = time.perf_counter()
        session.post(f"{address}/api/translate", json={"text": "Two men are talking in a park."}).raise_for_status()
        seconds.append(time.perf_counter() - started)
        time.sleep(0.02)
    return seconds


def processor_time(server):
    """That of the server and its children, living or not."""
    return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))


def measure(server, address, text):
    session, uploading = requests.Session(), requests.Session()
    session.trust_env = uploading.trust_env = False
    files = {"file": ("a.md", text)}
    upload = requests.Request("POST", f"{address}/api/documents", files=files, data={"to": "de"}).prepare()
    waits(session, address, lambda count: count < 20)
    cases = {"Idle": waits(session, address, lambda count: count < 100)}
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(uploading.send, upload)
        cases["While the file is parsed"] = waits(session, address, lambda _: not answer.done())
    session.delete(f"{address}/api/documents/{answer.result().json()['id']}").raise_for_status()
    for case, seconds in cases.items():
        print(f"{case}: median {median(seconds):.3f} s, longest {max(seconds):.3f} s, of {len(seconds)} requests")

    connection = http.client.HTTPConnection(address.removeprefix("http://"))
    connection.request("POST", "/api/documents", upload.body, upload.headers)
    time.sleep(0.5)
    connection.close()
    before = processor_time(server)
    time.sleep(5)
    print(f"Processor time in the 5 s after a hang-up: {processor_time(server) - before:.2f} s")


def main(paragraphs=15_000):
    command = [sys.executable, "-m", "zoo", "serve", "--model", "transformer", "--host", "127.0.0.1", "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
            measure(server, address, "".join(map(PARAGRAPH.format, range(int(paragraphs)))))
        finally:
            server.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
