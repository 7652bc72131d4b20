# SPDX-License-Identifier: GPL-2.0-only
"""Usage: pyroscope.py LOG [--authorization HEADER] [--tls PEM] [--fail STATUS...]

Stands in for Pyroscope on loopback. It enforces the default limits of its distributor, and answers
with its codes. Each profile that it takes becomes a line of JSON in LOG.
"""

import argparse
import gzip
import json
import re
import ssl
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

PORT = 4040
CODES = {400: "invalid_argument", 401: "unauthenticated", 404: "unimplemented"}
CODES |= {415: "unknown", 429: "resource_exhausted", 503: "unavailable"}


class Refusal(Exception):
    pass


def require(condition: object, reason: str, status: int = 400) -> None:
    if not condition:
        raise Refusal(status, reason)


def number(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data: bytes) -> dict[int, list[Any]]:
    """A protobuf message that has only numbers and strings."""
    found: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = number(data, at)
        value, at = number(data, at)
        found[tag >> 3].append(data[at : at + value] if tag & 7 == 2 else value)
        at += value if tag & 7 == 2 else 0
    return found


def packed(data: bytes) -> list[int]:
    values, at = [], 0
    while at < len(data):
        value, at = number(data, at)
        values.append(value)
    return values


def read_labels(series: dict[int, list[Any]]) -> dict[str, str]:
    pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(fields, series[1])]
    labels = dict(pairs)
    require(len(labels) == len(pairs) <= 30, "duplicate or too many labels")
    require(re.fullmatch(r"[a-zA-Z_:][\w:]*", labels.get("__name__", "")), "invalid metric name")
    require(labels.get("service_name"), "service name is not provided")
    for name, value in pairs:
        require(re.fullmatch(r"[a-zA-Z_]\w*", name, re.ASCII), "invalid label name")
        require(len(name) <= 1024 and len(value.encode()) <= 2048, "label too long")
    return labels


def read_profile(data: bytes) -> dict[str, Any]:
    profile = fields(data)
    require(len(data) <= 4 << 20 and len(profile[2]) <= 16000, "profile too large")
    require(-3600 < profile[9][0] / 1e9 - time.time() < 600, "outside the ingestion window")
    texts = [text.decode() for text in profile[6]]
    kinds = [texts[fields(one)[part][0]] for one in (*profile[1], *profile[11]) for part in (1, 2)]
    require(len(kinds) == 4 and "-" not in "".join(kinds), "bad sample type")

    names = {one[1][0]: texts[one[2][0]] for one in map(fields, profile[5])}
    mappings = {fields(one)[1][0] for one in profile[3]}
    locations = {}
    for one in map(fields, profile[4]):
        require(one[2][0] in mappings, "unknown mapping")
        locations[one[1][0]] = [names[fields(line)[1][0]] for line in one[4]]
    stacks = []
    for sample in map(fields, profile[2]):
        stack = [name for id in packed(sample[1][0]) for name in locations[id]]
        stacks.append([stack[-1000:], packed(sample[2][0])[0]])
    return {"type": ":".join(kinds), "time": profile[9][0], "stacks": stacks}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    options: argparse.Namespace

    def take(self, body: bytes) -> None:
        if self.options.fail:
            raise Refusal(self.options.fail.pop(0), "as the test wishes")
        require(self.headers["Authorization"] == self.options.authorization, "who?", 401)
        require(self.path == "/push.v1.PusherService/Push", "no such procedure", 404)
        require(self.headers["Content-Type"] == "application/proto", "not protobuf", 415)
        profiles, size = [], 0
        for series in map(fields, fields(body)[1]):
            about = {"labels": read_labels(series), "tenant": self.headers["X-Scope-OrgID"]}
            for sample in series[2]:
                data = gzip.decompress(fields(sample)[1][0])
                size += len(data)
                profiles.append(about | read_profile(data))
        require(profiles, "no profiles received")
        require(size <= 2 << 20, "over the burst size", 429)
        with open(self.options.log, "a") as log:
            log.writelines(json.dumps(profile) + "\n" for profile in profiles)

    def do_POST(self) -> None:
        status, reply = 200, b""
        try:
            self.take(self.rfile.read(int(self.headers["Content-Length"])))
        except Refusal as refusal:
            status, reason = refusal.args
            reply = json.dumps({"code": CODES[status], "message": reason}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("log")
    parser.add_argument("--authorization")
    parser.add_argument("--tls")
    parser.add_argument("--fail", nargs="*", type=int)
    Handler.options = parser.parse_args()
    server = HTTPServer(("127.0.0.1", PORT), Handler)
    if Handler.options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(Handler.options.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    print("listening", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
