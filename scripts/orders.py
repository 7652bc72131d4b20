# SPDX-License-Identifier: GPL-2.0-only
"""What `make demo` records: a job that makes orders, archives them, and adds them up."""

import hashlib
import json
import os
import random
import sqlite3
import tempfile
import time
import zlib


def make_orders(count: int) -> list[dict[str, int]]:
    return [{"id": number, "price": random.randrange(100)} for number in range(count)]


def compress(text: bytes) -> bytes:
    return zlib.compress(text, 9)


def checksum(text: bytes) -> str:
    return hashlib.sha512(text * 8).hexdigest()


def save(folder: str, name: str, contents: bytes) -> None:
    for copy in range(80):
        file = os.open(f"{folder}/{name}.{copy}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.write(file, contents)
        os.close(file)


def archive(folder: str, orders: list[dict[str, int]]) -> None:
    text = json.dumps(orders).encode()
    save(folder, checksum(text)[0], compress(text))


def add_up(orders: list[dict[str, int]]) -> int:
    database = sqlite3.connect(":memory:")
    database.execute("create table orders (id, price)")
    database.executemany("insert into orders values (:id, :price)", orders[:400])
    return int(database.execute("select sum(price) from orders").fetchone()[0])


def run_job() -> None:
    end = time.process_time() + 8
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < end:
            orders = make_orders(2000)
            archive(folder, orders)
            add_up(orders)


run_job()
